"""A new thing's name as two vectors in the space of known names, learned from boxes (CCD's concept transfer)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus
from torchvision.ops import box_iou

from lihe.errors import LiheError
from lihe.grounding.anchors import AnchorPool
from lihe.grounding.phrases import CLASS, LOOKS, prompt
from lihe.language.words import FRAME, Word
from lihe.models.owl import Owl, Regions

KNOWN_NOUNS = 700
STEPS = 60
PULL = 2.0  # towards the nearest known names


class Example(NamedTuple):
    pool: AnchorPool
    boxes: Tensor  # [K, 4] on the thing, in shares of the photo's sides

    @property
    def regions(self) -> Regions:
        if self.pool.regions is None:
            raise LiheError("A thing can be learned from its looks only with OWL-ViT's anchors, not grid anchors.")
        return self.pool.regions


class Nouns(NamedTuple):
    words: list[str]
    vectors: Tensor  # [M, D]

    @classmethod
    def known(cls, owl: Owl, vocabulary: Sequence[str], classes: Sequence[str]) -> Nouns:
        candidates = (Word(word, word) for word in vocabulary if len(word) > 2 and word not in FRAME)
        nouns = [word.text for word in candidates if word.is_noun and not (word.is_plural or word.is_function)]
        words = list(dict.fromkeys([*classes, *nouns[:KNOWN_NOUNS]]))
        return cls(words, owl.embed([prompt(word) for word in words]))


def name_scores(examples: Sequence[Example], names: Tensor) -> Tensor:
    """OWL-ViT's mean logit for each name, over the examples' boxes: [M]."""
    scores = []
    for example in examples:
        overlap = box_iou(example.boxes, example.regions.boxes)
        logits = example.regions.logits(names)
        scores += [logits[:, row >= row.max().clamp(max=0.6)].amax(-1) for row in overlap]
    return torch.stack(scores).mean(0)


def nearest_names(examples: Sequence[Example], names: Tensor) -> Tensor:
    """A concept that is only a blend of the known names that fit the examples best: [2, D]."""
    looks = normalize((2 * name_scores(examples, names)).softmax(0) @ names, dim=0)
    classes = []
    for example in examples:
        detected = example.pool.detected
        on = (box_iou(example.boxes, detected.boxes) > 0.6) * detected.confidence**2
        classes += list(normalize(on @ detected.classes, dim=-1) * (on.sum(-1, keepdim=True) > 0.25))
    found = torch.stack(classes)
    kind = normalize(found.sum(0), dim=0)
    # The detector's class counts only if it gives most of the examples the same one.
    agreed = (found @ kind > 0.95).float().mean() >= 0.5
    return torch.stack([looks, kind if agreed else looks])


@torch.enable_grad()
def learn_concept(examples: Sequence[Example], names: Tensor) -> Tensor:
    """Start at the nearest known names, and move until OWL-ViT prefers the examples to all else in their pictures."""
    concept = nearest_names(examples, names)
    start = concept[LOOKS].clone()
    wanted, unwanted = [], []
    for example in examples:
        regions, lenders = example.regions, example.pool.lenders(example.boxes, start.expand(len(example.boxes), -1))
        # An unboxed thing that looks just like an example is likely another of its kind.
        alike = (regions.embeddings @ regions.embeddings[lenders].T).amax(-1) > 0.85
        elsewhere = (box_iou(regions.boxes, example.boxes).amax(-1) < 0.4) & ~alike
        wanted.append(_rows(regions, lenders))
        unwanted.append(_rows(regions, elsewhere))
    positives, negatives = torch.cat(wanted), torch.cat(unwanted)

    change = torch.zeros_like(start, requires_grad=True)
    optimiser = torch.optim.Adam([change], lr=2e-3)
    for _ in range(STEPS):
        looks = torch.cat([normalize(start + change, dim=0), torch.ones(1)])
        fit = softplus(-positives @ looks).mean() + softplus(negatives @ looks).sum() / len(examples)
        optimiser.zero_grad()
        (fit + PULL * change.square().sum()).backward()
        optimiser.step()
    looks = normalize(start + change.detach(), dim=0)
    return torch.stack([looks, looks if concept[CLASS].equal(start) else concept[CLASS]])


def _rows(regions: Regions, chosen: Tensor) -> Tensor:
    """Rows whose product with [text, 1] is OWL-ViT's logit."""
    return torch.cat([regions.embeddings[chosen], regions.shifts[chosen, None]], dim=-1) * regions.scales[chosen, None]
