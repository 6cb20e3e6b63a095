"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

_READING = {
    "--encoding": "The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.",
    "--separator": "The character between cells.",
    "--decimal": "The decimal mark, . or ,",
    "--sheet": "The workbook's sheet.",
    "--date-format": "How dates are written, such as %d/%m/%Y.",
}


def reading_options(command: Command) -> Command:
    for name, text in reversed(_READING.items()):
        command = click.option(name, help=text)(command)
    return command


overrides_option = click.option(
    "--set", "overrides", multiple=True, metavar="KEY.PATH=VALUE", help="Replace a value of the config."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), help="The most cores to use.  [default: all]", metavar="N"
)
