"""Teaching the small decisions around the grounder: where to split, how many, and whether the thing is there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, product

from lihe.checkpoints.checkpoint import Checkpoint
from lihe.decoupling.splitter import (
    Splitter,
    cut,
    division_features,
    exclusion,
    number_features,
    separators,
    stated_count,
    tidy,
)
from lihe.errors import PhotoError
from lihe.finder import Finder, Finding
from lihe.grounding.assignment import member_cases
from lihe.language.words import Word
from lihe.logistic import Features, logit, refit
from lihe.progress import Progress, quiet
from lihe.training.lessons import Lesson, Unit

Case = tuple[Features, bool]
Cases = dict[str, list[Case]]  # by the decision's name
MAX_SEPARATORS = 5
ENOUGH = 5  # cases of each answer; one-sided cases would only move the threshold


def refitted(finder: Finder, cases: Cases, stiffness: float) -> Checkpoint:
    """The finder's checkpoint, with each decision that has enough cases moved towards them."""
    checkpoint = finder.checkpoint
    learned = {
        name: refit(finder.decisions[name], own, stiffness=stiffness)
        for name, own in cases.items()
        if ENOUGH <= sum(answer for _, answer in own) <= len(own) - ENOUGH
    }
    decisions = checkpoint.knowledge.decisions | learned
    return replace(checkpoint, knowledge=checkpoint.knowledge.model_copy(update={"decisions": decisions}))


def text_cases(finder: Finder, lessons: Iterable[Lesson]) -> Cases:
    """What the number of boxes says of how to read each expression."""
    cases: Cases = defaultdict(list)
    for lesson in lessons:
        words, unwanted = exclusion(tidy(finder.lexicon.words(lesson.expression)))
        if lesson.boxes and not unwanted and len(separators(words)) <= MAX_SEPARATORS:
            readings = list(_readings(words, len(lesson.boxes), finder.guided.splitter))
            for name, case in max(readings, key=lambda reading: reading[0])[1] if readings else []:
                cases[name].append(case)
    return cases


def _readings(words: Sequence[Word], count: int, splitter: Splitter) -> Iterator[tuple[float, list[tuple[str, Case]]]]:
    """Each way to divide the words that gives `count` things, with how well the splitter already likes it."""
    places = separators(words)
    for divides in product((False, True), repeat=len(places)):
        steps: list[tuple[str, Case]] = []
        start = 0
        for index, divided in zip(places, divides, strict=True):
            steps.append(("divides", (division_features(words, start, index), divided)))
            start = index + 1 if divided else start
        pieces = cut(words, list(compress(places, divides)))
        uncounted = [number_features(piece) for piece in pieces if not stated_count(piece)]
        spare = count - sum(stated_count(piece) or 1 for piece in pieces)
        if spare < 0 or (spare and not uncounted):
            continue
        # Boxes that are left over go to the phrase that sounds most like a plural.
        plural = max(uncounted, key=lambda features: logit(splitter.many, features)) if spare else None
        steps += [("many", (features, features is plural)) for features in uncounted]
        yield sum(min(0, logit(getattr(splitter, name), f) * (1 if yes else -1)) for name, (f, yes) in steps), steps


def photo_cases(finder: Finder, units: Sequence[Unit], progress: Progress = quiet) -> Cases:
    """Whether each phrase's thing was there, and which anchors belonged to each plural."""
    cases: Cases = defaultdict(list)
    for done, unit in enumerate(units, start=1):
        with suppress(PhotoError):  # it was reported when its examples were written
            scene = finder.models.scene(unit.photo())
            findings = finder.find(scene, [lesson.expression for lesson in unit.lessons])
            for lesson, finding in zip(unit.lessons, findings, strict=True):
                for name, case in _lesson_cases(unit, lesson, finding):
                    cases[name].append(case)
        progress("Learning what is absent", done, len(units))
    return cases


def _lesson_cases(unit: Unit, lesson: Lesson, finding: Finding) -> Iterator[tuple[str, Case]]:
    alone = len(finding.parts) == 1
    # Of several phrases, a verdict of "nothing" does not say which is missing.
    if lesson.present or alone:
        for sighting in finding.sightings:
            yield from ((name, (features, lesson.present)) for name, features in sighting.evidence.items())
    if lesson.boxes and alone and finding.parts[0].count != 1 and not finding.parts[0].excluded:
        for case in member_cases(finding.rankings[0], unit.shares(lesson.boxes)):
            yield "members", case
