"""Labels as training takes them: grouped by photo, and streamed."""

import hashlib
import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from lihe.boxes import Box
from lihe.photos import Photo

if TYPE_CHECKING:
    from lihe.grounding.anchors import AnchorPool

VALIDATION_SHARE = 5  # one photo in this many


@dataclass(frozen=True)
class Lesson:
    expression: str
    kind: str  # for the checkpoint's card, such as "corrections"
    present: bool = True  # v
    boxes: Sequence[Box] | None = None  # None in a weak label
    phrases: Sequence[str] | None = None
    rejected: Sequence[Box] = ()
    item: int | None = None  # in the workspace


@dataclass(frozen=True)
class Layout:
    """A photo's objects without its pixels."""

    names: Sequence[str]
    boxes: Sequence[Box]


@dataclass(frozen=True)
class Unit:
    """One photo, or one layout, with its lessons. Boxes are in pixels."""

    key: str  # a photo's digest
    size: tuple[int, int]
    source: Callable[[], Photo] | Layout | AnchorPool  # the last for a scene that is made of others' features
    lessons: Sequence[Lesson]

    @property
    def lot(self) -> int:
        """A number that looks random and never changes."""
        return int.from_bytes(hashlib.sha256(self.key.encode()).digest()[:7])

    @property
    def validates(self) -> bool:
        """It depends on the photo alone, so the split holds as a workspace grows."""
        return self.lot % VALIDATION_SHARE == 0

    def photo(self) -> Photo:
        assert callable(self.source)
        return self.source()

    def shares(self, boxes: Sequence[Box]) -> list[Box]:
        return (np.reshape(boxes, (-1, 4)) / (self.size * 2)).tolist()


# Called once for each pass, so that no pass needs all the labels in memory.
Course = Callable[[], Iterable[Unit]]


def boxed(units: Iterable[Unit]) -> Iterator[Unit]:
    """Without the weak labels."""
    return (replace(unit, lessons=[each for each in unit.lessons if each.boxes is not None]) for unit in units)


def sample(units: Iterable[Unit], photos: int, lessons: int) -> list[Unit]:
    """The same random photos each time, up to either limit."""
    chosen = []
    for unit in heapq.nsmallest(photos, (unit for unit in units if unit.lessons), key=lambda unit: unit.lot):
        if lessons > 0:
            chosen.append(unit)
            lessons -= len(unit.lessons)
    return chosen


def written_lessons(written: Mapping[str, Box | None]) -> list[Lesson]:
    """As weak labels, without their boxes, a few hundred photos' sentences make a head worse than an untrained one."""
    return [Lesson(text, "sentences by the VLM", boxes=box and [box]) for text, box in written.items()]
