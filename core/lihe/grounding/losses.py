"""The HEMix grounders' losses."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from lihe.grounding.grounder import NEVER, Truth
from lihe.grounding.hemix import distance
from lihe.recipes import Recipe

NEGATIVES_PER_PHOTO = 2  # appendix C


def box_loss(logits: Tensor, truth: Truth) -> Tensor:
    """Minus the log-probability of choosing an anchor on the target. `logits` is [B, N]."""
    on_target = (logits + _log(truth.fits)).logsumexp(-1)
    anywhere = (logits + _log(torch.where(truth.fits > 0, 1, truth.rivals))).logsumexp(-1)
    return ((anywhere - on_target) * truth.weight).mean()


def weak_loss(logits: Tensor, photos: Tensor, recipe: Recipe) -> Tensor:
    """`logits` is [phrases, photos, N], and phrase i belongs with photo i."""
    loss = anchor_contrast if recipe.weak_loss == "paper" else soft_contrast
    return loss(logits / recipe.temperature, photos)


def anchor_contrast(logits: Tensor, photos: Tensor) -> Tensor:
    """Eq. 3: the best anchor of the phrase's own photo, against the best two of each other photo."""
    best = logits.topk(min(NEGATIVES_PER_PHOTO, logits.shape[-1])).values
    positive = best[..., 0].diagonal()
    negatives = best.masked_fill(_same(photos)[..., None], NEVER).flatten(1)
    return (torch.logaddexp(positive, negatives.logsumexp(-1)) - positive).mean()


def soft_contrast(logits: Tensor, photos: Tensor) -> Tensor:
    """A soft maximum over each photo's anchors, contrasted in both directions.

    Eq. 3 moves only the anchor that already wins, so a wrong first guess stays.
    """
    own = torch.arange(len(photos))
    repeats = _same(photos) & (own[:, None] != own)
    matches = logits.logsumexp(-1).masked_fill(repeats, NEVER)
    return (cross_entropy(matches, own) + cross_entropy(matches.T, own)) / 2


def hierarchy_loss(category: Tensor, expression: Tensor, phrase: Tensor, curvature: float) -> Tensor:
    """Appendix H.2, on points of the hyperboloid: [B, width] each."""
    return (distance(category, expression, curvature) + distance(phrase, expression, curvature)).mean()


def _same(photos: Tensor) -> Tensor:
    return photos[:, None] == photos


def _log(weights: Tensor) -> Tensor:
    return weights.log().clamp(min=NEVER)
