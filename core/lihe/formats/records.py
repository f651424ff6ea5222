"""What every reader yields: a row with its place in the file, or the reason why there is none."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from lihe.errors import explain
from lihe.rows import Row

MAX_ROWS = 10_000_000
MAX_LINE_BYTES = 10_000_000


@dataclass(frozen=True, slots=True)
class Record:
    """A row that was read. `line` counts from 1, in the `unit` that the format has: lines, rows, tasks."""

    line: int
    row: Row
    unit: str = "line"

    @property
    def where(self) -> str:
        return f"{self.unit} {self.line}"


@dataclass(frozen=True, slots=True)
class Refusal:
    """A line that is not a row. `fields` holds whatever could be read of it."""

    line: int
    reason: str
    fields: dict[str, Any] = field(default_factory=dict)
    unit: str = "line"

    @property
    def where(self) -> str:
        return f"{self.unit} {self.line}"

    def as_row(self) -> Row:
        """A row that keeps this line's place in an output file, with the reason as its `error`."""
        kept = {key: value for key, value in self.fields.items() if key not in Row.model_fields}
        for key in ("id", "image", "expression", "split"):
            value = self.fields.get(key)
            if isinstance(value, str) or (key == "id" and isinstance(value, int)):
                kept[key] = value
        return Row.model_validate({"image": "", "expression": ""} | kept | {"error": f"{self.where}: {self.reason}"})


def checked(line: int, fields: dict[str, Any], unit: str = "line") -> Record | Refusal:
    try:
        return Record(line, Row.model_validate(fields), unit)
    except ValidationError as error:
        return Refusal(line, explain(error), fields, unit)
