"""Scores, causes and comparisons from Python, for rows and answers that are already in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from lihe.analysis.cases import Case, Cause
from lihe.analysis.figures import METRICS
from lihe.analysis.intervals import Comparison, Estimate, compare, interval
from lihe.analysis.overview import Analysis
from lihe.analysis.study import Study
from lihe.analysis.summary import summary_text
from lihe.answers import Answer
from lihe.errors import LiheError
from lihe.metrics import PAPER, Rules, successes, summarise
from lihe.rows import Row


class Evaluation:
    """Pairs of a true row and what a system said of it. Print it for the table that `lihe evaluate` shows.

    A true row without `boxes` is left out. An Answer tells more causes apart than a Row.
    """

    def __init__(self, pairs: Iterable[tuple[Row, Answer | Row | None]], rules: Rules = PAPER) -> None:
        self.cases = [Case.of(truth, said) for truth, said in pairs if truth.boxes is not None]
        if not self.cases:
            raise LiheError('No true row has "boxes", so there is nothing to score.')
        self.analysis = Analysis(Study(self.cases, "the truth", "the answers", rules=rules))
        self.diagnoses = self.analysis.diagnoses

    @property
    def scores(self) -> dict[str, float | None]:
        """`pr`, `n_acc`, `t_acc` and `acc`, from 0 to 100."""
        return summarise(diagnosis.outcome for diagnosis in self.diagnoses)

    @property
    def intervals(self) -> dict[str, Estimate]:
        """The scores that are defined, each with its 95% interval by photo."""
        return self._estimates(range(len(self.cases)))

    def by(self, key: str) -> dict[Any, dict[str, Estimate]]:
        """`intervals` for each value of one of the true rows' keys, such as "kind"."""
        groups = defaultdict(list)
        for index, case in enumerate(self.cases):
            groups[case.truth.as_dict().get(key)].append(index)
        return {value: self._estimates(rows) for value, rows in groups.items()}

    @property
    def causes(self) -> dict[Cause, int]:
        """How many misses each cause has, largest first. They add up to the misses."""
        return dict(Counter(diagnosis.cause for diagnosis in self.diagnoses if diagnosis.cause).most_common())

    @property
    def gains(self) -> dict[str, float]:
        """The points of Pr that mending each stage would win."""
        mended = Counter(stage for diagnosis in self.diagnoses for stage in diagnosis.mended_by)
        return {stage: 100 * mended[stage] / len(self.cases) for stage in self.analysis.stages}

    def misses(self, cause: Cause) -> list[Case]:
        return [case for case, diagnosis in zip(self.cases, self.diagnoses, strict=True) if diagnosis.cause == cause]

    def against(self, earlier: Evaluation, metric: str = "pr") -> Comparison:
        """What was fixed and broken since an earlier system's answers to the same rows, in the same order."""
        if [case.truth for case in self.cases] != [case.truth for case in earlier.cases]:
            raise LiheError("The two evaluations must be of the same true rows, in the same order.")
        before, after = (each._results(metric, range(len(self.cases))) for each in (earlier, self))
        if not after:
            raise LiheError(f'No row counts towards "{metric}". The metrics are {", ".join(METRICS)}.')
        rows = list(after)
        found = compare([self.cases[row].photo for row in rows], list(before.values()), list(after.values()))
        return replace(found, fixed=[rows[at] for at in found.fixed], broken=[rows[at] for at in found.broken])

    def __str__(self) -> str:
        return summary_text(self.analysis.overview())

    def _results(self, metric: str, rows: Iterable[int]) -> dict[int, bool]:
        results = ((row, successes(self.diagnoses[row].outcome)) for row in rows)
        return {row: result[metric] for row, result in results if metric in result}

    def _estimates(self, rows: range | list[int]) -> dict[str, Estimate]:
        results = {metric: self._results(metric, rows) for metric in METRICS}
        return {
            metric: interval([self.cases[row].photo for row in right], list(right.values()))
            for metric, right in results.items()
            if right
        }
