"""Mistakes that a user can mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A user's mistake. The message names the file, the place and the mend."""


class MissingExtra(InputError, ImportError):
    """An optional part of varsel is not installed."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else the first few."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    options = list(by_folded.values())
    return f"Choose from: {', '.join(options[:12])}{', ...' if len(options) > 12 else '.'}"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs {error.name}, from varsel's extra {extra!r}. "
            f'In your clone of varsel, run: pip install ".[{extra}]"'
        ) from None
