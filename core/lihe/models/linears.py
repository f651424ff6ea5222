"""Faster forms of a frozen linear layer, for x86 processors.

Each converts its weights when it first runs, so a layer that never does stays on the disk.
"""

from functools import cache

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

BLOCK = 16  # channels that are mixed
WEIGHT_LEVELS = 63  # a side. AVX2 adds two products in 16 bits, which whole bytes would overflow
LEVELS, ZERO = 127, 128


class PackedLinear(nn.Module):
    """oneDNN would otherwise rearrange the weights at every call, which for a short text is most of the work."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight.data, linear.bias
        self.fused: tuple[str, list[float], str] = ("none", [], "")

    def forward(self, features: Tensor) -> Tensor:
        if not self.weight.is_mkldnn:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.to(features.dtype))
        return torch.ops.mkldnn._linear_pointwise(features, self.weight, self.bias, *self.fused)


class HalfLinear(nn.Module):
    """Float32 arithmetic on 16-bit weights. For a few tokens, reading the weights is most of the work."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight.data, linear.bias

    def forward(self, features: Tensor) -> Tensor:
        if isinstance(self.weight, Tensor):
            self.weight = torch.ops.quantized.linear_prepack_fp16(self.weight.float(), self.bias)
        return torch.ops.quantized.linear_dynamic_fp16(features, self.weight)


class Int8Linear(nn.Module):
    """Over twice as fast as float32. Each token and output has its own scale, so none is set from sample photos."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = linear.weight.data
        self.bias = nn.Parameter(torch.zeros(linear.out_features), False) if linear.bias is None else linear.bias
        self.scales: Tensor | None = None

    def forward(self, features: Tensor) -> Tensor:
        if self.scales is None:
            weights = _mixed(self.weight.float())
            steps = _steps(weights, WEIGHT_LEVELS)
            self.weight = torch.ops.onednn.qlinear_prepack(weights.div_(steps).round_().to(torch.int8), None)
            self.scales = steps[:, 0]
        tokens = _mixed(features)
        steps = _steps(tokens, LEVELS)
        # From 2 ** 23 on, a float32 is a whole number that stands in its last bits. That is the fastest way to round.
        levels = tokens.mul_(1 / steps).add_(2**23 + ZERO).view(torch.int32).byte()
        no_offset = torch.zeros(1, dtype=torch.long)
        sums = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, ZERO, self.weight, self.scales, no_offset, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, sums, steps, out=sums).unflatten(0, features.shape[:-1])


def _mixed(rows: Tensor) -> Tensor:
    """[..., channels] as [rows, channels], rotated in blocks. Inputs and weights turn alike, so their product is kept.

    A few channels are far larger than the rest, and would take all the levels. Spreading them halves the error.
    """
    return (rows.unflatten(-1, (-1, BLOCK)) @ _rotation()).view(-1, rows.shape[-1])


def _steps(rows: Tensor, levels: int) -> Tensor:
    """[rows, 1]: what one level is worth."""
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min(1e-12) / levels


@cache
def _rotation() -> Tensor:
    return torch.tensor(hadamard(BLOCK) / BLOCK**0.5, dtype=torch.float32)
