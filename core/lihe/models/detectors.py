"""Detectors of common objects: DETR, or any Ultralytics model."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import one_hot

from lihe.errors import ModelError
from lihe.models.device import Device
from lihe.models.hub import Pretrained, loading, revision_of
from lihe.models.pixels import corners, network_input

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

    def look(self, picture: Image.Image) -> dict[str, Tensor]:
        """The `boxes` and `probabilities` of `Detections`."""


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

    @torch.no_grad()
    def look(self, picture: Image.Image) -> dict[str, Tensor]:
        width, height = (max(32, round(side * SIDE / max(picture.size))) for side in picture.size)
        resized = picture.resize((width, height), Image.Resampling.BILINEAR)
        pixels = network_input(resized, IMAGENET_MEAN, IMAGENET_STD, self.device)
        queries = self.model.model(pixel_values=pixels).last_hidden_state[0].float()
        probabilities = self.model.class_labels_classifier(queries).softmax(-1)[:, list(self._classes)]
        boxes = corners(self.model.bbox_predictor(queries).sigmoid())
        kept = probabilities.amax(-1) >= MIN_CONFIDENCE
        return {"boxes": boxes[kept], "probabilities": probabilities[kept]}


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

    def look(self, picture: Image.Image) -> dict[str, Tensor]:
        found = self.model.predict(picture, conf=MIN_CONFIDENCE, device=self.device.place, verbose=False)[0].boxes
        return {
            "boxes": found.xyxyn.float(),
            "probabilities": one_hot(found.cls.long(), len(self.names)) * found.conf.float()[:, None],
        }


class UltralyticsGrid(Ultralytics):
    """The paper's anchors (section 3.2): the most confident tenth of the coarsest grid's cells, with their features."""

    @cached_property
    def revision(self) -> str:
        return f"grid-{super().revision}"

    @cached_property
    def _network(self) -> Any:
        return self.model.model.float().to(self.device.place).eval()

    @torch.no_grad()
    def look(self, picture: Image.Image) -> dict[str, Tensor]:
        square = picture.resize((GRID_SIDE, GRID_SIDE), Image.Resampling.BILINEAR)
        pixels = network_input(square, (0, 0, 0), (1, 1, 1), Device(self.device.place, torch.float32))
        grids: list[Tensor] = []
        with self._network.model[-1].register_forward_pre_hook(lambda _, inputs: grids.extend(inputs[0])):
            cells = self._network(pixels)[0][0].T  # [cells of every grid, 4 + classes], the coarsest grid last
        if cells.shape[-1] != 4 + len(self.names):
            raise ModelError(f'The detector "{self.name}" gives no box for each cell, so it has no grid anchors.')
        features = grids[-1][0].flatten(1).T
        cells = cells[-len(features) :]
        best = cells[:, 4:].amax(-1).topk(round(GRID_SHARE * len(cells))).indices
        return {
            "boxes": corners(cells[best, :4] / GRID_SIDE),
            "probabilities": cells[best, 4:],
            "features": features[best],
        }
