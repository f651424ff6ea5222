"""The networks in 8-bit integers, as on a processor without bfloat16."""

import pytest
import torch
from torch import nn

from lihe import Settings
from lihe.errors import ModelError
from lihe.models.device import Device, is_x86
from lihe.models.linears import Int8Linear
from lihe.models.scene import Models
from lihe.photos import Photo

pytestmark = pytest.mark.skipif(not is_x86(torch.device("cpu")), reason="int8 is for x86")


def errors(got, exact):
    return (got - exact).norm(dim=-1) / exact.norm(dim=-1)


@pytest.fixture
def linear():
    torch.manual_seed(0)
    return nn.Linear(256, 96, bias=False).requires_grad_(False)


def test_large_channels_and_large_tokens_do_not_drown_the_rest(linear):
    tokens = torch.randn(2, 40, 256)
    tokens[..., 7] *= 40
    linear.weight[:, 7] /= 40
    tokens[:, 0] *= 1000
    assert errors(Int8Linear(linear)(tokens), linear(tokens)).mean() < 0.06


def test_the_largest_levels_do_not_overflow(linear):
    """One channel of each block becomes the top level in all of them."""
    tokens = torch.zeros(2, 256)
    tokens[0, ::16], tokens[1, ::16] = 1, -1
    linear.weight.copy_(tokens.repeat(48, 1))
    torch.testing.assert_close(Int8Linear(linear)(tokens), linear(tokens))


def test_a_token_gets_the_same_outputs_whatever_is_beside_it(linear):
    linear.bias = nn.Parameter(torch.randn(96), False)
    layer, tokens = Int8Linear(linear), torch.randint(-99, 99, (9, 256)) * torch.arange(9.0)[:, None]
    together = layer(tokens)
    torch.testing.assert_close(together, torch.cat([layer(token[None]) for token in tokens]), atol=1e-3, rtol=1e-5)
    torch.testing.assert_close(together[0], linear.bias)


@pytest.mark.parametrize(
    ("abilities", "precision"),
    [({"avx2": True}, "int8"), ({"avx2": True, "avx512_bf16": True}, "bfloat16"), ({"neon": True}, "float32")],
)
def test_a_processor_gets_its_fastest_precision(monkeypatch, abilities, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: abilities)
    assert Device.choose("cpu").precision == precision


def test_int8_is_refused_where_it_cannot_run(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    with pytest.raises(ModelError, match="only for x86"):
        Device.choose("cpu", "int8")


def test_the_real_anchors_stay_near_float32_and_each_precision_keeps_its_own(photos):
    photo = Photo.open(photos["coffee"])
    models = [Models(Settings(device="cpu", precision=precision)) for precision in ("int8", "float32")]
    rounded, exact = (each.scene(photo).regions for each in models)
    assert 0 < errors(rounded.embeddings, exact.embeddings).mean() < 0.08
    texts, same = (each.owl.embed(["a cup", "a spoon"]) for each in models)
    assert torch.equal(texts, same)
    best = [each.boxes[each.logits(texts).argmax(1)] for each in (rounded, exact)]
    torch.testing.assert_close(*best, atol=0.01, rtol=0)


def test_the_real_language_model_is_not_rounded(photos):
    rounded, exact = (Models(Settings(device="cpu", precision=precision)).vlm for precision in ("int8", "float32"))
    tokens = rounded.look([rounded.prepare(Photo.open(photos["coffee"]).picture)])
    said, same = (vlm.ask(vlm.view(tokens, 4), [["Is there a cup?"]])[0].float() for vlm in (rounded, exact))
    assert errors(said, same).max() < 1e-3
