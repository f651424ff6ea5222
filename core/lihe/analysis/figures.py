"""The figures on one part of the cases. The viewer links each to its cases, by the names of facets and groups."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lihe.analysis.facets import Facet
from lihe.analysis.intervals import Estimate, Indices, Resampler

METRICS = {"pr": "Pr", "n_acc": "N-acc", "t_acc": "T-acc", "acc": "Acc@0.5"}
MEANINGS = {
    "Pr": "Wholly right answers",
    "N-acc": "No box where nothing matches",
    "T-acc": "Some box where something does",
    "Acc@0.5": "The right box for a single target",
}


@dataclass(frozen=True)
class Score:
    metric: str
    rows: int
    misses: int
    estimate: Estimate | None
    floor: float | None  # what always answering "nothing" scores


@dataclass(frozen=True)
class Share:
    """A group's rows, and their share of the part's: points of Pr."""

    name: str
    rows: int
    estimate: Estimate


@dataclass(frozen=True)
class Change:
    before: float
    fixed: int
    broken: int
    difference: Estimate


@dataclass(frozen=True)
class Slice:
    name: str
    scores: list[Score]
    causes: dict[str, int]
    change: Change | None


@dataclass(frozen=True)
class Bin:
    name: str
    rows: int
    confidence: float
    pr: Estimate


@dataclass(frozen=True)
class Verdict:
    change: Change
    verdict: Literal["better", "worse", "noise"]
    p_value: float
    cells: dict[str, int]
    sentence: str


@dataclass(frozen=True)
class Part:
    name: str
    cautions: list[str]
    rows: int
    photos: int
    scores: list[Score]
    causes: list[Share]
    gains: list[Share]
    slices: dict[str, list[Slice]]
    counts: dict[str, dict[str, int]]  # by true count, then by predicted count
    calibration: list[Bin]
    calibration_error: float | None  # the mean gap between confidence and Pr, in points
    comparison: Verdict | None
    suspects: dict[str, int]


class Tally:
    """Counts and estimates over the groups of some facets, within one part."""

    def __init__(self, facets: dict[str, Facet], part: str, photos: list[str]) -> None:
        self.facets, self.part, self.total = facets, part, len(photos)
        self._flags: dict[tuple[str, tuple[str, ...]], NDArray[np.bool_]] = {}
        self.rows = facets["part"].groups[part]
        self.inside = self.flags("part", part)
        self.right = self.flags("pr", "right")
        # The resampler sees only this part's photos, so its rows are numbered within the part.
        self.photos = [photos[row] for row in self.rows]
        self.resampler = Resampler(self.photos)
        self.place = np.cumsum(self.inside) - 1

    def flags(self, facet: str, *names: str) -> NDArray[np.bool_]:
        if (facet, names) not in self._flags:
            flags = self._flags[facet, names] = np.zeros(self.total, dtype=np.bool_)
            for name in names:
                flags[self.facets[facet].groups.get(name, [])] = True
        return self._flags[facet, names]

    def groups(self, facet: str) -> dict[str, Indices]:
        groups = {name: rows[self.inside[rows]] for name, rows in self.facets[facet].groups.items()}
        return {name: rows for name, rows in groups.items() if len(rows)}

    def sizes(self, facet: str) -> dict[str, int]:
        return {name: len(rows) for name, rows in self.groups(facet).items()}

    def share(self, successes: NDArray[np.bool_], rows: Indices) -> Estimate:
        return self.resampler.share(successes[rows], self.place[rows])

    def score(self, metric: str, among: Indices) -> Score:
        rows = among[self.flags(metric, "right", "wrong")[among]]
        if not len(rows):
            return Score(metric, 0, 0, None, None)
        right = self.flags(metric, "right")
        floor = 100 * float(self.flags("targets", "none")[rows].mean())
        return Score(metric, len(rows), int((~right[rows]).sum()), self.share(right, rows), floor)

    def shares(self, facet: str, names: list[str]) -> list[Share]:
        flags = {name: self.flags(facet, name) for name in names}
        return [Share(name, int(each[self.rows].sum()), self.share(each, self.rows)) for name, each in flags.items()]

    def slices(self, facet: str) -> list[Slice]:
        causes = {cause: self.flags("cause", cause) for cause in self.groups("cause")}
        return [
            Slice(
                name,
                [self.score(metric, rows) for metric in METRICS],
                {cause: count for cause, flags in causes.items() if (count := int(flags[rows].sum()))},
                self.change(rows) if "change" in self.facets else None,
            )
            for name, rows in self.groups(facet).items()
        ]

    def counts(self) -> dict[str, dict[str, int]]:
        predicted = {name: self.flags("predicted_count", name) for name in self.groups("predicted_count")}
        return {
            true: {name: int(flags[rows].sum()) for name, flags in predicted.items()}
            for true, rows in self.groups("true_count").items()
        }

    def calibration(self, confidences: NDArray[np.float64]) -> list[Bin]:
        return [
            Bin(name, len(rows), 100 * float(confidences[rows].mean()), self.share(self.right, rows))
            for name, rows in self.groups("confidence").items()
        ]

    def change(self, rows: Indices) -> Change:
        before = self.flags("rival", "right")[rows]
        change = self.right[rows].astype(np.int8) - before
        difference = self.resampler.mean(change, self.place[rows])
        return Change(100 * float(before.mean()), int((change > 0).sum()), int((change < 0).sum()), difference)

    def verdict(self) -> Verdict:
        found = self.resampler.compare(self.flags("rival", "right")[self.rows], self.right[self.rows])
        return Verdict(self.change(self.rows), found.verdict, found.p_value, self.sizes("change"), str(found))

    def figures(
        self, sliced: list[str], stages: list[str], confidences: NDArray[np.float64], cautions: list[str]
    ) -> Part:
        bins = self.calibration(confidences)
        gaps = [abs(each.confidence - each.pr.value) for each in bins]
        return Part(
            name=self.part,
            cautions=cautions,
            rows=len(self.rows),
            photos=len(set(self.photos)),
            scores=[self.score(metric, self.rows) for metric in METRICS],
            causes=sorted(self.shares("cause", list(self.groups("cause"))), key=lambda share: -share.rows),
            gains=self.shares("mended", stages),
            slices={facet: groups for facet in sliced if (groups := self.slices(facet))},
            counts=self.counts(),
            calibration=bins,
            calibration_error=float(np.average(gaps, weights=[each.rows for each in bins])) if bins else None,
            comparison=self.verdict() if "change" in self.facets else None,
            suspects=self.sizes("suspect"),
        )
