"""What ARN and CCD share: the proposal features of ARN's section 3.1.1, and attribute words."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from lihe.grounding.anchors import Anchors
from lihe.grounding.phrases import UNKNOWN_WORD, Phrases
from lihe.grounding.words import id_count

NEIGHBOURS = 5
LOCATION_WIDTH = 5 + 5 * NEIGHBOURS
SAME_CLASS = 0.97  # cosine of two class embeddings


class Neighbours(NamedTuple):
    indices: Tensor  # [B, N, NEIGHBOURS]
    offsets: Tensor  # [B, N, NEIGHBOURS, 5], zero where there is none
    present: Tensor  # [B, N, NEIGHBOURS]

    def features(self, own: Tensor) -> Tensor:
        """Each neighbour's features, from [B, N, F], and its offset: [B, N, NEIGHBOURS, F + 5]."""
        theirs = own[torch.arange(len(own))[:, None, None], self.indices]
        return torch.cat([theirs * self.present[..., None], self.offsets], dim=-1)


def location_features(anchors: Anchors) -> Tensor:
    """The box and its area, then the offsets of the nearest five of its class: [B, N, 30]."""
    area = (anchors.boxes[..., 2:] - anchors.boxes[..., :2]).prod(-1, keepdim=True)
    alike = anchors.classes @ anchors.classes.transpose(-1, -2) > SAME_CLASS
    # Centred and scaled, so that the box is not lost among the 25 offsets.
    return torch.cat([8 * (anchors.boxes - 0.5), 4 * area, neighbours(anchors, alike).offsets.flatten(2) / 2], dim=-1)


def neighbours(anchors: Anchors, allowed: Tensor | bool = True) -> Neighbours:
    boxes = anchors.boxes
    centres, sizes = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=1e-3)
    others = anchors.present[:, None] & ~torch.eye(boxes.shape[1], dtype=torch.bool) & allowed
    distances = torch.cdist(centres, centres).masked_fill(~others, torch.inf)
    nearest, indices = pad(distances, (0, NEIGHBOURS), value=torch.inf).topk(NEIGHBOURS, largest=False)
    present, rows = nearest.isfinite(), torch.arange(len(boxes))[:, None, None]
    indices = indices * present
    corners = (boxes[rows, indices] - boxes[:, :, None]) / sizes.repeat(1, 1, 2)[:, :, None]
    ratios = sizes[rows, indices].prod(-1, keepdim=True) / sizes.prod(-1)[..., None, None]
    # Beside a tiny box, these run into the hundreds.
    return Neighbours(indices, torch.cat([corners, ratios], dim=-1).clamp(-4, 4) * present[..., None], present)


class Attributes(nn.Module):
    """Classifies which of the vocabulary's words describe the subject (ARN's Eq. 18, CCD's Eq. 4)."""

    def __init__(self, width: int, vocabulary: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(width, id_count(vocabulary))
        self.counts: Tensor
        self.register_buffer("counts", torch.zeros(id_count(vocabulary)))

    def loss(self, features: Tensor, phrases: Phrases) -> Tensor:
        wanted = torch.zeros(len(features), len(self.counts)).scatter_(1, phrases.word_ids * phrases.describing, 1)
        wanted[:, : UNKNOWN_WORD + 1] = 0
        self.counts += wanted.sum(0)
        return attribute_loss(self.classifier(features), wanted, self.counts)


def attribute_loss(logits: Tensor, wanted: Tensor, counts: Tensor) -> Tensor:
    """Each attribute is weighted by the reciprocal of its count. Only phrases that have an attribute take part."""
    rows, columns = wanted.any(1), counts > 0
    if not rows.any():
        return logits.new_zeros(())
    losses = binary_cross_entropy_with_logits(logits[rows][:, columns], wanted[rows][:, columns], reduction="none")
    weights = 1 / counts[columns]
    return (losses @ weights / weights.sum()).mean()
