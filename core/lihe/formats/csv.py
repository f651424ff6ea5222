"""CSV, as people and spreadsheets save it: with commas, semicolons or tabs."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from lihe.formats import tables
from lihe.formats.files import MAX_LINE_CHARACTERS, FormatError, Source
from lihe.formats.output import Output, PhotoRows
from lihe.formats.records import Record, Refusal

MAX_LINES_IN_A_ROW = 50
# A spreadsheet runs a cell that starts so. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*\s*[=+\-@]")

csv.field_size_limit(MAX_LINE_CHARACTERS)


def read(source: Source) -> Iterator[Record | Refusal]:
    lines = enumerate(source.lines(), 1)
    keys, separator = _header(lines)
    for number, cells in _rows(lines, separator):
        if cells is None:
            yield Refusal(number, 'a quotation mark is out of place; put the cell in quotes, and write " as "" in it')
        elif any(cell.strip() for cell in cells[len(keys) :]):
            reason = f"there are {len(cells)} cells under {len(keys)} columns; put quotes around text with a separator"
            yield Refusal(number, reason)
        elif record := tables.record(number, keys, [_unguarded(cell) for cell in cells], "line"):
            yield record


def _header(lines: Iterator[tuple[int, str]]) -> tuple[list[str], str]:
    for _, line in islice(lines, tables.HEADER_WITHIN):
        for separator in ",;\t":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if keys := tables.header([_unguarded(cell) for cell in cells]):
                return keys, separator
    raise FormatError(f"{tables.NO_HEADER} (text must be saved as UTF-8)")


def _rows(lines: Iterator[tuple[int, str]], separator: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's first line and cells. A quote that never closes gives None, and costs only its own line."""
    waiting: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while len(taken) < MAX_LINES_IN_A_ROW and (line := waiting.popleft() if waiting else next(lines, None)):
            taken.append(line)
            yield line[1]

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True), None)
        except csv.Error:
            waiting.extendleft(reversed(taken[1:]))
            cells = None
        if not taken:
            return
        yield taken[0][0], cells


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    # Excel reads a file as UTF-8 only if it starts with the mark.
    writer = csv.writer(out.text(out.main("rows", ".csv"), encoding="utf-8-sig"))
    writer.writerows(map(_guarded, cells) for cells in tables.lines(photos, out))
