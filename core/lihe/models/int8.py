"""Linear layers in 8-bit integers, which a processor without bfloat16 multiplies over twice as fast as float32."""

from functools import cache

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

BLOCK = 16  # channels that are mixed
WEIGHT_LEVELS = 63  # a side. AVX2 adds two products in 16 bits, which whole bytes would overflow
LEVELS, ZERO = 127, 128


class Int8Linear(nn.Module):
    """Each token and each output channel has its own scale, so no sample photos are needed to set any."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = linear.weight.data
        self.bias = nn.Parameter(torch.zeros(linear.out_features), False) if linear.bias is None else linear.bias
        self.scales: Tensor | None = None

    def forward(self, features: Tensor) -> Tensor:
        if self.scales is None:  # not before: a layer that never runs then stays on the disk
            weights = _mixed(self.weight.float())
            steps = _steps(weights, WEIGHT_LEVELS)
            self.weight = torch.ops.onednn.qlinear_prepack(weights.div_(steps).round_().to(torch.int8), None)
            self.scales = steps[:, 0]
        tokens = _mixed(features)
        steps = _steps(tokens, LEVELS)
        # The cast cuts off, so a half is added. By way of int32 it is twice as fast.
        levels = tokens.div_(steps).add_(ZERO + 0.5).int().byte()
        no_offset = torch.zeros(1, dtype=torch.long)
        sums = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, ZERO, self.weight, self.scales, no_offset, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, sums, steps, out=sums).unflatten(0, features.shape[:-1])


def _mixed(rows: Tensor) -> Tensor:
    """[..., channels] as [rows, channels], rotated in blocks. Inputs and weights turn alike, so their product is kept.

    A few channels are far larger than the rest, and would take all the levels. Spreading them halves the error.
    """
    return (rows.reshape(-1, BLOCK) @ _rotation()).view(-1, rows.shape[-1])


def _steps(rows: Tensor, levels: int) -> Tensor:
    """[rows, 1]: what one level is worth."""
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min(1e-12) / levels


@cache
def _rotation() -> Tensor:
    return torch.tensor(hadamard(BLOCK) / BLOCK**0.5, dtype=torch.float32)
