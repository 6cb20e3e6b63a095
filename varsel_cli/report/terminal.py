"""Print a comparison."""

import textwrap

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from varsel_cli.analysis.comparison import Comparison
from varsel_cli.report.table import COLUMN_GAP, Block, printable
from varsel_cli.report.tables import main_tables


def print_comparison(comparison: Comparison) -> None:
    console = Console(highlight=False)
    for warning in comparison.warnings:
        _say(console, f"Warning: {warning}", "yellow")
    for finding in comparison.verdict:
        _say(console, finding.subject, "bold")
        for sentence in filter(None, [finding.note, *finding.sentences]):
            _say(console, sentence, indent="  ")
        console.print()
    for table in main_tables(comparison):
        if table.blocks:
            _say(console, table.title, "bold")
            _say(console, table.legend, "dim")
            console.print()
        for block in table.blocks:
            _print_block(console, block)


def _print_block(console: Console, block: Block) -> None:
    _say(console, block.heading, "italic")
    if block.note:
        _say(console, block.note, "dim")
    for part in block.split(console.width):
        console.print(_grid(part, console.width), crop=False)
        console.print()


def _say(console: Console, text: str, style: str = "", indent: str = "") -> None:
    """A pipe gets each sentence on one line, for grep."""
    text = indent + printable(text)
    if console.is_terminal:
        text = textwrap.fill(text, console.width, subsequent_indent=indent, break_on_hyphens=False)
    console.print(Text(text, style), soft_wrap=True)


def _grid(block: Block, width: int) -> Grid:
    first, *others = block.widths()
    room = block.label_room(width)
    # The gaps are part of the widths, since versions of rich count padding differently.
    grid = Grid(box=None, padding=0)
    widths = [min(first, room), *(needed + COLUMN_GAP for needed in others)]
    for place, (heading, needed) in enumerate(zip(block.header, widths, strict=True)):
        grid.add_column(
            Text(printable(heading)),
            justify="right" if place else "left",
            width=needed if room > 0 else None,
            overflow="fold",
        )
    for row in block.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    return grid
