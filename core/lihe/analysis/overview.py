"""A study, diagnosed and sorted into facets: what the Analysis tab and the report both show."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from lihe.analysis.cases import Case, Cause, Opinion, Remark, counted_boxes
from lihe.analysis.causes import CAUSES
from lihe.analysis.diagnosis import Diagnosis, diagnose, measurable_stages
from lihe.analysis.facets import Facet, row_keys, slices
from lihe.analysis.figures import MEANINGS, METRICS, Part, Tally
from lihe.analysis.stages import STAGES, Stage
from lihe.analysis.study import Study, Supervision, describe_rules
from lihe.boxes import Box
from lihe.metrics import judge, match, successes
from lihe.progress import Progress, quiet
from lihe.rows import Row

ALL, HELD_OUT, TRAINED, AUDIT = "All rows", "Held out", "Trained on", "Random audit"
DISPUTE_CONFIDENCE = 0.8
COUNTS = ("0", "1", "2", "3", "4", "5+", "no answer")
CONFIDENCES = tuple(f"{10 * tenth} to {10 * tenth + 10}%" for tenth in range(10))
CHANGES = {(False, True): "fixed", (True, False): "broken", (True, True): "both right", (False, False): "both wrong"}


@dataclass(frozen=True)
class Index:
    title: str
    groups: list[tuple[str, list[int]]]  # each group's cases, as the steps from one to the next, which pack well


@dataclass(frozen=True)
class Overview:
    truth: str
    system: str
    rival: str | None
    rules: str
    warnings: list[str]
    supervision: list[Supervision]
    traced: int
    phrases_untried: bool  # the truth has phrases, which the models have not been asked to ground
    dispute_confidence: float
    parts: list[Part]
    facets: dict[str, Index]
    expressions: list[str]
    confidences: list[float | None]
    metrics: dict[str, str]
    meanings: dict[str, str]  # by a metric's title
    causes: dict[Cause, tuple[str, str]]
    stages: dict[str, Stage]


@dataclass(frozen=True)
class Said:
    boxes: list[Box]
    phrases: list[str] | None
    scores: list[float] | None
    unplaced: list[str] | None
    error: str | None


@dataclass(frozen=True)
class Card:
    """One case, as the gallery and the case's own view show it."""

    index: int
    item: int | None
    image: str
    size: tuple[int, int] | None
    truth: Said
    prediction: Said
    rival: Said | None
    keys: dict[str, Any]
    traced: bool
    found: Cause | None
    mended_by: list[str]
    change: str | None
    remark: Remark | None
    opinions: tuple[Opinion, ...]


