"""All that depends on a photo alone, computed when first needed and then kept."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Literal, Protocol

import torch
from cachetools import LRUCache
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2.functional import pil_to_tensor

from lihe.models.batching import Batcher, by_shape
from lihe.models.cache import Cache, Tensors
from lihe.models.detectors import Detections, open_detector
from lihe.models.device import Device
from lihe.models.owl import Owl, Regions
from lihe.models.tiles import TILED_SIDE, tile_counts, tiled
from lihe.models.tree import Viewing
from lihe.models.vlm import Vlm
from lihe.photos import Photo
from lihe.settings import Settings

PREPROCESSING = "1"  # part of every cache key: raise it when the pixels that a network sees change
THUMBNAIL_SIDE = 96
SCENES_IN_MEMORY = 8

Feature = Literal["regions", "detections", "image tokens"]


class Network(Protocol):
    @property
    def revision(self) -> str: ...

    def prepare(self, picture: Image.Image) -> Tensors:
        """The processor's share of the work. Once the model is loaded, any thread may do it at any time."""

    def look(self, prepared: Sequence[Tensors]) -> list[Tensors]: ...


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
        self.batcher = Batcher(self.device, settings.batch_size(on_gpu=self.device.place.type != "cpu"))
        self.anchor_features: list[Feature] = ["detections"] if self.own_features else ["detections", "regions"]
        self._scenes: LRUCache[str, Scene] = LRUCache(SCENES_IN_MEMORY)

    @cached_property
    def visual_width(self) -> int:
        if not self.own_features:
            return self.owl.width
        return self.detector.look([self.detector.prepare(Image.new("RGB", (32, 32)))])[0]["features"].shape[-1]

    def network(self, feature: Feature) -> Network:
        return self.owl if feature == "regions" else self.detector if feature == "detections" else self.vlm

    def scene(self, photo: Photo) -> Scene:
        if photo.digest not in self._scenes:
            self._scenes[photo.digest] = Scene(photo, self)
        return self._scenes[photo.digest]


class Scene:
    def __init__(self, photo: Photo, models: Models) -> None:
        self.photo = photo
        self.size = photo.size
        self.models = models
        self._features: dict[Feature, Tensors] = {}
        self._prepared: dict[Feature, Tensors] = {}
        self._viewings: dict[int | None, Viewing] = {}

    @cached_property
    def regions(self) -> Regions:
        (found,) = Scene.look([self], "regions")
        return Regions(**{name: tensor.float() for name, tensor in found.items()})

    @cached_property
    def detections(self) -> Detections:
        (found,) = Scene.look([self], "detections")
        return Detections(**found, names=self.models.detector.names)

    @cached_property
    def thumbnail(self) -> Tensor:
        """[3, side, side] bytes, for colours."""
        key = self._key("thumbnail", str(THUMBNAIL_SIDE))
        if (kept := self.models.cache.get(*key)) is None:
            kept = {"pixels": pil_to_tensor(self.photo.picture.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX))}
            self.models.cache.put(kept, *key)
        return kept["pixels"]

    def stage(self, features: Sequence[Feature]) -> None:
        """Read these from the cache, or make their networks' inputs. No network runs, so any thread may do it."""
        for feature in features:
            if not self._recall(feature) and not self._is_tiled(feature):
                inputs = self.models.network(feature).prepare(self.photo.picture)
                self._prepared[feature] = {name: self.models.device.pin(tensor) for name, tensor in inputs.items()}

    @staticmethod
    def look(scenes: Sequence[Scene], feature: Feature) -> list[Tensors]:
        """This feature of each scene. Those that lack it go through its network together."""
        new = [scene for scene in dict.fromkeys(scenes) if not scene._recall(feature)]
        for scene in new:
            if scene._is_tiled(feature):
                scene._keep(feature, tiled(partial(scene._look_at, feature), scene.photo.pixels(TILED_SIDE)))
        if whole := [scene for scene in new if not scene._is_tiled(feature)]:
            models = whole[0].models
            network = models.network(feature)
            inputs = [scene._prepared.pop(feature, {}) or network.prepare(scene.photo.picture) for scene in whole]
            for scene, found in zip(whole, models.batcher.map(network.look, inputs), strict=True):
                scene._keep(feature, found)
        return [scene._features[feature] for scene in scenes]

    def viewing(self, depth: int | None = None) -> Viewing:
        if depth not in self._viewings:
            self._viewings[depth] = self.models.vlm.view(Scene.look([self], "image tokens"), depth)
        return self._viewings[depth]

    def ask(self, questions: Sequence[str], depth: int | None = None) -> Tensor:
        return Scene.ask_each([(self, question) for question in questions], depth)

    @staticmethod
    def ask_each(asked: Sequence[tuple[Scene, str]], depth: int | None = None) -> Tensor:
        """One row for each scene and question, as from `Vlm.ask`. Answers are kept, so none is computed twice."""
        models = asked[0][0].models
        keys = {scene: scene._key(f"answers to depth {depth}", models.vlm.revision) for scene, _ in asked}
        # Questions name the stored tensors; the prefix keeps one from taking a name that safetensors reserves.
        answers = {scene: models.cache.get(*key) or {} for scene, key in keys.items()}
        new: dict[Scene, list[str]] = {}
        for scene, question in dict.fromkeys(asked):
            if f"?{question}" not in answers[scene]:
                new.setdefault(scene, []).append(question)

        def together(batch: Sequence[Scene]) -> list[Tensor]:
            # Only a photo that is read alone has a state of its own, to keep for a person's next question.
            alone = len(batch) == 1
            viewing = batch[0].viewing(depth) if alone else models.vlm.view(Scene.look(batch, "image tokens"), depth)
            return models.vlm.ask(viewing, [new[scene] for scene in batch])

        scenes = list(new)
        replies = by_shape(partial(models.batcher.map, together), scenes, Scene.look(scenes, "image tokens"))
        for scene, said in zip(scenes, replies, strict=True):
            answers[scene] |= {f"?{question}": row.clone() for question, row in zip(new[scene], said, strict=True)}
            models.cache.put(answers[scene], *keys[scene])
        return torch.stack([answers[scene][f"?{question}"] for scene, question in asked]).float()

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

    def _feature_key(self, feature: Feature) -> tuple[str, ...]:
        part = f"tiled {feature}" if self._is_tiled(feature) else feature
        return self._key(part, self.models.network(feature).revision)

    def _is_tiled(self, feature: Feature) -> bool:
        thorough = self.models.settings.preset == "thorough"
        return thorough and feature != "image tokens" and tile_counts(self.size) != [1, 1]

    def _look_at(self, feature: Feature, pictures: Sequence[Image.Image]) -> list[Tensors]:
        network = self.models.network(feature)
        return self.models.batcher.map(network.look, list(map(network.prepare, pictures)))

    def _recall(self, feature: Feature) -> bool:
        """Whether the scene has it now, from memory or from the cache."""
        if feature not in self._features and (kept := self.models.cache.get(*self._feature_key(feature))):
            self._features[feature] = kept
        return feature in self._features

    def _keep(self, feature: Feature, found: Tensors) -> None:
        self._features[feature] = found
        self.models.cache.put(found, *self._feature_key(feature))
