"""What mending a stage would win: the truth takes the stage's place, and the rest of the answer stays."""

from collections.abc import Sequence
from dataclasses import dataclass

from lihe.analysis.causes import Miss, candidates_of
from lihe.boxes import Box, overlaps
from lihe.metrics import MIN_OVERLAP, match


@dataclass(frozen=True)
class Stage:
    title: str
    meaning: str
    needs_trace: bool = False


STAGES = {
    "existence": Stage("Existence", "It is told whether anything matches."),
    "count": Stage("Count", "It is told how many things match, zero included, and takes its best boxes."),
    "phrases": Stage("Phrases", "It grounds the true phrases. Where a row has none, it is told the count."),
    "choice": Stage("Grounder", "It keeps its count, and picks the right candidate wherever there is one.", True),
    "detector": Stage("Detector", "Each target that was never proposed is proposed, and taken. An upper bound.", True),
    "boxes": Stage("Grounder and detector", "It keeps its count, and every box is right."),
    "ceiling": Stage("Count and grounder", "Only the detector is left as it is.", True),
}


def mending_stages(miss: Miss) -> frozenset[str]:
    """The stages that would each make this miss right."""
    if not miss.answered:
        return frozenset()
    if not miss.truth:
        return frozenset({"existence", "count", "phrases", "ceiling"})
    counted_right = miss.sought == len(miss.truth)
    withheld = [target.box for phrase in miss.phrases + miss.dismissed for target in phrase.targets]
    mends = {
        "existence": not miss.boxes and _is_right(miss, withheld),
        "count": not counted_right and _is_right(miss, _best_boxes(miss, len(miss.truth))),
        "boxes": counted_right,
    }
    mends["count"] |= mends["existence"]
    mends["phrases"] = mends["count"] if miss.case.regrounded is None else _is_right(miss, miss.case.regrounded)
    if miss.answer is not None:
        weighed = [candidate.box for candidate in candidates_of(miss.phrases + miss.dismissed)]
        mends["choice"] = counted_right and _covers(miss, [candidate.box for candidate in miss.candidates])
        mends["detector"] = counted_right and not any(map(miss.candidate_on, miss.unfound))
        mends["ceiling"] = _covers(miss, weighed)
    return frozenset(stage for stage, mended in mends.items() if mended)


def _covers(miss: Miss, boxes: Sequence[Box]) -> bool:
    return len(match(miss.truth, boxes, generalised=miss.rules.generalised)) == len(miss.truth)


def _is_right(miss: Miss, boxes: Sequence[Box]) -> bool:
    return len(boxes) == len(miss.truth) and _covers(miss, boxes)


def _best_boxes(miss: Miss, count: int) -> list[Box]:
    """Each phrase's first box, then further boxes, then dismissed phrases' boxes, then runners-up; each by score."""
    row = miss.case.prediction
    if miss.answer is None:
        boxes = (row.boxes if row else None) or []
        scores = (row.scores if row else None) or [1.0] * len(boxes)
        return [box for box, _ in sorted(zip(boxes, scores, strict=True), key=lambda pair: -pair[1])[:count]]
    ranked = [
        (tier + (place > 0), -target.score, target.box)
        for tier, phrases in ((0, miss.phrases), (2, miss.dismissed))
        for phrase in phrases
        for place, target in enumerate(phrase.targets)
    ]
    ranked += [(4, -each.score, each.box) for phrase in miss.phrases or miss.dismissed for each in phrase.candidates]
    best: list[Box] = []
    for tier, _, box in sorted(ranked):
        if len(best) == count:
            break
        if tier < 2 or not best or overlaps([box], best).max() < MIN_OVERLAP:
            best.append(box)
    return best
