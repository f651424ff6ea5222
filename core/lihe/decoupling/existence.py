"""Is a phrase's thing in the photo at all?

No feature is of the text alone, so the decision cannot learn which sentences people tend to make up.
"""

import numpy as np
from scipy.special import expit

from lihe.grounding.phrases import NOUN, SUBJECT, WHOLE
from lihe.grounding.ranking import AKIN, Ranking
from lihe.language.reading import Reading
from lihe.logistic import Features

UNTRAINED_GLANCE = {"bias": 3.0, "best subject": 2.0, "detected": 1.0}
UNTRAINED_EXISTS = {"bias": 1.2, "vlm": 1.0, "best subject": 0.8}


def question(reading: Reading) -> str:
    return f"Is there {'an' if reading.text.startswith(tuple('aeiou')) else 'a'} {reading.text} in this image?"


def glance_features(ranking: Ranking) -> Features:
    """What the detectors alone say."""
    reading, top, best = ranking.part.reading, ranking.looks[0], ranking.looks.max(0)
    detected = float((expit(20 * (ranking.match - AKIN)) * ranking.confidence).max())
    features = {
        "bias": 1.0,
        "best noun": best[NOUN] / 3,
        "best subject": best[SUBJECT] / 3,
        "best whole": best[WHOLE] / 3,
        "top subject": top[SUBJECT] / 3,
        "top whole": top[WHOLE] / 3,
        "detected": detected,
        "missed by the detector": expit(20 * (ranking.familiar - 0.85)) * (1 - detected),
    }
    if reading.subject.colours:
        features["colour"] = np.sqrt(ranking.colours[0, 0]) - 0.4
    if reading.landmarks:
        features["landmark"] = (ranking.landmarks[:, 0].min() + 3) / 3
        if reading.landmarks[0].colours:
            features["landmark's colour"] = np.sqrt(ranking.colours[0, 1]) - 0.4
    return features


def existence_features(ranking: Ranking, said: float) -> Features:
    """With the VLM's logit of "yes"."""
    return {**glance_features(ranking), "vlm": said}
