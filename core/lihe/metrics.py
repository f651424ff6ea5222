"""The GREC and REC metrics. docs/metrics.md defines them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lihe.boxes import Box, overlaps
from lihe.rows import Row

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class Rules:
    """The LIHE paper's rules by default."""

    generalised: bool = False
    min_score: float | None = None


PAPER = Rules()
OFFICIAL = Rules(generalised=True, min_score=0.7)


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one prediction fared."""

    true_count: int
    predicted_count: int | None  # None when there is no answer: the row failed, or nothing could be placed
    f1: float
    top_hit: bool  # the best-scoring box is on the only target

    @property
    def right(self) -> bool:
        return self.f1 == 1


def match(truth: Sequence[Box], predicted: Sequence[Box], *, generalised: bool = False) -> list[tuple[int, int]]:
    """Pairs of (true, predicted) indices, taken one to one from the highest overlap down."""
    if not truth or not predicted:
        return []
    overlap = overlaps(truth, predicted, generalised=generalised)
    pairs = []
    while overlap.max() >= MIN_OVERLAP:
        true, guess = divmod(int(overlap.argmax()), len(predicted))
        pairs.append((true, guess))
        overlap[true, :] = overlap[:, guess] = -np.inf
    return pairs


def judge(truth: Sequence[Box], prediction: Row | None, rules: Rules = PAPER) -> Outcome:
    """Score one prediction. One that is missing, failed or has no `boxes` is a miss."""
    if prediction is None or prediction.boxes is None or prediction.error:
        return Outcome(len(truth), None, 0.0, False)
    scored = list(zip(prediction.boxes, prediction.scores or [1.0] * len(prediction.boxes), strict=True))
    boxes = [box for box, score in scored if rules.min_score is None or score >= rules.min_score]
    matched = len(match(truth, boxes, generalised=rules.generalised))
    f1 = 2 * matched / (len(truth) + len(boxes)) if truth or boxes else 1.0
    top_hit = False
    if len(truth) == 1 and scored:
        best = max(scored, key=lambda pair: pair[1])[0]
        overlap = float(overlaps(truth, [best], generalised=rules.generalised)[0, 0])
        # The paper's REC is strictly above the threshold; MDETR's, on generalised IoU, includes it.
        top_hit = overlap >= MIN_OVERLAP if rules.generalised else overlap > MIN_OVERLAP
    return Outcome(len(truth), len(boxes), f1, top_hit)


def successes(outcome: Outcome) -> dict[str, bool]:
    """For each metric that counts this outcome, whether it is a success."""
    counted = {"pr": outcome.right}
    if outcome.true_count == 0:
        counted["n_acc"] = outcome.predicted_count == 0
    else:
        counted["t_acc"] = bool(outcome.predicted_count)
    if outcome.true_count == 1:
        counted["acc"] = outcome.top_hit
    return counted


def summarise(outcomes: Iterable[Outcome]) -> dict[str, float | None]:
    """`pr`, `n_acc`, `t_acc` and `acc` from 0 to 100, or None where no row counts."""
    tallies: dict[str, list[bool]] = {"pr": [], "n_acc": [], "t_acc": [], "acc": []}
    for outcome in outcomes:
        for metric, success in successes(outcome).items():
            tallies[metric].append(success)
    return {metric: 100 * sum(tally) / len(tally) if tally else None for metric, tally in tallies.items()}
