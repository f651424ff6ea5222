"""Judge cases, and add up their causes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lihe.analysis.cases import Case, Cause
from lihe.analysis.causes import CAUSES, Miss, find_cause, things_by_photo
from lihe.analysis.stages import STAGES, mending_stages
from lihe.answers import Answer
from lihe.metrics import PAPER, Outcome, Rules, judge, summarise
from lihe.progress import Progress, quiet
from lihe.rows import Row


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


@dataclass(frozen=True)
class Breakdown:
    scores: dict[str, float | None]
    causes: dict[Cause, int]  # largest first; they add up to the misses
    gains: dict[str, float]  # the points of Pr that mending each stage would win
    diagnoses: list[Diagnosis]  # one for each pair, in order

    def __str__(self) -> str:
        rows = len(self.diagnoses)
        scores = ", ".join(f"{name} {score:.1f}" for name, score in self.scores.items() if score is not None)
        causes = [f"  {CAUSES[key][0]:<22}{count:>7,}{100 * count / rows:>7.1f}" for key, count in self.causes.items()]
        gains = [f"  {STAGES[key].title:<29}{gain:>+7.1f}" for key, gain in self.gains.items()]
        return "\n".join([f"{rows:,} rows: {scores}", "Misses, and points of Pr", *causes, "Won by mending", *gains])


def breakdown(pairs: Iterable[tuple[Row, Answer | Row | None]], rules: Rules = PAPER) -> Breakdown:
    """Scores, causes and gains for pairs of a true row and what was said about it. Print it for a table."""
    cases = [Case.of(truth, said) for truth, said in pairs if truth.boxes is not None]
    diagnoses = diagnose(cases, rules)
    mended = Counter(stage for diagnosis in diagnoses for stage in diagnosis.mended_by)
    return Breakdown(
        scores=summarise(diagnosis.outcome for diagnosis in diagnoses),
        causes=dict(Counter(diagnosis.cause for diagnosis in diagnoses if diagnosis.cause).most_common()),
        gains={stage: 100 * mended[stage] / len(cases) for stage in measurable_stages(cases) if cases},
        diagnoses=diagnoses,
    )
