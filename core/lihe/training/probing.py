"""Fitting the probe that reads the VLM, and the two decisions that rest on it.

A probe will learn which sentences people tend to make up, if it can. So give it each kind of sentence both ways.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from lihe.checkpoints.cards import Encoder, Probe
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.decoupling.existence import existence_features, glance_features, question
from lihe.finder import Finder
from lihe.logistic import refit
from lihe.progress import Progress, quiet
from lihe.training.lessons import Unit

DEPTH = 20  # of SmolVLM-500M's 32 layers; deeper is no better, and slower
PENALTY = 100.0
# A phrase that is wrongly dismissed costs a drawn box, and false sentences are commoner in training than in use.
FALSE_WEIGHT = 0.7


def with_probe(
    finder: Finder, units: Sequence[Unit], weights: Mapping[str, float], progress: Progress = quiet
) -> Checkpoint:
    """`weights` is by each lesson's kind."""
    states, rankings, facts = [], [], []
    for done, unit in enumerate(units, start=1):
        scene = finder.models.scene(unit.photo())
        split = [(each, finder.guided.split(scene, each.expression)[0]) for each in unit.lessons]
        # Of several phrases, a verdict of "nothing" does not say which is missing.
        asked = [(lesson, part) for lesson, parts in split for part in parts if lesson.present or len(parts) == 1]
        states += [scene.ask([question(part.reading, short=True) for _, part in asked], DEPTH).numpy()]
        rankings += finder.rank(scene, [part for _, part in asked])
        facts += [(lesson.present, weights[lesson.kind], done) for lesson, _ in asked]
        progress("Asking the VLM", done, len(units))

    inputs = np.concatenate(states)
    present, weight, photos = map(np.array, zip(*facts, strict=True))
    weight = np.where(present, weight, FALSE_WEIGHT * weight)
    mean, spread = inputs.mean(0), inputs.std(0)
    inputs, model = (inputs - mean) / spread, LogisticRegression(alpha=PENALTY, tol=1e-3)
    # The decision must learn how far to trust the probe on photos that the probe has not seen.
    said = cross_val_predict(
        model,
        inputs,
        present,
        groups=photos,
        cv=GroupKFold(5),
        params={"sample_weight": weight},
        method="decision_function",
    )
    slopes = model.fit(inputs, present, weight).coef_[0] / spread
    source, checkpoint = finder.models.vlm.source, finder.checkpoint
    probe = Probe(
        vlm=Encoder(name=source.name, revision=source.revision),
        depth=DEPTH,
        weights=slopes.round(6).tolist(),
        bias=model.intercept_[0] - slopes @ mean,
    )
    features = {
        "glance": map(glance_features, rankings),
        "probed": map(existence_features, rankings, said, strict=True),
    }
    decisions = checkpoint.knowledge.decisions | {
        name: refit({}, list(zip(own, present, strict=True)), stiffness=1, counts=weight)
        for name, own in features.items()
    }
    return replace(
        checkpoint, knowledge=checkpoint.knowledge.model_copy(update={"probe": probe, "decisions": decisions})
    )
