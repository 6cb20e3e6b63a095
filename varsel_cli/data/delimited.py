"""Read CSV and its kin."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from varsel_cli.data import layout
from varsel_cli.data.cells import MISSING, decimal_mark
from varsel_cli.data.contents import Cells, Contents, check_cells, is_filled, text_column
from varsel_cli.data.layout import Row
from varsel_cli.data.names import fold
from varsel_cli.data.spec import ReadOptions
from varsel_cli.errors import InputError

_SEPARATORS = "\t;,|"  # The first wins a tie: in `1,5;2,5` the commas are decimal.
_BLOCK_BYTES = 2**20
_SAMPLE_CELLS = 300
_ARROW_ENCODINGS = ("utf-8", "utf-8-sig", "ascii", "cp1252", "iso8859-1")
_ARROW_ATTEMPTS = 4
_NO_DECIMALS = "\x1f"  # A decimal mark that no number has, so that only whole numbers pass.
_PLAIN_NUMBER = {
    mark: re.compile(rf" *[+-]?(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)? *", re.ASCII)
    for mark in (".", ",", _NO_DECIMALS)
}


@dataclass(frozen=True)
class _File:
    path: Path
    encoding: str
    separator: str
    line_count: int


def read_delimited(path: Path, options: ReadOptions, text: Collection[str]) -> Contents:
    """`text` holds the folded names of the columns to keep as typed."""
    line_count, unusual_bytes = _scan(path)
    encoding = options.encoding or _encoding(unusual_bytes, path)
    try:
        first_lines = _first_lines(path, encoding)
        file = _File(path, encoding, options.separator or _separator(first_lines), line_count)
        head = layout.first_rows(_rows(first_lines, file.separator))
        contents = _read(file, head, options.decimal, text)
    except UnicodeError:
        raise _not_text(path, encoding) from None
    except csv.Error as error:
        raise InputError(f"{path.name}: {error}. Look there for a stray or unclosed quote.") from None
    if encoding == "cp1252" and not options.encoding:
        contents.notes.append("Read as Windows-1252. If names look wrong, give the file's --encoding.")
    return contents


def _scan(path: Path) -> tuple[int, bytes]:
    """The number of lines, and the first block of them that is not ASCII."""
    line_count, unusual = 0, b""
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline():
            if stream.peek(1)[:1] == b"\0":
                block += stream.read(1)  # The other half of a UTF-16 line end.
            codes = np.frombuffer(block, np.uint8)
            line_count += int(np.count_nonzero(codes[:-1] == ord("\n"))) + 1
            if b"\r" in block:
                line_count += int(np.count_nonzero((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))))
            if not unusual and not block.isascii():
                unusual = block
    return line_count, unusual


def _encoding(unusual_bytes: bytes, path: Path) -> str:
    if not unusual_bytes:
        return "utf-8"
    from charset_normalizer import from_bytes

    # A table is mostly digits and punctuation, which the default threshold can take for noise.
    best = from_bytes(unusual_bytes, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if best is None:
        raise _not_text(path, "UTF-8, UTF-16 or Windows-1252")
    return best.encoding.replace("_", "-")


def _not_text(path: Path, encoding: str) -> InputError:
    return InputError(
        f"{path.name} is not text in {encoding}. Give its --encoding, or save it as UTF-8 CSV or as xlsx."
    )


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding, newline="") as stream:
        yield stream.readline().removeprefix("\ufeff")
        yield from stream


def _first_lines(path: Path, encoding: str) -> list[str]:
    lines, size, filled = [], 0, 0
    for line in _lines(path, encoding):
        lines.append(line)
        size += len(line)
        filled += bool(line.strip(_SEPARATORS + " \r\n"))
        if filled >= layout.HEAD_ROWS or (filled >= 20 and size > _BLOCK_BYTES):
            break
    if lines[0].count("\0") > len(lines[0]) // 3:
        raise _not_text(path, encoding)
    return lines


def _rows(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"the row on line {line} cannot be read ({error})") from None


def _separator(lines: list[str]) -> str:
    """The one that splits most rows alike. `csv.Sniffer` is misled by titles and decimal commas."""
    present = [separator for separator in _SEPARATORS if any(separator in line for line in lines)]
    shares = {separator: _even_share(lines, separator) for separator in present}
    return max(shares, key=shares.__getitem__) if any(shares.values()) else ","


def _even_share(lines: list[str], separator: str) -> float:
    try:
        rows = [row.cells for row in _rows(lines, separator) if row.cells]
    except csv.Error:
        return 0
    widths = Counter(map(len, rows))
    widths.update(len(cells) - 1 for cells in rows if not cells[-1])  # That may be a trailing separator.
    return max((count / len(rows) for width, count in widths.items() if width > 1), default=0)


def _read(file: _File, head: list[Row], decimal: str | None, text: Collection[str]) -> Contents:
    at = layout.find_header(head, file.path.name)
    header, sample = head[at], head[at + 1 :]
    marked = (cell for row in sample for cell in row.cells if "." in cell or "," in cell)
    shown = decimal or decimal_mark(islice(marked, _SAMPLE_CELLS))
    point_is_usual = file.separator == ","
    contents = None
    if sample and file.encoding in _ARROW_ENCODINGS:
        mark = shown or ("." if point_is_usual else _NO_DECIMALS)
        contents = _read_regular(file, header, sample, mark, text)
    if contents is None:
        rows = _rows(_lines(file.path, file.encoding), file.separator, strict=True)
        contents = layout.gather(header, (row for row in rows if row.line > header.line), file.path.name)
    contents.notes[:0] = layout.title_notes(head, at)
    contents.decimal, contents.point_is_usual = shown, point_is_usual
    return layout.trim(contents)


def _read_regular(
    file: _File, header: Row, sample: list[Row], decimal: str, text: Collection[str]
) -> Contents | None:
    """The fast way, for files with one row a line and all rows of one width. None for any other."""
    width = len(sample[0].cells)
    if width < len(header.cells) or any(len(row.cells) != width for row in sample):
        return None
    check_cells(file.path.name, file.line_count, width)
    headers = [*header.cells, *[""] * (width - len(header.cells))]
    numeric = [
        index
        for index, cells in enumerate(zip(*(row.cells for row in sample[:20]), strict=True))
        if fold(headers[index]) not in text and _are_plain_numbers(cells, decimal)
    ]
    lines = np.arange(sample[0].line, file.line_count + 1)
    for _ in range(_ARROW_ATTEMPTS):
        try:
            columns = _stream(file, lines, width, numeric, decimal)
        except pa.ArrowInvalid as error:
            # Text turned up among numbers. It is kept as typed, so that a message can quote it.
            failed = re.match(r"In CSV column #(\d+)", str(error))
            if not failed or int(failed[1]) not in numeric:
                return None
            numeric.remove(int(failed[1]))
        else:
            if columns is None or any(is_filled(column).any() for column in columns[len(header.cells) :]):
                return None
            return Contents(headers, columns, lines)
    return None


def _are_plain_numbers(cells: Iterable[str], decimal: str) -> bool:
    filled = [cell for cell in cells if cell not in MISSING]
    return bool(filled) and all(map(_PLAIN_NUMBER[decimal].fullmatch, filled))


def _stream(
    file: _File, lines: np.ndarray, width: int, numeric: list[int], decimal: str
) -> list[Cells] | None:
    """Numbers go batch by batch into one block, so that the table is never in memory twice."""
    block = np.empty((len(lines), len(numeric)), order="F")
    chunks: dict[int, list[pa.Array]] = {index: [] for index in sorted(set(range(width)) - set(numeric))}
    count = 0
    with _open(file, int(lines[0]) - 1, width, numeric, decimal) as batches:
        for batch in batches:
            if numeric and len(batch):
                numbers = batch.select(numeric).to_tensor(null_to_nan=True, row_major=False)
                block[count : count + len(batch)] = numbers.to_numpy()
            for index, column in chunks.items():
                column.append(_decode(batch.column(index), file.encoding))
            count += len(batch)
    pa.default_memory_pool().release_unused()
    if count != len(lines):
        return None  # Some cell spans lines.
    columns: dict[int, Cells] = dict(zip(numeric, block.T, strict=True))
    return [text_column(chunks[index]) if index in chunks else columns[index] for index in range(width)]


def _open(file: _File, skip: int, width: int, numeric: list[int], decimal: str) -> pa.RecordBatchReader:
    names = [str(index) for index in range(width)]
    types = dict.fromkeys(names, pa.binary()) | {names[index]: pa.float64() for index in numeric}
    return pyarrow.csv.open_csv(
        pa.OSFile(str(file.path)),
        pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=skip, block_size=max(_BLOCK_BYTES, 1000 * width), use_threads=False
        ),
        pyarrow.csv.ParseOptions(delimiter=file.separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[*MISSING, *(f" {mark}" for mark in MISSING)],
            decimal_point=decimal,
        ),
    )


def _decode(cells: pa.Array, encoding: str) -> pa.Array:
    if encoding.startswith("utf-8"):
        return cells.cast(pa.string())
    return pa.array([cell.decode(encoding) for cell in cells.to_pylist()], pa.string())
