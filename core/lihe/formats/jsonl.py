"""Rows, our own format: JSON Lines, one expression a line."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from lihe.formats.files import Source, replacing
from lihe.formats.output import Output, PhotoRows, json_text, placed_rows
from lihe.formats.records import NOT_UTF8, Record, Refusal, checked
from lihe.rows import Row


def is_row(value: Any) -> bool:
    return isinstance(value, dict) and ("image" in value or "expression" in value)


def starts_like_rows(head: bytes) -> bool:
    """Whether one of a file's first lines is a row, so that a bad first line does not hide the format."""
    for line in head.splitlines()[:20]:
        try:
            if is_row(from_json(line)):
                return True
        except ValueError:
            continue
    return False


def read(source: Source) -> Iterator[Record | Refusal]:
    for number, line in enumerate(source.lines(), 1):
        if line.isspace():
            continue
        try:
            value = from_json(line.rstrip().encode())
        except UnicodeError:
            yield Refusal(number, NOT_UTF8)
        except ValueError as error:
            yield Refusal(number, f"this is not JSON ({str(error).replace('line 1 ', '')})")
        else:
            yield _row(number, value, "line")


def read_array(values: list[Any]) -> Iterator[Record | Refusal]:
    """The same rows, saved as one JSON array."""
    return (_row(number, value, "row") for number, value in enumerate(values, 1))


def _row(number: int, value: Any, unit: str) -> Record | Refusal:
    if isinstance(value, dict):
        return checked(number, value, unit)
    return Refusal(number, 'a row is a JSON object, such as {"image": "a.jpg", "expression": "the dog"}', unit=unit)


def row_line(row: Row) -> str:
    """A row as one line of JSON, without its line end."""
    return json_text(row.as_dict())


def write_rows(path: Path, rows: Iterable[Row]) -> int:
    """Stream rows into a file, which appears only when it is whole. Returns how many there were."""
    written = 0
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        for row in rows:
            file.write(row_line(row) + "\n")
            written += 1
    return written


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    for row in placed_rows(photos, out):
        out.line(out.main("rows", ".jsonl"), row.as_dict())
