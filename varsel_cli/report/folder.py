"""Renew a report's folder: remove what an earlier report left, and nothing of anyone else's."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from varsel_cli.errors import InputError
from varsel_cli.files import replacing, write_text

INVENTORY = ".varsel-files"
# An inventory can be edited, so only names of the form that a report has are believed.
_OUR_FORM = re.compile(r"(figures/)?[a-z0-9_-]+\.(csv|md|tex|html|png|pdf)")

Writer = Callable[[Path], None]


def renew(folder: Path, writers: Mapping[str, Writer]) -> None:
    """Write each file, named relative to `folder`."""
    earlier = _read_inventory(folder)
    if foreign := [name for name in writers if name not in earlier and (folder / name).exists()]:
        raise InputError(
            f"{folder / foreign[0]} is not from an earlier report, and this one would replace it. "
            "Move it, or choose another folder with --out."
        )
    # Listed before they are written, so that an interrupted report's files are still known as ours.
    _write_inventory(folder, earlier.union(writers))
    for name, write in writers.items():
        write(folder / name)
    for name in earlier.difference(writers):
        (folder / name).unlink(missing_ok=True)
    _write_inventory(folder, writers)


def _read_inventory(folder: Path) -> set[str]:
    path = folder / INVENTORY
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines() if path.exists() else []
    return set(filter(_OUR_FORM.fullmatch, lines))


def _write_inventory(folder: Path, names: Iterable[str]) -> None:
    write_text(folder / INVENTORY, "".join(f"{name}\n" for name in sorted(names)))


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
