"""Frozen networks, laid out so that a processor runs them faster."""

from itertools import chain, pairwise
from typing import Any

import torch
from torch import Tensor, nn

from lihe.models.device import Device, fastest, is_x86
from lihe.models.int8 import BLOCK, Int8Linear

KNOWN = ("owlvit", "detr", "idefics3")
# DETR would gain little, and its boxes must be exact. Checkpoints hold OWL-ViT's text vectors, for any machine.
IN_INT8 = ("owlvit.vision_model.", "model.vision_model.", "model.text_model.")
ATTENTION = "head_by_head"
LONG = 256  # tokens; below this, one fused call is faster


class PackedLinear(nn.Module):
    """oneDNN would otherwise rearrange the weights at every call, which for a short text is most of the work."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight.data, linear.bias
        self.fused: tuple[str, list[float], str] = ("none", [], "")

    def forward(self, features: Tensor) -> Tensor:
        if not self.weight.is_mkldnn:  # not before: a layer that never runs then stays on the disk
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.to(features.dtype))
        return torch.ops.mkldnn._linear_pointwise(features, self.weight, self.bias, *self.fused)


def tune(model: Any, device: Device) -> None:
    """In place, for a frozen `transformers` model. Other architectures and devices are left as they are."""
    native = device.precision in ("float32", "int8", fastest(device.place))
    if not (is_x86(device.place) and native and model.config.model_type in KNOWN):
        return
    for path, stack in list(model.named_modules()):
        if isinstance(stack, nn.ModuleList) and len(stack) > 3:
            for parent in list(stack.modules()):
                _replace_linears(parent, int8=device.int8 and path.startswith(IN_INT8))
    if device.dtype == torch.bfloat16 and model.config.model_type != "detr":
        _register()
        model.config.vision_config._attn_implementation = ATTENTION
    _fold_norms(model)


def widen(model: Any) -> Any:
    """To float32. The VLM's two vocabulary tables stay on the disk until they are read, which saves half a gigabyte."""
    if model.config.model_type != "idefics3":
        return model.float()
    words, head = model.get_input_embeddings(), model.get_output_embeddings()
    for tensor in chain(model.parameters(), model.buffers()):
        if tensor.is_floating_point() and tensor is not words.weight and tensor is not head.weight:
            tensor.data = tensor.data.float()

    def widen_head(*_: object) -> None:
        head.float()

    words.register_forward_hook(lambda layer, inputs, rows: rows.float())
    head.register_forward_pre_hook(widen_head)
    return model


def _replace_linears(parent: Any, *, int8: bool) -> None:
    for name, child in parent.named_children():
        if type(child) is nn.Linear:
            setattr(parent, name, Int8Linear(child) if int8 and child.in_features % BLOCK == 0 else PackedLinear(child))
    if type(getattr(parent, "activation_fn", None)).__name__ == "GELUTanh" and hasattr(parent, "fc1"):
        if isinstance(parent.fc1, PackedLinear):
            parent.fc1.fused, parent.activation_fn = ("gelu", [], "tanh"), nn.Identity()
        else:
            parent.activation_fn = nn.GELU()  # six times as fast, and within 0.0005 of it


def _register() -> None:
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.masking_utils import sdpa_mask

    AttentionInterface.register(ATTENTION, _head_by_head)
    AttentionMaskInterface.register(ATTENTION, sdpa_mask)


def _head_by_head(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scaling: float, **options: Any
) -> tuple[Tensor, None]:
    """One head's scores fit the processor's cache, and in bfloat16 this takes half the time of the fused kernel."""
    if mask is not None or query.shape[2] < LONG:
        from transformers.integrations.sdpa_attention import sdpa_attention_forward

        return sdpa_attention_forward(module, query, key, value, mask, scaling=scaling, **options)
    heads = zip(*(each.flatten(0, 1) for each in (query * scaling, key, value)), strict=True)
    mixed = torch.stack([(asks @ keys.T).softmax(-1) @ values for asks, keys, values in heads])
    return mixed.view_as(query).transpose(1, 2), None


def _fold_norms(model: Any) -> None:
    """A frozen batch norm becomes part of the convolution before it."""
    for parent in list(model.modules()):
        children = list(parent.named_children())
        for (_, conv), (name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d) and conv.bias is None and "FrozenBatchNorm" in type(norm).__name__:
                scale = norm.weight.float() * (norm.running_var.float() + 1e-5).rsqrt()
                weight, bias = conv.weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale
                conv.weight = nn.Parameter(weight.to(conv.weight.dtype, memory_format=torch.channels_last), False)
                conv.bias = nn.Parameter(bias.to(conv.weight.dtype), False)
                setattr(parent, name, nn.Identity())
