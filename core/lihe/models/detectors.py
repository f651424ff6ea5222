"""Detectors of common objects: DETR, or any Ultralytics model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import one_hot
from torchvision.transforms.v2.functional import to_pil_image

from lihe.errors import ModelError
from lihe.models.batching import by_photo, by_shape
from lihe.models.cache import Tensors
from lihe.models.device import Device
from lihe.models.hub import Pretrained, loading, revision_of
from lihe.models.padding import padded
from lihe.models.pixels import as_bytes, corners, network_input

SIDE = 640
GRID_SIDE = 416
GRID_SHARE = 0.1
MIN_CONFIDENCE = 0.05
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Detections:
    boxes: Tensor  # [N, 4], in shares of the photo's sides
    probabilities: Tensor  # [N, classes]
    names: list[str]  # of the classes
    features: Tensor | None = None  # [N, channels], from a detector's grid


class Detector(Protocol):
    @property
    def model(self) -> Any: ...

    @property
    def revision(self) -> str: ...

    @property
    def names(self) -> list[str]: ...

    def prepare(self, picture: Image.Image) -> Tensors: ...

    def look(self, prepared: Sequence[Tensors]) -> list[Tensors]:
        """The `boxes` and `probabilities` of each picture's `Detections`."""


def is_ultralytics(name: str) -> bool:
    """Ultralytics' models go by names such as "yolo11n.pt", and Hugging Face's by "owner/name" or a folder."""
    return name.lower().endswith((".pt", ".yaml")) or ("/" not in name and not Path(name).is_dir())


def open_detector(name: str, device: Device, *, grid: bool = False) -> Detector:
    if is_ultralytics(name):
        return UltralyticsGrid(name, device) if grid else Ultralytics(name, device)
    if grid:
        raise ModelError(f'Grid anchors need an Ultralytics detector, such as "yolov3u.pt", not "{name}".')
    return Detr(name, device)


class Detr:
    def __init__(self, name: str, device: Device) -> None:
        self.source = Pretrained(name)
        self.device = device

    @cached_property
    def model(self) -> Any:
        from transformers import DetrForObjectDetection

        model = self.source.network(DetrForObjectDetection, self.device)
        # Half precision would round a box's edges by several pixels.
        model.bbox_predictor.float()
        model.class_labels_classifier.float()
        return model

    @property
    def revision(self) -> str:
        return self.source.revision

    @cached_property
    def _classes(self) -> dict[int, str]:
        return {index: name for index, name in self.model.config.id2label.items() if name != "N/A"}

    @property
    def names(self) -> list[str]:
        return list(self._classes.values())

    def prepare(self, picture: Image.Image) -> Tensors:
        width, height = (max(32, round(side * SIDE / max(picture.size))) for side in picture.size)
        return as_bytes(picture.resize((width, height), Image.Resampling.BILINEAR))

    @torch.no_grad()
    def look(self, prepared: Sequence[Tensors]) -> list[Tensors]:
        pixels = network_input(prepared, IMAGENET_MEAN, IMAGENET_STD, self.device)
        sizes = [each["pixels"].shape[1:] for each in prepared]
        with padded(self.model.model.backbone, pixels, sizes, SIDE, self.device) as (pixels, mask):
            queries = self.model.model(pixel_values=pixels, pixel_mask=mask).last_hidden_state.float()
        found = []
        for each in by_photo(
            boxes=corners(self.model.bbox_predictor(queries).sigmoid()),
            probabilities=self.model.class_labels_classifier(queries).softmax(-1),
        ):
            probabilities = each["probabilities"][:, list(self._classes)]
            kept = probabilities.amax(-1) >= MIN_CONFIDENCE
            found.append({"boxes": each["boxes"][kept], "probabilities": probabilities[kept]})
        return found


def import_yolo() -> Any:
    """Only when a user picks it: it is AGPL, and needs libGL. It may contact no one, and install nothing."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0")
    opener = Image.open
    from ultralytics import YOLO
    from ultralytics.utils.events import events

    Image.open = opener  # its own runs pip on any file that is not a photo
    events.enabled = False
    return YOLO


class Ultralytics:
    def __init__(self, name: str, device: Device) -> None:
        self.name = name if Path(name).suffix else f"{name}.pt"
        self.device = device

    @cached_property
    def model(self) -> Any:
        if not self.name.lower().endswith(".pt"):
            raise ModelError(f'The detector "{self.name}" has no trained weights. Give a ".pt" name or file.')
        with loading(self.name):
            return import_yolo()(self.name)

    @cached_property
    def revision(self) -> str:
        return revision_of([Path(self.model.ckpt_path)])

    @property
    def names(self) -> list[str]:
        return list(self.model.names.values())

    def prepare(self, picture: Image.Image) -> Tensors:
        return as_bytes(picture)

    def look(self, prepared: Sequence[Tensors]) -> list[Tensors]:
        # It pads pictures of mixed sizes in another way than one alone, and then finds other boxes.
        return by_shape(self._predict, prepared, prepared)

    def _predict(self, prepared: Sequence[Tensors]) -> list[Tensors]:
        pictures = [to_pil_image(each["pixels"]) for each in prepared]
        results = self.model.predict(pictures, conf=MIN_CONFIDENCE, device=self.device.place, verbose=False)
        return [
            {
                "boxes": found.xyxyn.float(),
                "probabilities": one_hot(found.cls.long(), len(self.names)) * found.conf.float()[:, None],
            }
            for found in (result.boxes.cpu() for result in results)
        ]


class UltralyticsGrid(Ultralytics):
    """The paper's anchors (section 3.2): the most confident tenth of the coarsest grid's cells, with their features."""

    @cached_property
    def revision(self) -> str:
        return f"grid-{super().revision}"

    @cached_property
    def _network(self) -> Any:
        return self.model.model.float().to(self.device.place).eval()

    def prepare(self, picture: Image.Image) -> Tensors:
        return as_bytes(picture.resize((GRID_SIDE, GRID_SIDE), Image.Resampling.BILINEAR))

    @torch.no_grad()
    def look(self, prepared: Sequence[Tensors]) -> list[Tensors]:
        pixels = network_input(prepared, (0, 0, 0), (1, 1, 1), Device(self.device.place, torch.float32))
        grids: list[Tensor] = []
        with self._network.model[-1].register_forward_pre_hook(lambda _, inputs: grids.extend(inputs[0])):
            cells = self._network(pixels)[0].mT  # [B, cells of every grid, 4 + classes], the coarsest grid last
        if cells.shape[-1] != 4 + len(self.names):
            raise ModelError(f'The detector "{self.name}" gives no box for each cell, so it has no grid anchors.')
        features = grids[-1].flatten(2).mT
        cells = cells[:, -features.shape[1] :]
        best = cells[..., 4:].amax(-1).topk(round(GRID_SHARE * cells.shape[1])).indices[..., None]
        cells = cells.take_along_dim(best, 1)
        return by_photo(
            boxes=corners(cells[..., :4] / GRID_SIDE),
            probabilities=cells[..., 4:],
            features=features.take_along_dim(best, 1),
        )
