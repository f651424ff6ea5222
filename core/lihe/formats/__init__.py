"""Files of rows, in our format and in other tools'. One module a format."""

from lihe.formats.files import replacing
from lihe.formats.jsonl import row_line, write_rows
from lihe.formats.reading import photo_path, read_rows
from lihe.formats.records import Record, Refusal

__all__ = ["Record", "Refusal", "photo_path", "read_rows", "replacing", "row_line", "write_rows"]
