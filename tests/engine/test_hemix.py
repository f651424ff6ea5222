from unittest.mock import patch

import pytest
import torch
from torch.nn.functional import normalize

from lihe.grounding.hemix import HEMix, distance, exponential_map, mix, on_disc, poincare
from lihe.recipes import Design

# geoopt compiles its formulas with TorchScript, which PyTorch no longer has. They run as they are.
with patch.object(torch.jit, "script", lambda function: function, create=True):
    import geoopt

CURVATURES = [0.1, 1.0, 4.0]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def lifted(space, curvature):
    """By geoopt, whose k is 1 / κ."""
    manifold = geoopt.Lorentz(k=torch.tensor(1 / curvature, dtype=torch.float64))
    return manifold, manifold.projx(torch.nn.functional.pad(space.double(), (1, 0)))


def trained(design):
    hemix = HEMix(6, 3, design)
    for weight in hemix.parameters():
        weight.data.normal_(std=0.5)
    return hemix


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_equations_4_to_7(alpha):
    hemix, visual, text = trained(Design(curvature=2)), torch.randn(6), torch.randn(6)
    w_ev, w_et, w_hv, w_ht = (torch.eye(6) + each.down @ each.up for each in hemix.children())
    euclidean = (visual @ w_ev) @ (text @ w_et)
    v, t = visual @ w_hv, text @ w_ht
    hyperbolic = v @ t - (1 / 2 + v @ v).sqrt() * (1 / 2 + t @ t).sqrt()
    mixed = mix(hemix(visual[None], text[None]), alpha)
    assert mixed.item() == pytest.approx(((1 - alpha) * euclidean + alpha * hyperbolic).item(), rel=1e-4)


@pytest.mark.parametrize("curvature", CURVATURES)
def test_the_geometry_is_geoopts(curvature):
    first, second = torch.randn(5, 4), torch.randn(5, 4)
    (manifold, x), (_, y) = lifted(first, curvature), lifted(second, curvature)
    products = manifold.inner(None, y[:, None], x[None])
    hyperbolic = HEMix(4, 2, Design(curvature=curvature))(first, second)[..., 1]
    assert torch.allclose(hyperbolic.double(), products, atol=1e-4)
    assert torch.allclose(distance(first, second, curvature).double(), manifold.dist(x, y), atol=1e-3)
    mapped = manifold.expmap0(torch.nn.functional.pad(first.double() / 3, (1, 0)))
    assert torch.allclose(exponential_map(first / 3, curvature).double(), mapped[:, 1:], atol=1e-4)


def test_the_exponential_map_follows_the_projection():
    hemix, visual, text = trained(Design(mapping="exponential")), torch.randn(5, 6) / 4, torch.randn(2, 6) / 4
    (manifold, x), (_, y) = lifted(hemix.visual_points(visual), 1.0), lifted(hemix.text_points(text), 1.0)
    assert torch.allclose(hemix(visual, text)[..., 1].double(), manifold.inner(None, y[:, None], x[None]), rtol=1e-3)


@pytest.mark.parametrize("mapping", ["linear", "exponential"])
@pytest.mark.parametrize("curvature", CURVATURES)
def test_untrained_it_is_the_cosine(curvature, mapping):
    visual, text = normalize(torch.randn(7, 6)), normalize(torch.randn(2, 6))
    branches = HEMix(6, 3, Design(curvature=curvature, mapping=mapping)).cosine_like(visual, text)
    assert torch.allclose(branches, (text @ visual.T)[..., None].expand(-1, -1, 2), atol=1e-4)


def test_the_lorentz_term_sees_length():
    hemix, visual, text = HEMix(6, 3, Design()), torch.randn(1, 6), torch.randn(1, 6)
    gaps = [torch.diff(hemix(visual * length, text)).item() for length in (1, 3)]
    assert gaps[1] < gaps[0] - 1


def test_a_points_distance_to_itself_has_a_finite_gradient():
    point = torch.randn(3, 4, requires_grad=True)
    distance(point, point, 1.0).sum().backward()
    assert point.grad.isfinite().all()


def test_the_disc_keeps_distances_from_the_centre_and_from_the_phrase():
    points = torch.randn(6, 9)
    ball, disc = poincare(points, 1.0), on_disc(points, 1.0)
    assert torch.allclose(disc.norm(dim=-1), ball.norm(dim=-1), atol=1e-5)
    assert torch.allclose((disc - disc[0]).norm(dim=-1), (ball - ball[0]).norm(dim=-1), atol=1e-4)
