"""Pictures as the detectors take them, and their boxes as the library takes them."""

from collections.abc import Sequence

from PIL import Image
from torch import Tensor
from torchvision.ops import box_convert
from torchvision.transforms.v2.functional import normalize, pil_to_tensor

from lihe.models.device import Device


def network_input(picture: Image.Image, mean: Sequence[float], std: Sequence[float], device: Device) -> Tensor:
    """[1, 3, height, width]"""
    pixels = pil_to_tensor(picture).contiguous().to(device.place).float()
    levels = [255 * value for value in mean], [255 * value for value in std]
    return normalize(pixels, *levels, inplace=True)[None].to(device.dtype)


def corners(cxcywh: Tensor) -> Tensor:
    """Centres and sizes as corners, both in shares of the photo's sides."""
    return box_convert(cxcywh, "cxcywh", "xyxy").clamp(0, 1)
