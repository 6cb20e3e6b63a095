"""How to read a table and what to build from it: a config's `data` section."""

import codecs
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from varsel_cli import limits

CalendarPart = Literal["year", "day_of_year", "month", "day", "weekday"]
Scalar = bool | int | float | str

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def as_list(value: Any) -> Any:
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float) else value


Names = Annotated[list[str], BeforeValidator(as_list)]


class ReadOptions(BaseModel):
    """What settles a file that can be read in more than one way."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    date_format: str | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "a".encode(name)  # Unlike `lookup`, this refuses codecs that are not for text.
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not an encoding; try utf-8, cp1252 or shift_jis") from None
        return codecs.lookup(name).name

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError("the separator must be one character, such as ';', or the word tab or space")
        return separator

    @field_validator("decimal")
    @classmethod
    def _point_or_comma(cls, decimal: str | None) -> str | None:
        if decimal not in (None, ".", ","):
            raise ValueError("the decimal mark must be '.' or ','")
        return decimal


class DataSpec(ReadOptions):
    path: Path | None = None
    target: str
    time: str | None = None
    squares: Names = []
    calendar: Annotated[list[CalendarPart], BeforeValidator(as_list)] = []
    lags: int = Field(default=0, ge=0, le=limits.LAGS)
    exclude: Names = []
    where: dict[str, Scalar | list[Scalar]] = {}
    missing: Literal["drop", "median"] = "drop"
    categorical: Names = []
    group: str | None = None
    note: str | None = None

    @field_validator("where", mode="before")
    @classmethod
    def _dates_as_text(cls, value: Any) -> Any:
        """YAML reads an unquoted 2020-01-31 as a date."""
        if isinstance(value, dict):
            return {column: cls._dates_as_text(wanted) for column, wanted in value.items()}
        if isinstance(value, list):
            return [cls._dates_as_text(item) for item in value]
        return str(value) if isinstance(value, date) else value

    @model_validator(mode="after")
    def _dated(self) -> Self:
        if self.time is None and (self.lags or self.calendar):
            key = "lags" if self.lags else "calendar"
            raise ValueError(f"`{key}` needs a time column: name it with --time, or `time:` in a config")
        return self

    @property
    def text_columns(self) -> list[str]:
        """The columns whose cells matter as they were typed."""
        return [name for name in (self.time, self.group, *self.where, *self.categorical) if name]
