"""Excel workbooks. Every sheet that has the header is read."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from lihe.formats import tables
from lihe.formats.files import FormatError, Source, check_archive
from lihe.formats.output import Output, PhotoRows
from lihe.formats.records import Record, Refusal
from lihe.rows import Row

# Excel's own limits.
SHEET_ROWS = 1_048_576
CELL_CHARACTERS = 32_767
DIGITS = 15
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def read(source: Source) -> Iterator[Record | Refusal]:
    data = io.BytesIO(source.whole())
    with zipfile.ZipFile(data) as archive:
        if not is_workbook(archive):
            raise FormatError("this is an archive, not a workbook; unpack it, or import it by itself")
        check_archive(archive, source.size)
    found = False
    for title, rows in _sheets(data):
        keys = next(filter(None, (tables.header(cells) for _, cells in islice(rows, tables.HEADER_WITHIN))), None)
        if keys:
            unit = f"{title} row" if found else "row"
            found = True
            yield from filter(None, (tables.record(number, keys, cells, unit) for number, cells in rows))
    if not found:
        raise FormatError(tables.NO_HEADER)


def _sheets(data: io.BytesIO) -> list[tuple[str, Iterator[tuple[int, Any]]]]:
    import openpyxl  # slow to import, and most commands need no workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(data, read_only=True, data_only=True, keep_links=False)
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise FormatError(f"the workbook is damaged ({error})") from error
    return [(sheet.title, _cells(sheet)) for sheet in book.worksheets]


def _cells(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs state too few rows
    try:
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > SHEET_ROWS:
                raise ValueError(f"it has over {SHEET_ROWS:,} rows")
            yield number, cells
    except Exception as error:
        raise FormatError(f"the sheet {sheet.title} is damaged ({error})") from error


def cannot_hold(row: Row) -> str | None:
    for text in (str(tables.cell(value)) for pair in row.as_dict().items() for value in pair):
        if len(text) > CELL_CHARACTERS:
            return f"rows with a cell of over {CELL_CHARACTERS:,} characters"
        if NOT_XML.search(text):
            return "rows with a control character"
    return None


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    def literal(value: Any) -> Any:
        if isinstance(value, int) and abs(value) >= 10**DIGITS:
            return str(value)
        if not (isinstance(value, str) and value.startswith(("=", "#"))):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # not a formula or an error
        return cell

    book = openpyxl.Workbook(write_only=True)
    lines = tables.lines(photos, out)
    keys = next(lines)
    for number, cells in enumerate(lines):
        if number % (SHEET_ROWS - 1) == 0:
            sheet = book.create_sheet("rows")
            sheet.freeze_panes = "A2"
            sheet.append([literal(key) for key in keys])
        sheet.append([literal(cell) for cell in cells])
    book.save(out.path(out.main("rows", ".xlsx")))
