"""Giving each phrase its own boxes: one each by assignment, and then a plural's other members."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from lihe.boxes import Box, overlaps
from lihe.grounding.phrases import NOUN, SUBJECT
from lihe.grounding.ranking import SAME_THING, Array, Ranking
from lihe.logistic import Features, Weights

TAKEN = 0.75  # IoU above which two phrases would have the same box
CONTENDERS = 6  # boxes that each phrase brings to the assignment
MAX_MEMBERS = 300
UNTRAINED_MEMBERS = {"bias": 1.0, "behind the first": 1.5, "overlap": -6.0, "inside": -2.0, "holds": -2.0}
Mask = NDArray[np.bool_]


@dataclass
class Choice:
    """The anchors that one phrase takes."""

    ranking: Ranking
    allowed: Mask  # not excluded, and not another phrase's
    chosen: list[int] = field(default_factory=list)
    margins: list[float] = field(default_factory=list)  # logits that each further member was rightly taken or left

    @property
    def boxes(self) -> list[Box]:
        return self.ranking.boxes[self.chosen].tolist()

    def keep_off(self, boxes: Sequence[Box], overlap: float) -> None:
        self.allowed &= (overlaps(self.ranking.boxes.tolist(), boxes) < overlap).all(1)


def assign(rankings: Sequence[Ranking], members: Weights, excluded: Sequence[Box] = ()) -> list[Choice]:
    """No two phrases get the same box, and none gets one that is on an `excluded` thing."""
    choices = [Choice(ranking, np.ones(len(ranking.logits), dtype=bool)) for ranking in rankings]
    for choice in choices:
        choice.keep_off(excluded, SAME_THING)
    _first_members(choices)
    for choice in choices:
        choice.keep_off([box for other in choices if other is not choice for box in other.boxes], TAKEN)
        if choice.chosen and choice.ranking.part.count != 1:
            add_members(choice, members)
    return choices


def _first_members(choices: list[Choice]) -> None:
    things: list[Box] = []
    bids: dict[tuple[int, int], tuple[float, int]] = {}  # (phrase, thing) -> its log-chance and anchor
    for row, choice in enumerate(choices):
        ranking = choice.ranking
        chances = np.log(ranking.shares().clip(1e-9)) + (ranking.logits - ranking.logits[:1]) / 4
        for anchor in np.flatnonzero(choice.allowed)[: CONTENDERS + len(choices)]:
            box = ranking.boxes[anchor].tolist()
            same = np.flatnonzero(overlaps([box], things)[0] >= TAKEN)
            things += [] if len(same) else [box]
            bids.setdefault((row, int(same[0]) if len(same) else len(things) - 1), (chances[anchor], int(anchor)))
    gains = np.full((len(choices), len(things)), -1e6)
    for place, (chance, _) in bids.items():
        gains[place] = chance
    for place in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
        if place in bids:
            choices[place[0]].chosen.append(bids[place][1])


def add_members(choice: Choice, members: Weights) -> None:
    """Take the likeliest further member until the count is met or, with no count, until none is likely."""
    count = choice.ranking.part.count
    while len(choice.chosen) < (count or MAX_MEMBERS):
        features = member_features(choice.ranking, choice.chosen)
        logits = sum(members.get(name, 0.0) * values for name, values in features.items())
        logits = np.where(choice.allowed & (features["overlap"] < TAKEN), logits, -np.inf)
        best = int(logits.argmax())
        if logits[best] == -np.inf:
            return
        choice.margins.append(float(logits[best] if count else abs(logits[best])))
        if not count and logits[best] < 0:
            return
        choice.chosen.append(best)


def member_features(ranking: Ranking, chosen: list[int]) -> dict[str, Array]:
    """Describes each anchor as one more thing like those chosen."""
    first, ones = chosen[0], np.ones(len(ranking.logits))
    same_class = np.array([label is not None and label == ranking.labels[first] for label in ranking.labels])
    looks = ranking.looks - ranking.looks[chosen].mean(0)
    size = np.log(ranking.areas / ranking.areas[chosen].mean()) / 2
    undetected = ones * (ranking.confidence == 0)
    return {
        "bias": ones,
        "second": ones * (len(chosen) == 1),
        "behind the first": (ranking.logits - ranking.logits[first]).clip(-15, 0) / 3,
        "behind the last": (ranking.logits - ranking.logits[chosen].min()).clip(-15, 0) / 3,
        "same class": ones * same_class,
        "same class, confidence": same_class * ranking.confidence,
        "same class, sure": same_class * ranking.confidence**12,
        "undetected": undetected,
        "undetected, as the first": undetected * undetected[first],
        "noun": expit(ranking.looks[:, NOUN] + 2),
        "noun against theirs": looks[:, NOUN].clip(-6, 1) / 2,
        "subject against noun": (looks[:, SUBJECT] - looks[:, NOUN]).clip(-3, 3),
        "overlap": ranking.overlap[:, chosen].max(1),
        "inside": ranking.inside[:, chosen].max(1) ** 4,
        "holds": ranking.inside[chosen].max(0) ** 4,
        "smaller": size.clip(max=0),
        "larger": size.clip(min=0),
    }


def member_cases(ranking: Ranking, truth: Sequence[Box]) -> Iterator[tuple[Features, bool]]:
    """Walk through a plural's true members, and say at each step which anchors would have been right to add."""
    overlap = overlaps(ranking.boxes.tolist(), truth)
    nearest = overlap.argmax(1)
    chosen: list[int] = []
    while True:
        right = (overlap.max(1) >= SAME_THING) & ~np.isin(nearest, nearest[chosen])
        if chosen and (len(chosen) < 5 or not right.any()):
            features = member_features(ranking, chosen)
            for anchor in np.flatnonzero(features["overlap"] < TAKEN)[:CONTENDERS]:
                yield {name: float(values[anchor]) for name, values in features.items()}, bool(right[anchor])
        if not right.any():
            return
        chosen.append(int(right.argmax()))
