"""A case is a true row beside what a system said about it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, ValidationError
from pydantic_core import to_json

from lihe.answers import Answer
from lihe.boxes import Box
from lihe.metrics import Rules
from lihe.rows import Row

Cause = Literal[
    "no_answer",
    "false_target",
    "missed_target",
    "duplicate",
    "wrong_count",
    "not_proposed",
    "wrong_class",
    "wrong_instance",
    "wrong_thing",
    "loose_box",
]
Tag = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]


class Remark(BaseModel):
    """What a person added to a case."""

    cause: Cause | None = None  # overrules the one that was found
    tags: list[Tag] = Field([], max_length=30)
    note: str = Field("", max_length=5000)


@dataclass(frozen=True, slots=True)
class Opinion:
    """One reviewer's latest answer."""

    reviewer: str
    boxes: list[Box]


@dataclass(slots=True)
class Case:
    truth: Row
    prediction: Row | None
    photo: str  # the same for all cases of one photo: a path, or a digest in a workspace
    trace: str | bytes | None = None  # the whole Answer as JSON, which takes a tenth of the objects' memory
    rival: Row | None = None  # the other system's prediction, in a comparison
    regrounded: list[Box] | None = None  # the grounder's boxes for the true phrases
    trained: bool = False  # the checkpoint learned from this photo
    # Known only in a workspace.
    item: int | None = None
    size: tuple[int, int] | None = None
    audited: bool = False
    opinions: tuple[Opinion, ...] = ()
    remark: Remark | None = None

    @classmethod
    def of(cls, truth: Row, said: Answer | Row | None) -> Case:
        """A case from an Answer, or from a row that may carry one under the key `answer`."""
        if isinstance(said, Answer):
            return cls(truth, truth.answered(said), truth.image, said.model_dump_json())
        return cls(truth, said, truth.image, trace_of(said) if said else None)

    @property
    def true_boxes(self) -> list[Box]:
        return self.truth.boxes or []

    def answer(self) -> Answer | None:
        try:
            return Answer.model_validate_json(self.trace) if self.trace else None
        except ValidationError:
            return None  # another system's rows may use the key for something else


def trace_of(row: Row) -> bytes | None:
    answer = row.extras.get("answer")
    return to_json(answer) if isinstance(answer, dict) else None


def counted_boxes(prediction: Row | None, rules: Rules) -> list[Box]:
    """The predicted boxes that the rules count, in the row's order."""
    if prediction is None or not prediction.boxes or prediction.error:
        return []
    if rules.min_score is None or not prediction.scores:
        return prediction.boxes
    return [box for box, score in zip(prediction.boxes, prediction.scores, strict=True) if score >= rules.min_score]
