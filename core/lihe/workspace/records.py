"""What the workspace hands out. Times are seconds since the epoch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from lihe.boxes import Box
from lihe.errors import PhotoError
from lihe.photos import Photo
from lihe.rows import CheckedBox, Row

DEFAULT_DATASET = "default"

# "accepted" is a model's answer accepted in bulk; "reviewed" is a person's, saved here or imported.
Status = Literal["pending", "failed", "predicted", "accepted", "reviewed"]
STATUSES: tuple[Status, ...] = ("pending", "failed", "predicted", "accepted", "reviewed")
Source = Literal["person", "import", "bulk"]
Picked = Literal["direct", "queue", "audit"]


@dataclass(frozen=True, slots=True)
class StoredPhoto:
    id: int
    digest: str
    size: tuple[int, int]  # width and height as displayed
    name: str  # the first name that it came under, with its folders: "trip/001.jpg"
    path: Path
    in_place: bool  # the file is outside the workspace
    held_out: bool  # some data set has it in a validation or test split, so it never trains

    def open(self) -> Photo:
        """The photo's content. Raises PhotoError if its file is gone or is no longer this photo."""
        if not self.path.is_file():
            raise PhotoError(f"{self.name}: the photo is missing from {self.path}. Import it again to restore it.")
        photo = Photo.open(self.path, self.name)
        if photo.digest != self.digest:
            raise PhotoError(f"{self.name}: {self.path} has changed since it was imported. Import the original again.")
        return photo


@dataclass(frozen=True, slots=True)
class Prediction:
    """What a run said of an item. `Predictions.answer` gives the candidates and the trace."""

    id: int
    run: str
    created_at: float
    boxes: list[Box] | None = None  # [] is "nothing matches"; None is failed, or seen but not placed
    phrases: list[str] | None = None
    scores: list[float] | None = None
    confidence: float | None = None
    unplaced: list[str] | None = None
    error: str | None = None


class Rejected(BaseModel):
    """A box that the model offered and a person turned down."""

    box: CheckedBox
    phrase: str | None = None


class Label(BaseModel):
    """An accepted answer. No boxes means that nothing matches."""

    boxes: list[CheckedBox]
    phrases: list[str] | None = None  # one for each box
    rejected: list[Rejected] | None = None  # if None when saved: the prediction's boxes that were not kept

    @model_validator(mode="after")
    def _one_for_each_box(self) -> Self:
        if self.phrases is not None and len(self.phrases) != len(self.boxes):
            raise ValueError(f"there are {len(self.boxes)} boxes but {len(self.phrases)} phrases")
        return self


@dataclass(frozen=True, slots=True)
class Review:
    id: int
    version: int
    reviewer: str
    created_at: float
    source: Source
    picked: Picked
    prediction_id: int | None  # the prediction that it started from
    agreed: bool | None  # that prediction was right, by the GREC metric
    boxes: list[Box]
    phrases: list[str] | None
    rejected: list[Rejected]


@dataclass(frozen=True, slots=True)
class Item:
    """A photo and an expression, with the current prediction and the latest review."""

    id: int
    dataset: str
    photo: StoredPhoto
    image: str  # the photo's name in this item's row
    expression: str
    row_id: str | int | None
    split: str | None
    v: Literal[0, 1] | None
    extras: dict[str, Any]
    status: Status
    version: int  # give it back when saving, so that a stale save is caught
    flagged: bool
    skipped: bool
    audit: bool  # drawn for the random audit
    changed_at: float
    prediction: Prediction | None
    review: Review | None

    def row(self, **said: Any) -> Row:
        """The item as a row that has only the answer given here."""
        known = {"id": self.row_id, "image": self.image, "expression": self.expression, "split": self.split}
        return Row.model_validate(self.extras | known | said)

    def reviewed_row(self) -> Row | None:
        return self.row(boxes=self.review.boxes, phrases=self.review.phrases) if self.review else None

    def predicted_row(self) -> Row | None:
        if self.prediction is None:
            return None
        return self.row(**{key: getattr(self.prediction, key) for key in PREDICTED_KEYS})


PREDICTED_KEYS = ("boxes", "phrases", "scores", "confidence", "unplaced", "error")
