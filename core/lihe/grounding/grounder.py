"""The HEMix grounder: the sum of its modules' scores, weighted by the words."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from lihe.grounding.anchors import Anchors
from lihe.grounding.geometry import measure
from lihe.grounding.hemix import mix
from lihe.grounding.modules import Context, Evidence, Location, Subject, Words
from lihe.grounding.phrases import Phrases

NEVER = -1e4  # the logit of padding; finite, so that no gradient is NaN
Record = TypeVar("Record", Phrases, Anchors)


class Scores(NamedTuple):
    logits: Tensor  # [..., N]
    branches: Tensor  # [..., N, 2] Euclidean and hyperbolic; `logits` is their mix
    evidence: Evidence


class Grounder(nn.Module):
    def __init__(self, width: int, vocabulary: int, alpha: float, curvature: float) -> None:
        super().__init__()
        self.alpha = alpha
        self.words = Words(width, vocabulary)
        self.subject = Subject(width, alpha, curvature)
        self.location = Location(curvature)
        self.context = Context(alpha, curvature)

    def score(self, phrases: Phrases, anchors: Anchors, *, every_pair: bool = False) -> Scores:
        """Each phrase against its own anchors, [B, N], or with `every_pair` against each photo's, [B, B, N]."""
        asked = self.words(phrases)
        if every_pair:
            asked = asked._make(field[:, None] for field in asked)
            phrases = phrases._make(field[:, None] for field in phrases)
            anchors = anchors._make(field[None] for field in anchors)
        geometry = measure(anchors.boxes)
        subject, evidence = self.subject(phrases, asked.subject, anchors, geometry)
        branches = subject + self.location(asked.location, anchors, geometry, mix(subject, self.alpha).detach())
        if (phrases.positions >= 0).any():
            branches = branches + self.context(phrases, asked.relations, anchors, geometry, evidence)
        return Scores(mix(branches, self.alpha).masked_fill(~anchors.eligible, NEVER), branches, evidence)

    @torch.no_grad()
    def add_words(self, count: int) -> None:
        """Make room for words at the end of the vocabulary. Each starts as an unknown word does."""
        learned = self.words.learned
        self.words.learned = nn.Parameter(torch.cat([learned, learned[1].expand(count, -1)]))


def batched(records: Sequence[Record]) -> Record:
    """Stack phrases or anchors, padded with zeros."""
    return records[0]._make(pad_sequence(list(field), batch_first=True) for field in zip(*records, strict=True))
