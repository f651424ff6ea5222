"""Pictures as the detectors take them, and their boxes as the library takes them."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_convert
from torchvision.transforms.v2.functional import normalize, pil_to_tensor

from lihe.models.cache import Tensors
from lihe.models.device import Device


def as_bytes(picture: Image.Image) -> Tensors:
    """`pixels` [3, height, width]. They reach the device as bytes, which are a quarter of the size of floats."""
    return {"pixels": pil_to_tensor(picture).contiguous()}


def network_input(prepared: Sequence[Tensors], mean: Sequence[float], std: Sequence[float], device: Device) -> Tensor:
    """[B, 3, height, width], from pictures `as_bytes`. A smaller one lies at the top left."""
    height, width = (max(each["pixels"].shape[axis] for each in prepared) for axis in (1, 2))
    pixels = torch.zeros(len(prepared), 3, height, width, device=device.place)
    for canvas, each in zip(pixels, prepared, strict=True):
        own = device.send(each["pixels"])
        canvas[:, : own.shape[1], : own.shape[2]] = own
    levels = [255 * value for value in mean], [255 * value for value in std]
    return normalize(pixels, *levels, inplace=True).to(device.dtype)


def corners(cxcywh: Tensor) -> Tensor:
    """Centres and sizes as corners, both in shares of the photo's sides."""
    return box_convert(cxcywh, "cxcywh", "xyxy").clamp(0, 1)