class Analysis:
    def __init__(self, study: Study, progress: Progress = quiet) -> None:
        self.study, self.cases = study, study.cases
        self.diagnoses = diagnose(self.cases, study.rules, progress)
        self.stages = measurable_stages(self.cases)
        self._confidences = [_confidence(case) for case in self.cases]
        self._changes: list[str] = []
        self._slices = slices(self.cases)
        self._facets = self._result_facets() | (self._rival_facets() if study.rival else {})

    def cause(self, index: int) -> Cause | None:
        """A miss's cause: the person's, where they overruled the one that was found."""
        found, remark = self.diagnoses[index].cause, self.cases[index].remark
        return (remark.cause or found) if found and remark else found

    def change(self, index: int) -> str | None:
        return self._changes[index] if self._changes else None

    def overview(self) -> Overview:
        study, remarks = self.study, [case.remark for case in self.cases]
        causes = Facet.of("Cause", (filter(None, [self.cause(index)]) for index in range(len(self.cases))), CAUSES)
        tags = Facet.of("Tag", (remark.tags if remark else () for remark in remarks))
        noted = Facet.of("Remarks", map(_remark_kinds, remarks))
        facets = {"cause": causes} | self._facets | self._slices | {"tag": tags, "remark": noted}
        photos, confidences = [case.photo for case in self.cases], np.array(self._confidences, dtype=np.float64)
        return Overview(
            truth=study.truth,
            system=study.system,
            rival=study.rival,
            rules=describe_rules(study.rules),
            warnings=study.warnings,
            supervision=study.supervision,
            traced=sum(case.trace is not None for case in self.cases),
            phrases_untried="phrases" not in self.stages and any(case.truth.phrases for case in self.cases),
            dispute_confidence=DISPUTE_CONFIDENCE,
            parts=[
                Tally(facets, part, photos).figures(
                    [*self._slices, "tag"], self.stages, confidences, self._cautions(part)
                )
                for part in facets["part"].groups
            ],
            facets={key: _indexed(facet) for key, facet in facets.items()},
            expressions=[case.truth.expression for case in self.cases],
            confidences=[None if each is None else round(each, 3) for each in self._confidences],
            metrics=METRICS,
            meanings=MEANINGS,
            causes=CAUSES,
            stages=STAGES,
        )

    def card(self, index: int) -> Card:
        case, diagnosis = self.cases[index], self.diagnoses[index]
        return Card(
            index=index,
            item=case.item,
            image=case.truth.image,
            size=case.size,
            truth=Said(case.true_boxes, case.truth.phrases, None, None, None),
            prediction=self._said(case.prediction),
            rival=self._said(case.rival) if self.study.rival else None,
            keys=row_keys(case),
            traced=case.trace is not None,
            found=diagnosis.cause,
            mended_by=[stage for stage in self.stages if stage in diagnosis.mended_by],
            change=self.change(index),
            remark=case.remark,
            opinions=case.opinions,
        )

    def _cautions(self, part: str) -> list[str]:
        if part == TRAINED:
            return ["A checkpoint learned from these photos, so these scores are higher than on new ones."]
        return self.study.audit if part == AUDIT else []

    def _said(self, row: Row | None) -> Said:
        if row is None:
            return Said([], None, None, None, "There is no prediction for this row.")
        if row.boxes is None or row.error:
            return Said([], None, None, row.unplaced, row.error or (None if row.unplaced else "It has no boxes key."))
        boxes = counted_boxes(row, self.study.rules)
        counted = set(boxes)
        kept = [place for place, box in enumerate(row.boxes) if box in counted]
        phrases = [row.phrases[place] for place in kept] if row.phrases else None
        scores = [round(row.scores[place], 3) for place in kept] if row.scores else None
        rounded = [(round(x1, 1), round(y1, 1), round(x2, 1), round(y2, 1)) for x1, y1, x2, y2 in boxes]
        return Said(rounded, phrases, scores, row.unplaced, None)

    def _result_facets(self) -> dict[str, Facet]:
        outcomes = [diagnosis.outcome for diagnosis in self.diagnoses]
        results = [successes(outcome) for outcome in outcomes]
        facets = {
            metric: Facet.of(title, ([_verdict(each[metric])] if metric in each else () for each in results))
            for metric, title in METRICS.items()
        }
        tenths = (() if each is None else [CONFIDENCES[min(int(10 * each), 9)]] for each in self._confidences)
        return facets | {
            "part": parts(self.cases),
            "mended": Facet.of("Mended by", (diagnosis.mended_by for diagnosis in self.diagnoses), self.stages),
            "true_count": Facet.of("True count", ([_count(each.true_count)] for each in outcomes), COUNTS),
            "predicted_count": Facet.of("Predicted count", ([_count(e.predicted_count)] for e in outcomes), COUNTS),
            "confidence": Facet.of("Confidence", tenths, CONFIDENCES),
            "suspect": Facet.of("Suspect label", map(_suspicions, self.cases, self.diagnoses, strict=True)),
        }

    def _rival_facets(self) -> dict[str, Facet]:
        before = [judge(case.true_boxes, case.rival, self.study.rules).right for case in self.cases]
        self._changes = [CHANGES[was, now.outcome.right] for was, now in zip(before, self.diagnoses, strict=True)]
        return {
            "rival": Facet.of("Pr before", ([_verdict(was)] for was in before)),
            "change": Facet.of("Change", ([change] for change in self._changes), CHANGES.values()),
        }


def parts(cases: list[Case]) -> Facet:
    """The rows whose scores must not be mixed."""
    untrained = HELD_OUT if any(case.trained for case in cases) else ALL
    names = ([TRAINED if case.trained else untrained, *[AUDIT] * case.audited] for case in cases)
    return Facet.of("Part", names, (untrained, TRAINED, AUDIT))


def _verdict(right: bool) -> str:
    return "right" if right else "wrong"


def _count(count: int | None) -> str:
    return COUNTS[-1 if count is None else min(count, 5)]


def _confidence(case: Case) -> float | None:
    confidence = case.prediction.confidence if case.prediction else None
    return confidence if confidence is not None and 0 <= confidence <= 1 else None


def _suspicions(case: Case, diagnosis: Diagnosis) -> list[str]:
    disputed = diagnosis.cause not in (None, "no_answer") and (_confidence(case) or 0) >= DISPUTE_CONFIDENCE
    differ = any(
        not len(match(first.boxes, second.boxes)) == len(first.boxes) == len(second.boxes)
        for first, second in combinations(case.opinions, 2)
    )
    return ["disputed by the model"] * disputed + ["reviewers differ"] * differ


def _remark_kinds(remark: Remark | None) -> list[str]:
    return ["cause overruled"] * bool(remark.cause) + ["has a note"] * bool(remark.note) if remark else []


def _indexed(facet: Facet) -> Index:
    return Index(facet.title, [(name, np.diff(rows, prepend=0).tolist()) for name, rows in facet.groups.items()])
