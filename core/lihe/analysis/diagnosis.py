"""Judge cases, and find the cause of each miss."""

from collections.abc import Sequence
from dataclasses import dataclass

from lihe.analysis.cases import Case, Cause
from lihe.analysis.causes import Miss, find_cause, things_by_photo
from lihe.analysis.stages import STAGES, mending_stages
from lihe.metrics import PAPER, Outcome, Rules, judge
from lihe.progress import Progress, quiet


@dataclass(frozen=True, slots=True)
class Diagnosis:
    outcome: Outcome
    cause: Cause | None = None  # None when the answer is right
    mended_by: frozenset[str] = frozenset()  # keys of STAGES


def diagnose(cases: Sequence[Case], rules: Rules = PAPER, progress: Progress = quiet) -> list[Diagnosis]:
    things = things_by_photo(cases)
    diagnoses = []
    for index, case in enumerate(cases):
        if index % 1000 == 0:
            progress("Finding causes", index, len(cases))
        outcome = judge(case.true_boxes, case.prediction, rules)
        if outcome.right:
            diagnoses.append(Diagnosis(outcome))
        else:
            miss = Miss(case, case.answer(), rules)
            diagnoses.append(Diagnosis(outcome, find_cause(miss, things[case.photo]), mending_stages(miss)))
    progress("Finding causes", len(cases), len(cases))
    return diagnoses


def measurable_stages(cases: Sequence[Case]) -> list[str]:
    traced = any(case.trace for case in cases)
    regrounded = any(case.regrounded is not None for case in cases)
    stages = [key for key, stage in STAGES.items() if traced or not stage.needs_trace]
    return [key for key in stages if regrounded or key != "phrases"]
