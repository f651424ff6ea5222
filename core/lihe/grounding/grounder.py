"""What every grounder supplies, so that all share one engine and one training loop."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from lihe.grounding.anchors import Anchors
from lihe.grounding.phrases import UNKNOWN_WORD, Phrases
from lihe.recipes import Design, Recipe

NEVER = -1e4  # the logit of padding; finite, so that no gradient is NaN


class Truth(NamedTuple):
    """What a label says of one phrase's anchors or, with a leading axis on every field, of a batch."""

    fits: Tensor  # [N] above zero for an anchor on the target, and 1 for a tight one; all zero in a weak label
    rivals: Tensor  # [N] its weight as a negative: 0 on the expression's other targets, over 1 if a person rejected it
    photo: Tensor  # [] the same number for the same photo
    weight: Tensor  # []
    parent_words: Tensor  # [W, D] of the expression that the phrase came from
    parent_ids: Tensor  # [W]


class Batch(NamedTuple):
    phrases: Phrases
    anchors: Anchors
    truth: Truth

    @property
    def weak(self) -> bool:
        return not bool(self.truth.fits.any())


class Scores(NamedTuple):
    logits: Tensor  # [..., N]
    branches: Tensor  # [..., N, 2] Euclidean and hyperbolic; `logits` is their mix
    points: Tensor | None = None  # [B, 1 + N, width] the phrase and its anchors on a hyperboloid
    attention: Tensor | None = None  # [B, 3, W] over the words, for subject, location and context
    weights: Tensor | None = None  # [B, 3] of those modules


class Grounder(nn.Module):
    # What a recipe leaves unsaid.
    RECIPE: ClassVar[dict[str, Any]] = {"learning_rate": 2e-3, "batch": 64, "weak_loss": "soft"}
    LEARNS_WEAKLY: ClassVar[bool] = True
    DECAYS: ClassVar[bool] = True  # its learning rate, to zero

    def __init__(self, design: Design, vocabulary: int) -> None:
        super().__init__()
        self.design = design

    def score(self, phrases: Phrases, anchors: Anchors) -> Scores:
        """Each phrase against its own anchors: [B, N]."""
        raise NotImplementedError

    def losses(self, batch: Batch, recipe: Recipe) -> dict[str, Tensor]:
        """Named terms, whose sum is minimised."""
        raise NotImplementedError

    def grown(self, design: Design, vocabulary: int) -> Grounder:
        """A copy with room for more words at the end. Each starts as an unknown word does."""
        copy = type(self)(design, vocabulary)
        weights = self.state_dict()
        for name, wanted in copy.state_dict().items():
            if missing := len(wanted) - len(weights[name]):
                weights[name] = torch.cat([weights[name], weights[name][[UNKNOWN_WORD] * missing]])
        copy.load_state_dict(weights)
        return copy.eval()


def batched[Record: (Phrases, Anchors, Truth)](records: Sequence[Record]) -> Record:
    """Stack records, padded with zeros."""
    return type(records[0])._make(
        pad_sequence(list(field), batch_first=True) if field[0].dim() else torch.stack(field)
        for field in zip(*records, strict=True)
    )


def plain_scores(logits: Tensor, anchors: Anchors, **explained: Tensor) -> Scores:
    """For a grounder that has no hyperbolic branch."""
    return Scores(logits.masked_fill(~anchors.eligible, NEVER), logits[..., None].expand(-1, -1, 2), **explained)
