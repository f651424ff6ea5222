"""HEMix, the mix of a Euclidean and a Lorentzian inner product (LIHE, Eq. 4 to 7).

A point on the hyperboloid is passed as its space components; its time component is derived from them.
"""

import torch
from torch import Tensor, nn


def time_component(space: Tensor, curvature: float) -> Tensor:
    return torch.sqrt(space.square().sum(-1) + 1 / curvature)


def euclidean_product(visual: Tensor, text: Tensor) -> Tensor:
    """[..., N, D] with [..., T, D] gives [..., T, N]."""
    return torch.einsum("...nd,...td->...tn", visual, text)


def lorentz_product(visual: Tensor, text: Tensor, curvature: float) -> Tensor:
    """Eq. 6, with the shapes of `euclidean_product`."""
    times = time_component(text, curvature)[..., :, None] * time_component(visual, curvature)[..., None, :]
    return euclidean_product(visual, text) - times


def mix(branches: Tensor, alpha: float) -> Tensor:
    """Eq. 7, over a last axis that holds the Euclidean and the hyperbolic branch."""
    return torch.lerp(branches[..., 0], branches[..., 1], alpha)


def poincare(space: Tensor, curvature: float) -> Tensor:
    """The same point in the unit Poincaré ball."""
    return space / (time_component(space, curvature)[..., None] + curvature**-0.5)


class Projection(nn.Module):
    """A matrix that is the identity plus a learned change of low rank, which a few labels cannot wreck."""

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(width, rank) / width**0.5)
        self.up = nn.Parameter(torch.zeros(rank, width))

    def forward(self, features: Tensor) -> Tensor:
        return features + features @ self.down @ self.up


class HEMix(nn.Module):
    """Gives both branches, so that one score can be shown at any α. `mix` joins them."""

    def __init__(self, width: int, rank: int, curvature: float) -> None:
        super().__init__()
        self.curvature = curvature
        self.euclidean_visual = Projection(width, rank)  # W_EV
        self.euclidean_text = Projection(width, rank)  # W_ET
        self.hyperbolic_visual = Projection(width, rank)  # W_HV
        self.hyperbolic_text = Projection(width, rank)  # W_HT

    def forward(self, visual: Tensor, text: Tensor) -> Tensor:
        """[..., N, D] with [..., T, D] gives [..., T, N, 2]."""
        # Nothing is normalised after projecting: that would leave the Lorentz term a mere cosine.
        euclidean = euclidean_product(self.euclidean_visual(visual), self.euclidean_text(text))  # Eq. 4
        hyperbolic = lorentz_product(self.hyperbolic_visual(visual), self.hyperbolic_text(text), self.curvature)
        return torch.stack([euclidean, hyperbolic], dim=-1)

    def cosine_like(self, visual: Tensor, text: Tensor) -> Tensor:
        """With the constant added back that makes both untrained branches the cosine of unit-length inputs."""
        return self(visual, text) + visual.new_tensor([0.0, 1 + 1 / self.curvature])
