"""What the two decouplers have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from lihe.answers import Question, Trace
from lihe.grounding.ranking import Ranking
from lihe.language.reading import Part
from lihe.logistic import Features
from lihe.models.scene import Scene


@dataclass(frozen=True)
class Sighting:
    logit: float  # that the phrase's thing is in the photo
    question: Question | None = None  # if the VLM was asked
    evidence: Mapping[str, Features] = field(default_factory=dict)  # what each decision was given, for training


class Decoupler(Protocol):
    def split(self, scene: Scene, expression: str) -> tuple[list[Part], Trace]:
        """No parts means that nothing matches."""

    def look_for(self, scenes: Sequence[Scene], rankings: Sequence[Ranking]) -> list[Sighting]:
        """A second word on each part, once the detectors' evidence is in. Each ranking comes with its scene."""
