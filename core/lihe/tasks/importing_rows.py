"""What an imported row becomes: a correction, a weak label, a model's prediction, or an item to label."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from lihe.answers import clean_expression
from lihe.boxes import Box, clip
from lihe.errors import LiheError
from lihe.formats.records import PROVENANCE_KEYS, Record
from lihe.formats.turning import upright_box
from lihe.rows import Row
from lihe.workspace import Item, Label, Prediction
from lihe.workspace.records import PREDICTED_KEYS

# Two frames have the same shape if rounding a resized side to whole pixels explains the difference.
ROUNDING_PIXELS = 1.5
USUAL_SPLITS = ("train", "val", "valid", "validation", "test")


@dataclass(frozen=True)
class Trust:
    """What the user says of the rows."""

    reviewed: bool = False  # people drew or checked the boxes
    predictions: bool = False  # a model drew the boxes, though they have no scores
    trust_model: bool = False  # take a model's boxes as truth too
    all_present: bool = False  # an expression with no label has a target


@dataclass(frozen=True, slots=True)
class Meaning:
    expression: str
    row_id: str | int | None
    split: str | None
    extras: dict[str, Any]
    v: Literal[0, 1] | None = None
    label: Label | None = None
    prediction: Row | None = None
    by: str | None = None  # the reviewer or the run, if the row names one
    checkpoint: str | None = None

    @property
    def kind(self) -> str:
        if self.label or self.prediction:
            return "correction" if self.label else "prediction"
        return "unlabelled" if self.v is None else "weak"

    @property
    def fingerprint(self) -> int:
        """Equal for two rows that give the same answer."""
        answer = self.label or self.prediction
        return hash((self.v, answer and answer.boxes is not None and tuple(sorted(answer.boxes))))

    def revises(self, item: Item) -> bool:
        review, label = item.review, self.label
        if label is None or review is None:
            return label is not None
        return review.source == "bulk" or (review.boxes, review.phrases) != (label.boxes, label.phrases)

    def adds_to(self, item: Item) -> bool:
        """Whether the item would get another split, weak label or extra key."""
        return self.split not in (None, item.split) or self.v not in (None, item.v) or bool(self._new_extras(item))

    def _new_extras(self, item: Item) -> list[str]:
        # As text, because NaN does not equal itself.
        return [key for key, value in self.extras.items() if repr(item.extras.get(key, ...)) != repr(value)]

    def repeats(self, earlier: Prediction) -> bool:
        return all(getattr(earlier, key) == getattr(self.prediction, key) for key in PREDICTED_KEYS)


def split_name(typed: str | None) -> str | None:
    """One name for "Train", "train." and "ｔｒａｉｎ". A data set's own names, such as "testA", keep their case."""
    name = unicodedata.normalize("NFKC", typed or "").strip().rstrip(".")
    return name.lower() if name.lower() in USUAL_SPLITS else name or None


def meaning(
    record: Record, size: tuple[int, int], orientation: Callable[[], int], trust: Trust, notes: Counter[str]
) -> Meaning:
    """Raises LiheError for a row that cannot be right for a photo of this size."""
    expression = clean_expression(record.row.expression)
    row = _fitted(record, size, orientation, notes)
    if row.phrases:
        phrases = [clean_expression(phrase if phrase.strip() else expression) for phrase in row.phrases]
        row = row.model_copy(update={"phrases": phrases})
    extras = {key: value for key, value in row.extras.items() if key not in PROVENANCE_KEYS}
    by = row.extras.get("label_by")
    answered = row.boxes is not None or bool(row.unplaced)
    by_model = record.by_model or trust.predictions
    checkpoint = None
    if by_model:
        # What `lihe label` says of its own answer must not outlive that answer.
        checkpoint = extras.pop("checkpoint", None)
        if isinstance(extras.get("answer"), dict):
            del extras["answer"]

    v, label, prediction = row.v, None, None
    if row.error:
        notes["rows with an error came in with no answer"] += 1
    elif answered and by_model and not (trust.trust_model and not row.unplaced):
        prediction = row
        if trust.reviewed:
            notes["a model's answers were kept as predictions; --trust-model takes them as truth"] += 1
    elif answered:
        present = bool(row.boxes or row.unplaced)
        if v is not None and v != present and not by_model:
            raise LiheError(f"v is {v}, but the row has {'a target' if present else 'no target'}.")
        if (trust.reviewed or trust.trust_model) and not row.unplaced:
            label = Label(boxes=row.boxes or [], phrases=row.phrases)
        else:
            v = 1 if present else 0
            if row.unplaced:
                notes["rows with a crowd or a phrase that has no box came in as weak labels"] += 1
            elif present:
                notes["boxes were left out; --reviewed takes them as corrections, --predictions as a model's"] += 1
    if v is None and label is None and trust.all_present:
        v = 1
    named = [value if isinstance(value, str) else None for value in (by, checkpoint)]
    return Meaning(expression, row.id, split_name(row.split), extras, v, label, prediction, *named)


def _fitted(record: Record, size: tuple[int, int], orientation: Callable[[], int], notes: Counter[str]) -> Row:
    """The row with its boxes in pixels of the upright photo, and inside it."""
    row, frame = record.row, record.frame
    if row.confidence is not None and not 0 <= row.confidence <= 1:
        raise LiheError("confidence: write a number from 0 to 1.")
    if not row.boxes:
        return row
    boxes: list[Box] = row.boxes
    if frame and frame != size:
        if record.relative or _same_shape(frame, size):
            boxes = record.scaled(size).row.boxes or []
            if not record.relative:
                notes["rows' boxes were scaled, as their file gives the photo another size"] += 1
        elif _same_shape(frame, stored := (size[1], size[0])) and (turn := orientation()) > 4:
            boxes = [upright_box(box, stored, turn) for box in record.scaled(stored).row.boxes or []]
            notes["rows' boxes were turned with their photo, whose rotation their file ignores"] += 1
        else:
            raise LiheError(
                f"the boxes are for a photo of {frame[0]:g} by {frame[1]:g} pixels, "
                f"but this one is {size[0]} by {size[1]}."
            )
    elif min(size) > 1 and all(max(box) <= 1 for box in boxes):
        raise LiheError("the boxes lie within one pixel; give them in pixels, not as shares of the photo.")
    inside = []
    for box in boxes:
        if (kept := clip(box, size)) is None:
            corners = ", ".join(f"{x:g}" for x in box)
            raise LiheError(f"the box [{corners}] lies outside the photo, which is {size[0]} by {size[1]} pixels.")
        inside.append(kept)
    if inside != boxes:
        notes["rows had a box over the photo's edge, which was clipped"] += 1
    return row if inside == row.boxes else row.model_copy(update={"boxes": inside})


def _same_shape(frame: tuple[float, float], size: tuple[int, int]) -> bool:
    return abs(frame[0] * size[1] - frame[1] * size[0]) <= ROUNDING_PIXELS * max(*frame, *size)
