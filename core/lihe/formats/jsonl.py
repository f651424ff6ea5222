"""Rows, our own format: JSON Lines, one expression a line."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from lihe.errors import LiheError
from lihe.formats.files import replacing
from lihe.formats.records import MAX_LINE_BYTES, Record, Refusal, checked
from lihe.rows import Row


def read(path: Path) -> Iterator[Record | Refusal]:
    # Bytes that are not UTF-8 are carried along, so that they cost only their own line.
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number in count(1):
            if not (line := file.readline(MAX_LINE_BYTES + 1)):
                return
            if len(line) > MAX_LINE_BYTES:
                raise LiheError(f"{path.name}, line {number}: the line is over the limit of {MAX_LINE_BYTES:,} bytes.")
            if not line.isspace():
                yield _parsed(number, line)


def _parsed(number: int, line: str) -> Record | Refusal:
    try:
        fields = from_json(line.rstrip().encode())
    except UnicodeError:
        return Refusal(number, "the text is not UTF-8; save the file as UTF-8")
    except ValueError as error:
        return Refusal(number, f"this is not JSON ({str(error).replace('line 1 ', '')})")
    if not isinstance(fields, dict):
        return Refusal(number, 'a row is a JSON object, such as {"image": "a.jpg", "expression": "the dog"}')
    return checked(number, fields)


def json_line(value: Any) -> str:
    """One line of strict JSON, without its line end."""
    return to_json(value, inf_nan_mode="null").decode()


def row_line(row: Row) -> str:
    return json_line(row.as_dict())


def write_rows(path: Path, rows: Iterable[Row]) -> int:
    """Stream rows into a file, which appears only when it is whole. Returns how many there were."""
    written = 0
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        for row in rows:
            file.write(row_line(row) + "\n")
            written += 1
    return written
