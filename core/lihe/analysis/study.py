"""Everything that one analysis is made from, and what must be said beside its figures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from lihe.analysis.cases import Case
from lihe.metrics import PAPER, Rules

# COCO's train2017 holds all of train2014, where the RefCOCO family comes from, and most of val2014.
_COCO_TRAIN = re.compile(r"train201[47]|val2014|refcoco(?!s)|ref-?zom", re.IGNORECASE)
_SOURCE_KEYS = ("coco_split", "dataset", "source", "kind")


@dataclass(frozen=True)
class Supervision:
    """What a checkpoint that made some of the predictions had learned from."""

    checkpoint: str
    lines: list[str]
    overlaps: list[str] = field(default_factory=list)


@dataclass
class Study:
    cases: list[Case]
    truth: str  # names, for headings
    system: str
    rival: str | None = None
    rules: Rules = PAPER
    supervision: list[Supervision] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # why the figures may not mean what they seem to
    audit: list[str] = field(default_factory=list)  # what the audited cases' figure stands for


def describe_rules(rules: Rules) -> str:
    overlap = "generalised IoU ≥ 0.5" if rules.generalised else "IoU ≥ 0.5"
    return overlap if rules.min_score is None else f"{overlap}, scores ≥ {rules.min_score:g}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def overlap_warnings(cases: Sequence[Case], sources: Sequence[str]) -> list[str]:
    """Known overlap with the checkpoint's training photos, and with the detector's. `sources` names each case's set."""
    warnings = []
    if trained := sum(case.trained for case in cases):
        warnings.append(
            f"A checkpoint was trained on the photos of {trained:,} of the {counted(len(cases), 'row')}. "
            "Scores on those are too high, and are shown apart."
        )
    if coco := sum(map(_from_coco_train, cases, sources, strict=True)):
        warnings.append(
            f"By their names, the photos of {counted(coco, 'row')} are from COCO's training set. The default "
            "detector, DETR, was trained on it, so it does better there than on new photos."
        )
    return warnings


def _from_coco_train(case: Case, source: str) -> bool:
    names = [source, case.truth.image, *(str(case.truth.extras.get(key, "")) for key in _SOURCE_KEYS)]
    return bool(_COCO_TRAIN.search(" ".join(names)))
