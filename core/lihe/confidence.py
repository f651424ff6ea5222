"""How likely it is that a whole answer is right."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_expit

from lihe.decoupling.decoupler import Sighting
from lihe.grounding.assignment import Choice
from lihe.grounding.phrases import SUBJECT
from lihe.grounding.ranking import SAME_THING
from lihe.logistic import Features

UNTRAINED_CONFIDENCE = {"nothing: absence": 1.0, "bias": 1.2, "existence": 1.5, "choice": 1.5, "members": 1.0}


def confidence_features(choices: Sequence[Choice], sightings: Sequence[Sighting]) -> Features:
    seen = np.array([sighting.logit for sighting in sightings])
    placed = [(choice, anchor) for choice in choices for anchor in choice.chosen]
    if not placed:
        return {"nothing: bias": 1.0, "nothing: absence": -float(seen.mean().clip(-6, 6)) if len(seen) else 1.0}
    shares = []
    for choice in choices:
        ranking = choice.ranking
        for anchor in choice.chosen[:8]:
            others = [other for other in choice.chosen if ranking.overlap[anchor, other] < SAME_THING]
            shares.append(ranking.shares(without=others)[anchor])
    surest = np.clip(min(shares), 0.02, 0.995)
    return {
        "bias": 1.0,
        "existence": log_expit(seen).sum() if len(seen) else 0.0,
        "choice": np.log(np.clip(shares, 0.05, 1)).sum(),
        "closest call": np.log(surest / (1 - surest)) / 2,
        "members": log_expit([margin for choice in choices for margin in choice.margins]).sum().clip(-5),
        "targets": np.log(len(placed)),
        "no count": float(any(choice.ranking.part.count is None for choice in choices)),
        "detector": min(choice.ranking.confidence[anchor] for choice, anchor in placed) ** 4,
        "looks": (min(choice.ranking.looks[anchor, SUBJECT] for choice, anchor in placed) + 2) / 3,
        "size": np.log(min(choice.ranking.areas[anchor] for choice, anchor in placed)) / 4 + 0.7,
    }
