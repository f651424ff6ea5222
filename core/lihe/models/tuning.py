"""Frozen networks, laid out so that a processor runs them faster."""

from itertools import chain, pairwise
from typing import Any

import torch
from torch import Tensor, nn

from lihe.models.device import Device, fastest, is_x86
from lihe.models.linears import HalfLinear, Int8Linear, PackedLinear

KNOWN = ("owlvit", "detr", "idefics3")
# What "int8" changes. Rounding the language model's weights would shift every answer of the probe the same way.
# DETR would gain little, and checkpoints carry OWL-ViT's text vectors to other machines.
IN_INT8: dict[str, type[nn.Module]] = {
    "owlvit.vision_model.encoder.layers": Int8Linear,
    "model.vision_model.encoder.layers": Int8Linear,
    "model.text_model.layers": HalfLinear,
}
ATTENTION = "head_by_head"
LONG = 256  # tokens; below this, one fused call is faster


def tune(model: Any, device: Device) -> None:
    """In place, for a frozen `transformers` model. Other architectures and devices are left as they are."""
    native = device.precision in ("float32", "int8", fastest(device.place))
    if not (is_x86(device.place) and native and model.config.model_type in KNOWN):
        return
    for path, stack in list(model.named_modules()):
        if isinstance(stack, nn.ModuleList) and len(stack) > 3:
            for parent in list(stack.modules()):
                _replace_linears(parent, IN_INT8.get(path, PackedLinear) if device.int8 else PackedLinear)
    if device.dtype == torch.bfloat16 and model.config.model_type != "detr":
        _register()
        model.config.vision_config._attn_implementation = ATTENTION
    _fold_norms(model)
    for module in model.modules():
        # This also leaves a tower's tokens in rows. Else each of its layers would transpose them, twice.
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)


def widen(model: Any) -> Any:
    """To float32, with as little as possible kept in memory."""
    tensors = [tensor for tensor in chain(model.parameters(), model.buffers()) if tensor.is_floating_point()]
    if model.config.model_type != "idefics3":
        # Copies, so that the file is let go once the linear layers have converted their own weights.
        for tensor in tensors:
            tensor.data = tensor.data.to(torch.float32, copy=True)
        return model
    # Much of the VLM never runs, and its two vocabulary tables stay on the disk until they are read.
    words, head = model.get_input_embeddings(), model.get_output_embeddings()
    for tensor in tensors:
        if tensor is not words.weight and tensor is not head.weight:
            tensor.data = tensor.data.float()

    def widen_head(*_: object) -> None:
        head.float()

    words.register_forward_hook(lambda layer, inputs, rows: rows.float())
    head.register_forward_pre_hook(widen_head)
    return model


def _replace_linears(parent: Any, kind: type[nn.Module]) -> None:
    for name, child in parent.named_children():
        if type(child) is nn.Linear:
            setattr(parent, name, kind(child))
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
                conv.weight = nn.Parameter(weight.to(conv.weight.dtype), False)
                conv.bias = nn.Parameter(bias.to(conv.weight.dtype), False)
                setattr(parent, name, nn.Identity())
