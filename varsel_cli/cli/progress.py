"""Progress and notes, on standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

import click

_SECONDS_BETWEEN_LINES = 30.0


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), file=sys.stderr)


_NOTES = _Notes()


def show_notes() -> None:
    logger = logging.getLogger("varsel_cli")
    logger.addHandler(_NOTES)
    logger.setLevel(logging.INFO)


@contextmanager
def progress_bar(what: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and an occasional line in a log."""
    if not sys.stderr.isatty():
        shown = monotonic()

        def log(done: int, total: int) -> None:
            nonlocal shown
            if monotonic() > shown + _SECONDS_BETWEEN_LINES:
                shown = monotonic()
                click.echo(f"{what}: {done:,} of {total:,}", err=True)

        yield log
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(what, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
