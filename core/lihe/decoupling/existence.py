"""Is a phrase's thing in the photo at all?"""

import numpy as np
from scipy.special import expit

from lihe.grounding.phrases import NOUN, SUBJECT, WHOLE
from lihe.grounding.ranking import AKIN, Ranking
from lihe.language.reading import Reading
from lihe.language.words import PEOPLE
from lihe.logistic import Features

A_CLASS = 0.85  # the cosine from which a noun is the name of one of the detector's classes
UNTRAINED_GLANCE = {"bias": 3.0, "best subject": 2.0, "detected": 1.0}
UNTRAINED_EXISTS = {"bias": 1.2, "vlm": 1.0, "best subject": 0.8}


def question(reading: Reading, *, short: bool) -> str:
    """A probe does as well without the last words."""
    article = "an" if reading.text.startswith(tuple("aeiou")) else "a"
    return f"Is there {article} {reading.text}{'' if short else ' in this image'}?"


def glance_features(ranking: Ranking) -> Features:
    """What the detectors alone say.

    How sure the grounder is stays out: it has trained on the true sentences, so it is surer of those than of new ones.
    """
    reading, top, best = ranking.part.reading, ranking.looks[0], ranking.looks.max(0)
    of_its_class = expit(20 * (ranking.match - AKIN)) * ranking.confidence
    detected, familiar = float(of_its_class.max()), expit(20 * (ranking.familiar - A_CLASS))
    noun, seen = reading.subject.noun, best[NOUN] / 3 + 1
    features = {
        "bias": 1.0,
        "best noun": best[NOUN] / 3,
        "best subject": best[SUBJECT] / 3,
        "best whole": best[WHOLE] / 3,
        "top subject": top[SUBJECT] / 3,
        "top whole": top[WHOLE] / 3,
        "detected": detected,
        "detected, noun": detected * seen,
        "detected, how many": np.log1p((of_its_class**4).sum()),
        "noun is sure": expit(best[NOUN] + 1.5),
        "noun is faint": min(best[NOUN] + 4, 0) / 3,
        "top confidence": ranking.confidence[0],
        "top size": np.log(ranking.areas[0]) / 4,
        "a class": familiar,
        "missed by the detector": familiar * (1 - detected),
        "names nothing": float(noun == "thing"),
    }
    if reading.subject.text == noun and not reading.landmarks:
        features |= {"bare": 1.0, "bare, detected": detected, "bare, noun": seen}
    if noun in PEOPLE:
        features |= {"person": 1.0, "person, noun": seen}
    if reading.subject.colours:
        features |= {"has a colour": 1.0, "colour": np.sqrt(ranking.colours[0, 0]) - 0.4}
    if reading.landmarks:
        features["has a landmark"] = 1.0
        features["landmark"] = (ranking.landmarks[:, 0].min() + 3) / 3
        features["landmark detected"] = ranking.landmarks[:, 1].max()
        if reading.landmarks[0].colours:
            features["landmark's colour"] = np.sqrt(ranking.colours[0, 1]) - 0.4
    return features


def by_looks_alone(ranking: Ranking) -> float:
    """For a taught thing that the detector has no class for: it is there if OWL-ViT gives it a tenth."""
    return 2 * (float(ranking.looks[0, SUBJECT]) - np.log(0.1))


def existence_features(ranking: Ranking, said: float) -> Features:
    """With the VLM's logit of "yes"."""
    features = glance_features(ranking)
    kinds = (name for name in ("has a colour", "has a landmark") if name in features)
    return {**features, "vlm": said, **{f"vlm, {name}": said for name in kinds}}
