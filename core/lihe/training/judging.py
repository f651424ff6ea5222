"""A checkpoint's answers on labelled photos: for the before and after, and for calibrating its confidence."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from lihe.errors import PhotoError
from lihe.finder import Finder
from lihe.logistic import Features
from lihe.metrics import Outcome, judge
from lihe.progress import Progress, quiet
from lihe.rows import Row
from lihe.training.lessons import Lesson, Unit


@dataclass(frozen=True)
class Verdict:
    unit: Unit
    lesson: Lesson
    outcome: Outcome
    features: Features  # of the answer's confidence


def verdicts(
    finder: Finder, units: Sequence[Unit], stage: str = "Checking", progress: Progress = quiet
) -> list[Verdict]:
    """One for each lesson. Every lesson must have boxes, if only an empty list of them."""
    found = []
    for done, unit in enumerate(units, start=1):
        with suppress(PhotoError):
            findings = finder.find(finder.models.scene(unit.photo()), [each.expression for each in unit.lessons])
            for lesson, finding in zip(unit.lessons, findings, strict=True):
                said = Row(image=unit.key, expression=lesson.expression).answered(finder.answer(finding, unit.size))
                found.append(Verdict(unit, lesson, judge(lesson.boxes or [], said), finding.features))
        progress(stage, done, len(units))
    return found
