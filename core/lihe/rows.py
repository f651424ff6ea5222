"""The one row type that files, the workspace, training and the metrics share."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, FiniteFloat, model_validator

from lihe.answers import Answer
from lihe.boxes import Box

ANSWER_KEYS = ("boxes", "v", "phrases", "scores", "confidence", "unplaced", "error")


def _has_area(box: Box) -> Box:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("a box is [x1, y1, x2, y2], with x1 < x2 and y1 < y2")
    return box


CheckedBox = Annotated[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat], AfterValidator(_has_area)]


class Row(BaseModel):
    """A photo, an expression and what is known of its targets. Other keys are kept and passed through."""

    model_config = ConfigDict(extra="allow")

    id: str | int | None = None
    image: str
    expression: str
    boxes: list[CheckedBox] | None = None  # [] is "no target"; None is "unknown"
    v: Literal[0, 1] | None = None  # the weak label: does anything match
    phrases: list[str] | None = None
    scores: list[FiniteFloat] | None = None
    confidence: FiniteFloat | None = None
    unplaced: list[str] | None = None
    error: str | None = None
    split: str | None = None

    @model_validator(mode="after")
    def _one_for_each_box(self) -> Self:
        for name, values in (("phrases", self.phrases), ("scores", self.scores)):
            if values is not None and self.boxes is not None and len(values) != len(self.boxes):
                raise ValueError(f"there are {len(self.boxes)} boxes but {len(values)} {name}")
        return self

    @property
    def extras(self) -> dict[str, Any]:
        return self.model_extra or {}

    def as_dict(self) -> dict[str, Any]:
        """The row as it is written: what is unknown is left out."""
        return self.model_dump(mode="json", exclude_none=True) | self.extras

    def answered(self, answer: Answer) -> Row:
        """This row with the engine's answer in place of whatever it said before."""
        said: dict[str, Any] = {"confidence": answer.confidence, "unplaced": answer.unplaced or None}
        if answer.status != "unplaced":
            targets = answer.targets
            said["boxes"] = [target.box for target in targets]
            said["phrases"] = [target.phrase for target in targets]
            said["scores"] = [target.score for target in targets]
        return self.model_copy(update=dict.fromkeys(ANSWER_KEYS) | said)

    def failed(self, error: str) -> Row:
        return self.model_copy(update=dict.fromkeys(ANSWER_KEYS) | {"error": error})
