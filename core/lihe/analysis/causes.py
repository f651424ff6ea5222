"""One cause for each miss: the first stage of the pipeline that went wrong. docs/analysis.md has the rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from lihe.analysis.cases import Case, Cause, counted_boxes
from lihe.analysis.words import guessed_classes, stated_classes
from lihe.answers import Answer, Candidate, Phrase
from lihe.boxes import Box, area, overlaps
from lihe.metrics import MIN_OVERLAP, Rules, match

CAUSES: dict[Cause, tuple[str, str]] = {
    "false_target": ("False target", "Nothing matches, but something was found."),
    "missed_target": ("Missed target", "Something matches, but nothing was found."),
    "duplicate": ("Duplicate phrases", "Two phrases say the same, or two boxes are on one thing."),
    "wrong_count": ("Wrong count", "Too many or too few things were looked for."),
    "not_proposed": ("Never proposed", "No box that the detector offered fits the target."),
    "wrong_class": ("Wrong class", "The box is on another kind of thing."),
    "wrong_instance": ("Wrong instance", "The box is on another thing of the right kind."),
    "wrong_thing": ("Wrong thing", "The box is elsewhere. Without a trace, the stage cannot be told."),
    "loose_box": ("Loose box", "The box is on the right thing, but overlaps it too little."),
    "no_answer": ("No answer", "The prediction is missing, or it failed."),
}
LOOSE_OVERLAP = 0.25
NESTED_SHARE = 0.8
MAX_THINGS = 200  # for each photo, so that a photo with a great many rows costs no more than others


@dataclass(frozen=True, slots=True)
class Thing:
    """An object that some true row of a photo points at."""

    name: str | None
    stated: bool  # the name is the data set's class, not a guess from the words

    @property
    def rank(self) -> int:
        return self.stated + (self.name is not None)


def things_by_photo(cases: Iterable[Case]) -> dict[str, dict[Box, Thing]]:
    things: dict[str, dict[Box, Thing]] = defaultdict(dict)
    for case in cases:
        known, classes = things[case.photo], stated_classes(case.truth)
        for box, name in zip(case.true_boxes, classes or guessed_classes(case.truth), strict=True):
            thing = Thing(name, bool(classes))
            if (thing.rank > known[box].rank) if box in known else len(known) < MAX_THINGS:
                known[box] = thing
    return things


class Miss:
    """The evidence on a case that was not right."""

    def __init__(self, case: Case, answer: Answer | None, rules: Rules) -> None:
        self.case, self.answer, self.rules = case, answer, rules
        self.truth = case.true_boxes
        self.boxes = counted_boxes(case.prediction, rules)
        pairs = dict(match(self.truth, self.boxes, generalised=rules.generalised))
        taken = set(pairs.values())
        self.found = [self.truth[index] for index in pairs]
        self.unfound = [box for index, box in enumerate(self.truth) if index not in pairs]
        self.strays = [box for index, box in enumerate(self.boxes) if index not in taken]
        self.unplaced = (case.prediction.unplaced if case.prediction else None) or []
        self.sought = len(self.boxes) + len(self.unplaced)
        self.phrases = answer.phrases if answer else []
        self.dismissed = answer.trace.dismissed if answer else []

    @property
    def answered(self) -> bool:
        row = self.case.prediction
        return row is not None and not row.error and (row.boxes is not None or bool(row.unplaced))

    @cached_property
    def candidates(self) -> list[Candidate]:
        return candidates_of(self.phrases)

    def candidate_on(self, box: Box) -> Candidate | None:
        """The candidate that fits a box best, if any fits."""
        if not self.candidates:
            return None
        boxes = [candidate.box for candidate in self.candidates]
        overlap = overlaps([box], boxes, generalised=self.rules.generalised)[0]
        return self.candidates[int(overlap.argmax())] if overlap.max() >= MIN_OVERLAP else None

    def owner(self, box: Box) -> Phrase | None:
        return next((phrase for phrase in self.phrases if any(each.box == box for each in phrase.targets)), None)


def candidates_of(phrases: Sequence[Phrase]) -> list[Candidate]:
    """Each box that was weighed for any of the phrases, once."""
    chosen = [Candidate(box=each.box, score=each.score) for phrase in phrases for each in phrase.targets]
    weighed = [candidate for phrase in phrases for candidate in phrase.candidates]
    return list({candidate.box: candidate for candidate in chosen + weighed}.values())


def find_cause(miss: Miss, things: dict[Box, Thing]) -> Cause:
    if not miss.answered:
        return "no_answer"
    if not miss.truth:
        return "false_target"
    if not miss.sought:
        return "missed_target"
    if _has_duplicate(miss):
        return "duplicate"
    if miss.sought != len(miss.truth):
        return "wrong_count"
    if not miss.strays:  # the only fault is a phrase that was seen and got no box
        return "missed_target" if all(map(miss.candidate_on, miss.unfound)) else "not_proposed"
    # Where several boxes are wrong, the earliest stage is blamed.
    causes = {_box_cause(miss, target, box, things) for target, box in _nearest_pairs(miss.unfound, miss.strays)}
    return next(cause for cause in CAUSES if cause in causes)


def _has_duplicate(miss: Miss) -> bool:
    if not miss.strays:
        return False
    if miss.found and overlaps(miss.found, miss.strays).max() >= MIN_OVERLAP:
        return True
    said = Counter(phrase.text.casefold() for phrase in miss.phrases)
    repeated = [box for box in miss.strays if (owner := miss.owner(box)) and said[owner.text.casefold()] > 1]
    if not repeated or not miss.unfound:
        return bool(repeated)
    # "dog" and "dog" are fair phrases for two dogs, so a box that is merely loose is not their fault.
    return bool(overlaps(miss.unfound, repeated).max(axis=0).min() < LOOSE_OVERLAP)


def _nearest_pairs(targets: Sequence[Box], boxes: Sequence[Box]) -> list[tuple[Box, Box]]:
    overlap, pairs = overlaps(targets, boxes), []
    for _ in range(min(overlap.shape)):
        target, box = divmod(int(overlap.argmax()), len(boxes))
        pairs.append((targets[target], boxes[box]))
        overlap[target, :] = overlap[:, box] = -1
    return pairs


def _box_cause(miss: Miss, target: Box, box: Box, things: dict[Box, Thing]) -> Cause:
    other = _other_thing(target, box, things)
    chosen, right = miss.candidate_on(box), miss.candidate_on(target)
    labels = (chosen.label if chosen else None, right.label if right else None)
    overlap = float(overlaps([target], [box])[0, 0])
    # Two detections that stand side by side, or are of two classes, are two things however much they overlap.
    two_detections = all(labels) and (labels[0] != labels[1] or not _nested(target, box, overlap))
    if overlap >= LOOSE_OVERLAP and other is None and not two_detections:
        return "loose_box"
    if miss.answer is not None and right is None:
        return "not_proposed"
    wanted = things.get(target)
    if wanted and other and wanted.stated and other.stated:
        return "wrong_instance" if wanted.name == other.name else "wrong_class"
    if wanted and other and wanted.name and wanted.name == other.name and not all(labels):
        return "wrong_instance"
    if miss.answer is None:
        return "wrong_thing"
    owner = miss.owner(box)
    is_subject = labels[0] is not None and owner is not None and labels[0] == owner.subject
    return "wrong_instance" if labels[0] == labels[1] or (is_subject and labels[1] is None) else "wrong_class"


def _other_thing(target: Box, box: Box, things: dict[Box, Thing]) -> Thing | None:
    """The known object that a box is on, unless that is the target again with a slightly different box."""
    if len(things) < 2:
        return None
    known = list(things)
    on_box, on_target = overlaps([box, target], known)
    on_box[on_target >= MIN_OVERLAP] = 0
    return things[known[int(on_box.argmax())]] if on_box.max() >= MIN_OVERLAP else None


def _nested(first: Box, second: Box, overlap: float) -> bool:
    shared = overlap * (area(first) + area(second)) / (1 + overlap)
    return shared >= NESTED_SHARE * min(area(first), area(second))
