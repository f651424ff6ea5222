"""From a phrase's choice of anchors to what an answer shows."""

import numpy as np

from lihe.answers import Candidate, Module, Phrase, Point, Target
from lihe.boxes import Box
from lihe.grounding.assignment import Choice
from lihe.grounding.ranking import SAME_THING, Ranking

RUNNERS_UP = 3
OTHER_CANDIDATES = 16
SHOWN_TWICE = 0.65  # IoU above which a runner-up would look like a box that is already on show
MODULES = ("subject", "location", "context")


def present(choice: Choice, size: tuple[int, int]) -> Phrase:
    ranking, part = choice.ranking, choice.ranking.part
    shares = ranking.shares()
    targets = []
    for anchor in choice.chosen:
        others = [other for other in choice.chosen if ranking.overlap[anchor, other] < SAME_THING]
        own = ranking.shares(without=others)
        runners_up = [candidate(ranking, each, own[each], size) for each in _runners_up(choice)]
        box = in_pixels(ranking, anchor, size)
        targets.append(Target(phrase=part.reading.shown, box=box, score=_short(own[anchor]), runners_up=runners_up))
    listed = sorted({*choice.chosen, *range(min(len(shares), len(choice.chosen) + OTHER_CANDIDATES))})
    return Phrase(
        text=part.reading.shown,
        subject=part.reading.subject.text,
        count=part.count,
        excluded=[excluded.reading.shown for excluded in part.excluded],
        targets=targets,
        candidates=[candidate(ranking, anchor, shares[anchor], size) for anchor in listed],
        point=_point(ranking, 0),
        modules=_modules(ranking),
    )


def candidate(ranking: Ranking, anchor: int, score: float, size: tuple[int, int]) -> Candidate:
    euclidean, hyperbolic = map(_short, ranking.branches[anchor])
    return Candidate(
        box=in_pixels(ranking, anchor, size),
        score=_short(score),
        euclidean=euclidean,
        hyperbolic=hyperbolic,
        label=ranking.labels[anchor],
        point=_point(ranking, 1 + anchor),
    )


def in_pixels(ranking: Ranking, anchor: int, size: tuple[int, int]) -> Box:
    """To a tenth of a pixel, rounded outwards so that even the smallest box keeps an area."""
    tenths = 10 * ranking.boxes[anchor] * (size * 2)
    x1, y1, x2, y2 = (np.concatenate([np.floor(tenths[:2]), np.ceil(tenths[2:])]) / 10).tolist()
    return x1, y1, x2, y2


def _runners_up(choice: Choice) -> list[int]:
    shown = list(choice.chosen)
    for anchor in range(len(choice.allowed)):
        if choice.ranking.overlap[anchor, shown].max() < SHOWN_TWICE:
            shown.append(anchor)
            if len(shown) == len(choice.chosen) + RUNNERS_UP:
                break
    return shown[len(choice.chosen) :]


def _point(ranking: Ranking, row: int) -> Point | None:
    return None if ranking.points is None else (_short(ranking.points[row, 0]), _short(ranking.points[row, 1]))


def _modules(ranking: Ranking) -> list[Module]:
    if ranking.attention is None or ranking.weights is None:
        return []
    words = [word.shown for word in ranking.part.reading.words]
    return [
        Module(name=name, weight=_short(weight), words=list(zip(words, map(_short, attention), strict=False)))
        for name, weight, attention in zip(MODULES, ranking.weights, ranking.attention, strict=True)
    ]


def _short(value: float) -> float:
    return round(float(value), 4)
