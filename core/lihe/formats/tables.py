"""What CSV and XLSX share: rows' keys as headers, one expression a line, lists as JSON text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic_core import from_json

from lihe.formats.files import FormatError
from lihe.formats.output import Output, PhotoRows, json_text, placed_rows
from lihe.formats.records import PROVENANCE_KEYS, WHOLE_NUMBER, Record, Refusal, checked
from lihe.rows import Row

HEADER_WITHIN = 30  # rows; titles and notes may stand above the header
NO_HEADER = 'no header row has both an "image" and an "expression" column'
OTHER_NAMES = {
    "image": ("photo", "picture", "img", "file", "filename", "path", "imagename", "imagefile", "imagepath"),
    "expression": ("sentence", "caption", "text", "description", "query", "prompt", "referringexpression"),
}
OWN_KEYS = {key.replace("_", ""): key for key in (*Row.model_fields, *PROVENANCE_KEYS)}
LISTS = ("boxes", "phrases", "scores", "unplaced")
# Bare, it is a formula that failed. Text that reads so is written with one more apostrophe.
SHEET_ERROR = re.compile(r"('*)#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")


def header(cells: Sequence[Any]) -> list[str] | None:
    """Each column's key ("" where it has no name), or None if these cells are not the header."""
    keys = ["" if cell is None else str(cell).strip() for cell in cells]
    plain = [re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", key)).lower() for key in keys]
    keys = [OWN_KEYS.get(name, key) for key, name in zip(keys, plain, strict=True)]
    columns = {
        key: [keys.index(key)] if key in keys else [index for index, name in enumerate(plain) if name in others]
        for key, others in OTHER_NAMES.items()
    }
    if not all(columns.values()):
        return None
    for key, indices in columns.items():
        if len(indices) > 1:
            first, second = (keys[index] for index in indices[:2])
            raise FormatError(f'both "{first}" and "{second}" could be the {key}; rename one column to "{key}"')
        keys[indices[0]] = key
    seen: set[str] = set()
    for key in filter(None, keys):
        if key in seen:
            raise FormatError(f'two columns are named "{key}"; rename one')
        seen.add(key)
    return keys


def record(number: int, keys: list[str], cells: Sequence[Any], unit: str) -> Record | Refusal | None:
    """One line of the table. None for an empty one."""
    filled = [(index, value) for index, cell in enumerate(cells) if (value := _stripped(cell)) is not None]
    if not filled:
        return None
    fields = {keys[index]: value for index, value in filled if index < len(keys) and keys[index]}
    for key, value in fields.items():
        try:
            fields[key] = _typed(key, value)
        except ValueError as error:
            return Refusal(number, f"{key}: {error}", fields, unit=unit)
    for key in OTHER_NAMES:
        if key not in fields:
            return Refusal(number, f"the {key} cell is empty", fields, unit=unit)
    return checked(number, fields, unit)


def _stripped(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.strip() or None
    return cell if cell is None or isinstance(cell, int | float) else str(cell)


def _typed(key: str, value: Any) -> Any:
    text = str(value)
    if error := SHEET_ERROR.fullmatch(text):
        if not error[1] and key in Row.model_fields:
            raise ValueError(f"the cell holds the spreadsheet error {text}")
        value = text = text.removeprefix("'")
    if key not in Row.model_fields:
        return value
    if key in LISTS:
        try:
            return from_json(text.encode())
        except ValueError:
            raise ValueError('write a list as JSON, such as [[10, 20, 90, 80]] or ["left dog"]') from None
    if key == "confidence":
        # It is at most 1, so a comma can only be a decimal comma.
        return unicodedata.normalize("NFKC", text).replace(",", ".")
    if key == "id" and (number := WHOLE_NUMBER.fullmatch(text)):
        return int(number[1])
    return text


def cell(value: Any) -> Any:
    if isinstance(value, str) and SHEET_ERROR.fullmatch(value):
        return f"'{value}"
    return json_text(value) if isinstance(value, list | dict | bool) else value


def lines(photos: Iterable[PhotoRows], out: Output) -> Iterator[list[Any]]:
    """The header, then each row's cells. Rows wait on disk until every column is known."""
    spool = out.spool()
    used: dict[str, None] = dict.fromkeys(("image", "expression", "boxes"))
    for row in placed_rows(photos, out):
        spool.add(fields := row.as_dict())
        used.update(dict.fromkeys(fields))
        if not all(isinstance(value, str) for value in row.extras.values()):
            out.left_out["rows' types of extra keys, which a table holds as plain cells"] += 1
    keys = [key for key in Row.model_fields if key in used] + [key for key in used if key not in Row.model_fields]
    yield keys
    for fields in spool:
        yield [cell(fields.get(key)) for key in keys]
