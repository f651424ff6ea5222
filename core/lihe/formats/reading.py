"""Recognise a file by its content, and stream its rows."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from lihe.errors import LiheError
from lihe.formats import jsonl
from lihe.formats.records import MAX_ROWS, Record, Refusal
from lihe.rows import Row


def read_rows(path: str | PathLike[str]) -> Iterator[Record | Refusal]:
    """The rows of a file in any known format, in order. A bad line is a Refusal; a bad file raises LiheError."""
    file = Path(path)
    try:
        for count, record in enumerate(jsonl.read(file), 1):
            if count > MAX_ROWS:
                raise LiheError(f"{file.name}: the file is over the limit of {MAX_ROWS:,} rows. Split it.")
            yield record
    except OSError as error:
        raise LiheError(f"{file}: the file cannot be read ({error.strerror}).") from error


def photo_path(rows_file: str | PathLike[str], row: Row) -> Path:
    """Where a row's photo is. `image` is relative to the rows file, and may have been typed on Windows."""
    return Path(rows_file).parent / row.image.replace("\\", "/")
