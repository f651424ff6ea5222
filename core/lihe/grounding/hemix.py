"""HEMix, the mix of a Euclidean and a Lorentzian inner product (LIHE, Eq. 4 to 7).

A point on the hyperboloid is passed as its space components; its time component is derived from them.
"""

import torch
from torch import Tensor, nn

from lihe.recipes import Design

MAX_REACH = 4.0  # of the exponential map; sinh grows so fast that the Lorentz product would lose every digit


def time_component(space: Tensor, curvature: float) -> Tensor:
    return torch.sqrt(space.square().sum(-1) + 1 / curvature)


def euclidean_product(visual: Tensor, text: Tensor) -> Tensor:
    """[..., N, D] with [..., T, D] gives [..., T, N]."""
    return torch.einsum("...nd,...td->...tn", visual, text)


def mix(branches: Tensor, alpha: float) -> Tensor:
    """Eq. 7, over a last axis that holds the Euclidean and the hyperbolic branch."""
    return torch.lerp(branches[..., 0], branches[..., 1], alpha)


def distance(first: Tensor, second: Tensor, curvature: float) -> Tensor:
    """Along the hyperboloid, between matching rows."""
    product = (first * second).sum(-1) - time_component(first, curvature) * time_component(second, curvature)
    # The slope of acosh is infinite at 1, and in float32 a smaller margin would round to it.
    return torch.acosh((-curvature * product).clamp(min=1 + 1e-4)) / curvature**0.5


def exponential_map(tangent: Tensor, curvature: float) -> Tensor:
    """From the plane that touches the hyperboloid at its apex."""
    return tangent * _stretch(tangent.square().sum(-1, keepdim=True), curvature)


def _stretch(squared_length: Tensor, curvature: float) -> Tensor:
    length = (curvature * squared_length + 1e-8).sqrt()
    return torch.sinh(length.clamp(max=MAX_REACH)) / length


def poincare(space: Tensor, curvature: float) -> Tensor:
    """The same point in the unit Poincaré ball."""
    return space / (time_component(space, curvature)[..., None] + curvature**-0.5)


def on_disc(points: Tensor, curvature: float) -> Tensor:
    """[P, D] as [P, 2] in the Poincaré disc, each at its true distance from the centre and from the first."""
    ball = poincare(points, curvature)
    axis = nn.functional.normalize(ball[0], dim=0)
    along = ball @ axis
    across = ball - along[:, None] * axis
    side = across @ torch.linalg.svd(across, full_matrices=False).Vh[0]
    return torch.stack([along, across.norm(dim=-1).copysign(side)], dim=-1)


class Projection(nn.Module):
    """A matrix that is the identity plus a learned change of low rank, which a few labels cannot wreck."""

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(width, rank) / width**0.5)
        self.up = nn.Parameter(torch.zeros(rank, width))

    def forward(self, features: Tensor) -> Tensor:
        return features + features @ self.down @ self.up

    def transposed(self, features: Tensor) -> Tensor:
        return features + features @ self.up.T @ self.down.T

    def squared_length(self, features: Tensor) -> Tensor:
        """Of the projected features, without making them."""
        change, along = (features @ torch.cat([self.down, self.up.T], dim=1)).chunk(2, dim=-1)
        own = torch.linalg.vector_norm(features, dim=-1).square()
        return (own + ((2 * along + change @ (self.up @ self.up.T)) * change).sum(-1)).clamp(min=0)


class HEMix(nn.Module):
    """Gives both branches, so that one score can be shown at any α. `mix` joins them."""

    def __init__(self, width: int, rank: int, design: Design) -> None:
        super().__init__()
        self.design = design
        self.euclidean_visual = Projection(width, rank)  # W_EV
        self.euclidean_text = Projection(width, rank)  # W_ET
        self.hyperbolic_visual = Projection(width, rank)  # W_HV
        self.hyperbolic_text = Projection(width, rank)  # W_HT

    def forward(self, visual: Tensor, text: Tensor) -> Tensor:
        """[..., N, D] with [..., T, D] gives [..., T, N, 2]."""
        # Nothing is normalised after projecting: that would leave the Lorentz term a mere cosine.
        # There are far more anchors than texts, so the visual matrices act on the text side: Wv · t = v · Wᵀt.
        points, curvature = self.text_points(text), self.design.curvature
        asked = [self.euclidean_visual.transposed(self.euclidean_text(text)), self.hyperbolic_visual.transposed(points)]
        euclidean, space = euclidean_product(visual, torch.cat(asked, dim=-2)).chunk(2, dim=-2)  # Eq. 4
        squared = self.hyperbolic_visual.squared_length(visual)[..., None, :]
        stretch = _stretch(squared, curvature) if self.design.mapping == "exponential" else 1
        times = time_component(points, curvature)[..., None] * (squared * stretch**2 + 1 / curvature).sqrt()
        return torch.stack([euclidean, space * stretch - times], dim=-1)  # Eq. 6

    def cosine_like(self, visual: Tensor, text: Tensor) -> Tensor:
        """With the constants undone that keep the untrained hyperbolic branch from the cosine of unit inputs."""
        reach = float(self._lift(torch.ones(1))) ** 2
        return (self(visual, text) + torch.tensor([0, reach + 1 / self.design.curvature])) / torch.tensor([1, reach])

    def visual_points(self, visual: Tensor) -> Tensor:
        return self._lift(self.hyperbolic_visual(visual))  # Eq. 5

    def text_points(self, text: Tensor) -> Tensor:
        return self._lift(self.hyperbolic_text(text))

    def _lift(self, vectors: Tensor) -> Tensor:
        return exponential_map(vectors, self.design.curvature) if self.design.mapping == "exponential" else vectors
