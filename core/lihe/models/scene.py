"""All that depends on a photo alone, computed when first needed and then kept."""

from collections.abc import Callable, Sequence
from functools import cached_property

import torch
from cachetools import LRUCache
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2.functional import pil_to_tensor

from lihe.models.cache import Cache, Tensors
from lihe.models.detectors import Detections, open_detector
from lihe.models.device import Device
from lihe.models.owl import Owl, Regions
from lihe.models.tiles import TILED_SIDE, Look, tile_counts, tiled
from lihe.models.vlm import Viewing, Vlm
from lihe.photos import Photo
from lihe.settings import Settings

PREPROCESSING = "1"  # part of every cache key: raise it when the pixels that a network sees change
THUMBNAIL_SIDE = 96
SCENES_IN_MEMORY = 8


class Models:
    """The frozen networks. Each is loaded when it is first used."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.own_features = settings.anchors == "grid"  # anchors have the detector's features, not OWL-ViT's
        self.device = Device.choose(settings.device, settings.precision)
        self.owl = Owl(settings.owl, self.device)
        self.detector = open_detector(settings.detector, self.device, grid=self.own_features)
        self.vlm = Vlm(settings.vlm, self.device)
        self.cache = Cache(settings.cache_folder, settings.cache_gb)
        self._scenes: LRUCache[str, Scene] = LRUCache(SCENES_IN_MEMORY)

    @cached_property
    def visual_width(self) -> int:
        if not self.own_features:
            return self.owl.width
        return self.detector.look(Image.new("RGB", (32, 32)))["features"].shape[-1]

    def scene(self, photo: Photo) -> "Scene":
        if photo.digest not in self._scenes:
            self._scenes[photo.digest] = Scene(photo, self)
        return self._scenes[photo.digest]


class Scene:
    def __init__(self, photo: Photo, models: Models) -> None:
        self.photo = photo
        self.size = photo.size
        self.models = models
        self._viewings: dict[int | None, Viewing] = {}

    @cached_property
    def regions(self) -> Regions:
        found = self._boxes("regions", self.models.owl.source.revision, self.models.owl.look)
        return Regions(**{name: tensor.float() for name, tensor in found.items()})

    @cached_property
    def detections(self) -> Detections:
        detector = self.models.detector
        return Detections(**self._boxes("detections", detector.revision, detector.look), names=detector.names)

    @cached_property
    def thumbnail(self) -> Tensor:
        """[3, side, side] bytes, for colours."""

        def shrink(picture: Image.Image) -> Tensors:
            return {"pixels": pil_to_tensor(picture.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX))}

        return self._part("thumbnail", str(THUMBNAIL_SIDE), shrink)["pixels"]

    def viewing(self, depth: int | None = None) -> Viewing:
        vlm = self.models.vlm
        if depth not in self._viewings:
            self._viewings[depth] = vlm.view(self._part("image tokens", vlm.source.revision, vlm.look), depth)
        return self._viewings[depth]

    def ask(self, questions: Sequence[str], depth: int | None = None) -> Tensor:
        """As `Vlm.ask`. Answers are kept, so none is computed twice."""
        key = self._key(f"answers to depth {depth}", self.models.vlm.source.revision)
        # Questions name the stored tensors; the prefix keeps one from taking a name that safetensors reserves.
        answers = self.models.cache.get(*key) or {}
        if new := [question for question in dict.fromkeys(questions) if f"?{question}" not in answers]:
            said = self.models.vlm.ask(self.viewing(depth), new)
            answers |= {f"?{question}": answer.clone() for question, answer in zip(new, said, strict=True)}
            self.models.cache.put(answers, *key)
        return torch.stack([answers[f"?{question}"] for question in questions]).float()

    def remembered(self, question: str, compute: Callable[[], str]) -> str:
        """A VLM's free reply, which is slow enough to keep."""
        key = self._key("reply", question)
        if (kept := self.models.cache.get(*key)) is not None:
            return kept["text"].numpy().tobytes().decode()
        reply = compute()
        self.models.cache.put({"text": torch.tensor(list(reply.encode(errors="replace")), dtype=torch.uint8)}, *key)
        return reply

    def _key(self, part: str, revision: str) -> tuple[str, ...]:
        return self.photo.digest, part, revision, self.models.device.precision, PREPROCESSING

    def _boxes(self, part: str, revision: str, look: Look) -> Tensors:
        if self.models.settings.preset == "thorough" and tile_counts(self.size) != [1, 1]:
            return self._part(f"tiled {part}", revision, lambda _: tiled(look, self.photo.pixels(TILED_SIDE)))
        return self._part(part, revision, look)

    def _part(self, part: str, revision: str, compute: Callable[[Image.Image], Tensors]) -> Tensors:
        key = self._key(part, revision)
        tensors = self.models.cache.get(*key)
        if tensors is None:
            tensors = {name: tensor.cpu() for name, tensor in compute(self.photo.picture).items()}
            self.models.cache.put(tensors, *key)
        return tensors
