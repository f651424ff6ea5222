"""A phrase's anchors in order of score, with the frozen models' evidence about each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logsumexp

from lihe.boxes import overlaps
from lihe.grounding.anchors import AnchorPool, Anchors
from lihe.grounding.grounder import Grounder, Scores, batched
from lihe.grounding.hemix import on_disc
from lihe.grounding.phrases import SUBJECT, PhraseEncoder, Phrases
from lihe.language.reading import Part

Array = NDArray[np.float64]
SAME_THING = 0.5  # IoU from which two boxes count as the same answer
AKIN = 0.62  # the cosine from which a noun may name a class: 0.65 for "woman" and "person", 0.56 for "dog" and "cat"
ANCHOR_PAIRS = 200_000  # in one batch; a module's memory grows with this


@dataclass(frozen=True)
class Ranking:
    """Every array has one row for each anchor, best first."""

    part: Part
    taught: bool  # its subject is a concept that only this checkpoint knows
    boxes: Array  # in shares of the photo's sides
    logits: Array
    branches: Array
    labels: list[str | None]
    confidence: Array  # the detector's, or zero
    looks: Array  # [N, 3] OWL-ViT's own logits for the whole phrase, the noun and the subject
    match: Array  # the cosine of the noun and the detected class, or zero
    colours: Array  # [N, 2] how much there is of the colours named of the subject, and of its landmark
    familiar: float  # the cosine of the noun and the nearest class that the detector has
    landmarks: Array  # [L, 2] the best OWL-ViT logit anywhere for each landmark, and the detector's confidence
    points: Array | None  # [1 + N, 2] the phrase and its anchors on the Poincaré disc
    attention: Array | None  # [3, words]
    weights: Array | None  # [3]

    @cached_property
    def overlap(self) -> Array:
        return overlaps(self.boxes.tolist(), self.boxes.tolist())

    @cached_property
    def areas(self) -> Array:
        return (self.boxes[:, 2:] - self.boxes[:, :2]).prod(-1)

    @cached_property
    def inside(self) -> Array:
        """[N, N] the share of the first box that lies in the second."""
        return self.overlap / (1 + self.overlap) * (self.areas[:, None] + self.areas) / self.areas[:, None]

    def shares(self, without: Sequence[int] = ()) -> Array:
        """The chance that each box is on the thing meant, if that is none of the things at `without`."""
        same = self.overlap >= SAME_THING
        logits = np.where(same[list(without)].any(0), -1e4, self.logits)
        return np.minimum(same @ np.exp(logits - logsumexp(logits)), 1)


@torch.no_grad()
def rank(parts: Sequence[Part], pool: AnchorPool, encoder: PhraseEncoder, grounder: Grounder) -> list[Ranking]:
    phrases = encoder.encode([part.reading for part in parts], appearance=pool.regions is not None)
    anchors = [pool.select(phrase, plural=part.count != 1) for phrase, part in zip(phrases, parts, strict=True)]
    step = max(1, ANCHOR_PAIRS // max((len(each.boxes) ** 2 + 1 for each in anchors), default=1))
    rankings = []
    for start in range(0, len(parts), step):
        chunk = slice(start, start + step)
        scores = grounder.score(batched(phrases[chunk]), batched(anchors[chunk]))
        for row, (part, phrase, own) in enumerate(zip(parts[chunk], phrases[chunk], anchors[chunk], strict=True)):
            scored = Scores._make(None if field is None else field[row] for field in scores)
            taught = encoder.concept_in(part.reading.subject) is not None
            rankings.append(_ranking(part, taught, pool, phrase, own, scored, grounder.design.curvature))
    return rankings


def _ranking(
    part: Part, taught: bool, pool: AnchorPool, phrase: Phrases, anchors: Anchors, scores: Scores, curvature: float
) -> Ranking:
    order = scores.logits.argsort(descending=True, stable=True)[: int(anchors.eligible.sum())]
    looks = torch.zeros(len(anchors.boxes), len(phrase.texts))
    if pool.regions is not None:
        looks = (anchors.appearance @ phrase.texts.T + anchors.shifts[:, None]) * anchors.scales[:, None]
    matches = anchors.classes @ phrase.nouns.T
    marks = [looks[:, SUBJECT + 1 :], (matches[:, 1:] > AKIN) * anchors.confidence[:, None]]
    points = scores.points
    return Ranking(
        part=part,
        taught=taught,
        boxes=_array(anchors.boxes[order]),
        logits=_array(scores.logits[order]),
        branches=_array(scores.branches[order]),
        labels=[pool.labels[index] if index < len(pool.labels) else None for index in order.tolist()],
        confidence=_array(anchors.confidence[order]),
        looks=_array(looks[order, : SUBJECT + 1]),
        match=_array(matches[order, 0]),
        colours=_array(torch.einsum("nkc,kc->nk", anchors.colours, phrase.named_colours)[order]),
        familiar=float((pool.names @ phrase.nouns[0]).max()),
        landmarks=_array(torch.stack(marks, dim=-1).amax(0)[phrase.positions >= 0]),
        points=None if points is None else _array(on_disc(torch.cat([points[:1], points[1:][order]]), curvature)),
        attention=None if scores.attention is None else _array(scores.attention[:, : len(phrase.word_ids)]),
        weights=None if scores.weights is None else _array(scores.weights),
    )


def _array(values: torch.Tensor) -> Array:
    return values.double().numpy()
