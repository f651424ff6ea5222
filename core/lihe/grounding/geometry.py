"""Where anchors are, alone and against each other. Nothing here knows a class, so "left" carries over to any thing."""

from typing import NamedTuple

import torch
from torch import Tensor

BOX_FEATURES = 12
PAIR_FEATURES = 12
HOLDS, OVERLAP = 8, 10  # their places among those features
RANK_FEATURES = 7 * 4 + 4


class Geometry(NamedTuple):
    """In a pair's fields, the first N is the anchor and the second is its neighbour."""

    boxes: Tensor  # [..., N, BOX_FEATURES]
    pairs: Tensor  # [..., N, N, PAIR_FEATURES]
    order: Tensor  # [..., N, N, 11] which way the neighbour lies, softly, and then how far
    overlap: Tensor  # [..., N, N] IoU
    holds: Tensor  # [..., N, N] the share of the neighbour that is inside the anchor
    stature: Tensor  # [..., N, N] the neighbour's side as a share of the anchor's, up to 1
    sides: Tensor  # [..., N] the square root of the area


def measure(boxes: Tensor) -> Geometry:
    low, high = boxes[..., :2], boxes[..., 2:]
    centre, size = (low + high) / 2, (high - low).clamp(min=1e-3)
    area = size.prod(-1)
    log_side = area.log()[..., None] / 2

    def to_neighbour(values: Tensor) -> Tensor:
        return values[..., None, :, :] - values[..., :, None, :]

    gap = torch.maximum(low[..., None, :, :], low[..., :, None, :]) - torch.minimum(
        high[..., None, :, :], high[..., :, None, :]
    )
    shared = (-gap).clamp(min=0).prod(-1)
    holds = shared / area[..., None, :]
    overlap = shared / (area[..., None, :] + area[..., :, None] - shared)
    offset, larger, lower = to_neighbour(centre), to_neighbour(log_side), to_neighbour(high[..., 1:])
    after = torch.sigmoid(torch.cat([offset / 0.02, larger / 0.08, lower / 0.02], dim=-1))
    return Geometry(
        boxes=torch.cat(
            [
                4 * boxes - 2,
                4 * centre - 2,
                4 * (centre - 0.5).abs() - 1,
                4 * size - 1,
                log_side + 1.5,
                size[..., :1] / size.sum(-1, keepdim=True),
            ],
            dim=-1,
        ),
        pairs=torch.cat(
            [
                3 * offset,
                torch.tanh(offset / size[..., :, None, :]),
                torch.tanh(5 * gap),
                larger,
                3 * lower,
                torch.stack([holds, holds.transpose(-1, -2), overlap, 3 * offset.norm(dim=-1)], dim=-1),
            ],
            dim=-1,
        ),
        order=torch.cat([after, 1 - after[..., :3], 3 * offset, larger, 3 * lower], dim=-1),
        overlap=overlap,
        holds=holds,
        stature=larger[..., 0].clamp(max=0).exp(),
        sides=area.sqrt(),
    )


def ranks(geometry: Geometry, peers: Tensor) -> Tensor:
    """Each anchor's soft rank among its peers [..., N, N]: [..., N, RANK_FEATURES].

    For each direction it says whether no peer, one or two lie that way, and what share of them do.
    """
    weights = peers * (1 - geometry.overlap / 0.6).clamp(min=0)  # a box on the same thing is no peer
    sums = torch.einsum("...nm,...nmk->...nk", weights, geometry.order)
    total = weights.sum(-1, keepdim=True) + 0.2
    counts = sums[..., :7]
    steps = [torch.exp(-2 * counts), torch.exp(-2 * (counts - 1) ** 2), torch.exp(-2 * (counts - 2) ** 2)]
    return torch.cat([*steps, sums / total], dim=-1)
