"""95% intervals. One photo's rows are correlated, so photos are resampled, not rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
MIN_PHOTOS = 5  # with fewer, a resampled interval is far too narrow
MAX_UNITS = 1000  # more photos than this are resampled in random groups, which has the same variance
TAIL = 0.025

Indices = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Estimate:
    """A share from 0 to 100. The interval is None where there are too few photos for one."""

    value: float
    low: float | None
    high: float | None

    @property
    def span(self) -> str:
        return "too few photos" if self.low is None else f"{self.low:.1f} to {self.high:.1f}"

    def __str__(self) -> str:
        return f"{self.value:.1f} ({self.span})"


@dataclass(frozen=True)
class Comparison:
    before: float  # from 0 to 100
    after: float
    fixed: list[int]  # positions of the rows that were wrong and are right
    broken: list[int]
    difference: Estimate
    p_value: float  # how often swapping the two systems on random photos gives a difference as large

    @property
    def verdict(self) -> Literal["better", "worse", "noise"]:
        if self.p_value >= 2 * TAIL:
            return "noise"
        return "better" if self.after > self.before else "worse"

    def __str__(self) -> str:
        reading = "within noise" if self.verdict == "noise" else f"{self.verdict}, beyond noise"
        return (
            f"{self.before:.1f} to {self.after:.1f}: {len(self.fixed):,} fixed, {len(self.broken):,} broken, "
            f"{self.difference.value:+.1f} points ({self.difference.span}). That is {reading} (p = {self.p_value:.2g})."
        )


class Resampler:
    """Draws the photos once, for any number of figures on the same rows. The same rows give the same figures."""

    def __init__(self, photos: Sequence[Hashable]) -> None:
        codes: dict[Hashable, int] = {}
        self._photo = np.array([codes.setdefault(photo, len(codes)) for photo in photos], dtype=np.intp)
        random = np.random.default_rng(0)
        self._units = max(min(len(codes), MAX_UNITS), 1)
        self._unit = (random.permutation(len(codes)) % self._units)[self._photo]
        draws = random.multinomial(self._units, np.full(self._units, 1 / self._units), RESAMPLES)
        self._draws = draws.astype(np.float32)

    def share(self, successes: NDArray[np.bool_], rows: Indices) -> Estimate:
        """The share of successes, given one verdict for each of these rows, of which there is at least one."""
        estimate = self.mean(successes, rows)
        if estimate.low is None or 0 < estimate.value < 100:
            return estimate
        # Every resample of a perfect score is perfect. Use the exact bound, with each photo as one trial.
        bound = 100 * TAIL ** (1 / len(np.unique(self._photo[rows])))
        return Estimate(100.0, bound, 100.0) if estimate.value else Estimate(0.0, 0.0, 100 - bound)

    def compare(self, before: NDArray[np.bool_], after: NDArray[np.bool_]) -> Comparison:
        change, rows = after.astype(np.int8) - before, np.arange(len(before))
        by_unit = np.bincount(self._unit, change)
        by_unit = by_unit[by_unit != 0]
        swapped = np.random.default_rng(0).choice([-1.0, 1.0], (5 * RESAMPLES, len(by_unit))) @ by_unit
        return Comparison(
            before=100 * float(before.mean()),
            after=100 * float(after.mean()),
            fixed=rows[change > 0].tolist(),
            broken=rows[change < 0].tolist(),
            difference=self.mean(change, rows),
            p_value=float((1 + (abs(swapped) >= abs(by_unit.sum())).sum()) / (1 + len(swapped))),
        )

    def mean(self, values: NDArray[np.bool_] | NDArray[np.int8], rows: Indices) -> Estimate:
        units, mean = self._unit[rows], 100 * float(values.mean())
        counts = np.bincount(units, minlength=self._units).astype(np.float32)
        if np.count_nonzero(counts) < MIN_PHOTOS:
            return Estimate(mean, None, None)
        totals = self._draws @ np.bincount(units, values, self._units).astype(np.float32)
        sizes = self._draws @ counts
        low, high = np.quantile(100 * totals[sizes > 0] / sizes[sizes > 0], [TAIL, 1 - TAIL])
        return Estimate(mean, float(low), float(high))


def interval(photos: Sequence[Hashable], right: ArrayLike) -> Estimate:
    """The share of rows that are right, given each row's photo."""
    return Resampler(photos).share(_flags(photos, right), np.arange(len(photos)))


def compare(photos: Sequence[Hashable], before: ArrayLike, after: ArrayLike) -> Comparison:
    """Two systems on the same rows, given each row's photo and whether each system had it right."""
    return Resampler(photos).compare(_flags(photos, before), _flags(photos, after))


def _flags(photos: Sequence[Hashable], right: ArrayLike) -> NDArray[np.bool_]:
    flags = np.asarray(right, dtype=np.bool_)
    if flags.shape != (len(photos),) or not len(flags):
        raise ValueError("There must be at least one row, and one verdict for each.")
    return flags
