"""Grounding DINO-T as `transformers` builds it by default, with random weights, since only its time is compared."""

import io
from collections.abc import Sequence

import torch
from PIL import Image

from lihe.models.batching import by_photo
from lihe.models.cache import Tensors
from lihe.models.detectors import IMAGENET_MEAN, IMAGENET_STD
from lihe.models.device import Device
from lihe.models.pixels import as_bytes, network_input

TOKENS = torch.tensor([[101, 1996, 2158, 1999, 1037, 2417, 3797, 1012, 102]])  # a BERT sentence of seven tokens


class GroundingDino:
    def __init__(self, device: Device) -> None:
        from transformers import GroundingDinoConfig, GroundingDinoForObjectDetection

        self.device = device
        self.model = GroundingDinoForObjectDetection(GroundingDinoConfig()).to(device.place, device.dtype).eval()

    def __call__(self, data: bytes, shortest: int | None = None) -> None:
        self.look([self.prepare(data, shortest)])

    def prepare(self, data: bytes, shortest: int | None = None) -> Tensors:
        picture = Image.open(io.BytesIO(data)).convert("RGB")
        scale = shortest / min(picture.size) if shortest else 640 / max(picture.size)
        resized = picture.resize((round(picture.width * scale), round(picture.height * scale)))
        return {"pixels": self.device.pin(as_bytes(resized)["pixels"])}

    @torch.no_grad()
    def look(self, prepared: Sequence[Tensors], each: int = 1) -> list[Tensors]:
        """Asks `each` expressions of every picture."""
        pixels = network_input(prepared, IMAGENET_MEAN, IMAGENET_STD, self.device).repeat_interleave(each, 0)
        tokens = self.device.send(TOKENS).repeat(len(pixels), 1)
        with torch.autocast(self.device.place.type, self.device.dtype, enabled=self.device.dtype != torch.float32):
            found = self.model(pixel_values=pixels, input_ids=tokens)
        return by_photo(boxes=found.pred_boxes, scores=found.logits.amax(-1))
