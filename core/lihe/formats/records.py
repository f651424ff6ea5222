"""What every reader yields: a row with its place in the file, or the reason why there is none."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from lihe.boxes import Box
from lihe.errors import explain
from lihe.rows import Row

MAX_ROWS = 10_000_000
MAX_NESTING = 32
WEAK_LABELS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}

# As a number, an id is the same whichever program saved the file. Excel keeps 15 digits; "007" stays text.
WHOLE_NUMBER = re.compile(r"(0|[1-9][0-9]{0,14})(?:\.0)?")
# The keys with which an export says where each answer came from.
PROVENANCE_KEYS = ("label_source", "label_by", "label_time")
MODEL_SOURCES = ("model", "bulk")


@dataclass(frozen=True)
class Placed:
    """Something found in a file. `line` counts from 1, in the `unit` that the format has: lines, rows, tasks."""

    line: int
    unit: str = field(default="line", kw_only=True)

    @property
    def where(self) -> str:
        return f"{self.unit} {self.line}"


@dataclass(frozen=True)
class Record(Placed):
    """A row that was read."""

    row: Row
    # The width and height that the file measured its boxes in, if it says.
    frame: tuple[float, float] | None = None
    # The boxes are shares of the frame, whatever the photo's shape.
    relative: bool = False

    @property
    def by_model(self) -> bool:
        """Whether a model gave this answer. People give no scores."""
        row = self.row
        if "label_source" in row.extras:
            return str(row.extras["label_source"]).lower() in MODEL_SOURCES
        return bool(row.scores) or row.confidence is not None

    def scaled(self, size: tuple[int, int]) -> Record:
        """This record with its boxes in a frame of another size."""
        if not self.frame or not self.row.boxes:
            return self
        across, down = size[0] / self.frame[0], size[1] / self.frame[1]
        boxes: list[Box] = [(x1 * across, y1 * down, x2 * across, y2 * down) for x1, y1, x2, y2 in self.row.boxes]
        return replace(self, row=self.row.model_copy(update={"boxes": boxes}), frame=size, relative=False)


@dataclass(frozen=True)
class BarePhoto(Placed):
    """A photo that a file lists with no expression."""

    image: str
    split: str | None = None


@dataclass(frozen=True)
class Refusal(Placed):
    """A line that is not a row. `fields` holds whatever could be read of it."""

    reason: str
    fields: dict[str, Any] = field(default_factory=dict)

    def as_row(self) -> Row:
        """A row that keeps this line's place in an output file, with the reason as its `error`."""
        kept = {key: value for key, value in self.fields.items() if key not in Row.model_fields}
        for key in ("id", "image", "expression", "split"):
            value = self.fields.get(key)
            if isinstance(value, str) or (key == "id" and isinstance(value, int)):
                kept[key] = value
        return Row.model_validate({"image": "", "expression": ""} | kept | {"error": f"{self.where}: {self.reason}"})


Entry = Record | BarePhoto | Refusal


def checked(
    line: int,
    fields: dict[str, Any],
    unit: str = "line",
    frame: tuple[float, float] | None = None,
    relative: bool = False,
) -> Record | Refusal:
    if _too_deep([value for key, value in fields.items() if key != "boxes"], MAX_NESTING):
        return Refusal(line, f"the row is nested more than {MAX_NESTING} levels deep", unit=unit)
    try:
        to_json(fields)
    except PydanticSerializationError:
        return Refusal(line, NOT_UTF8, unit=unit)
    if isinstance(v := fields.get("v"), str):
        fields = fields | {"v": WEAK_LABELS.get(unicodedata.normalize("NFKC", v).strip().lower(), v)}
    try:
        return Record(line, Row.model_validate(fields), frame, relative, unit=unit)
    except ValidationError as error:
        return Refusal(line, _reason(error), fields, unit=unit)


NOT_UTF8 = 'the text is not UTF-8; save the file as UTF-8 (in Excel, "CSV UTF-8")'


def _too_deep(values: list[Any], levels: int) -> bool:
    for _ in range(levels):
        inner = [value for value in values if isinstance(value, list | dict)]
        if not inner:
            return False
        values = [item for value in inner for item in (value.values() if isinstance(value, dict) else value)]
    return True


def _reason(error: ValidationError) -> str:
    if any(fault["loc"][:1] == ("boxes",) and fault["type"] != "value_error" for fault in error.errors()):
        return "boxes: write a list of boxes, each of four numbers, such as [[10, 20, 90, 80]], or [] for no target"
    return explain(error)


def provenance(row: Row) -> dict[str, Any]:
    return {key: row.extras[key] for key in PROVENANCE_KEYS if key in row.extras}


def passengers(row: Row, *held: str) -> dict[str, Any]:
    """The keys of a row that a format has no place for, to ride under one key that its consumers ignore."""
    return {key: value for key, value in row.as_dict().items() if key not in ("image", "expression", "boxes", *held)}
