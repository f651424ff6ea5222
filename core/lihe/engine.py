"""The engine: a photo and an expression in, an answer out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any

from lihe.answers import Answer, Candidate, Phrase, clean_expression
from lihe.boxes import Box
from lihe.checkpoints.catalogue import Catalogue
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.decoupling.writer import write_expressions
from lihe.finder import Finder
from lihe.models.download import download
from lihe.models.scene import Models, Scene
from lihe.photos import Photo
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.turns import Turns

PhotoLike = Photo | str | PathLike[str]


class Engine:
    """Threads can share one. It loads each model when it is first needed, and follows the active checkpoint."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.models = Models(self.settings)
        self._catalogue = Catalogue(self.settings)
        self._turns = Turns()
        self._loaded: Finder | None = None

    @property
    def device_name(self) -> str:
        return str(self.models.device)

    @property
    def batch_size(self) -> int:
        """How many photos are best given to `ground_photos` at once."""
        return self.models.batcher.size

    def download(self, progress: Progress = quiet) -> None:
        download(self.settings, progress)

    def load(self, progress: Progress = quiet) -> None:
        """Download and load the models now, and not at the first request."""
        with self._turns.take():
            self.download(progress)
            networks = [self.models.owl, self.models.detector, *([] if self.settings.endpoint else [self.models.vlm])]
            for done, network in enumerate(networks):
                progress("Loading the models", done, len(networks))
                _ = network.model  # type: ignore[attr-defined]
            self._finder()
            progress("Loading the models", len(networks), len(networks))

    def describe(self) -> dict[str, Any]:
        """What gives the answers, for a run's provenance."""
        name, loaded = self._catalogue.chosen, self._loaded
        card = loaded.checkpoint.card if loaded and loaded.checkpoint.card.name == name else self._catalogue.card(name)
        named = self.settings.model_dump(include={"preset", "decoupler", "vlm", "owl", "detector", "selection"})
        return named | {"checkpoint": card.name, "grounder": card.design.grounder, "supervision": card.supervision}

    def prepare(self, photo: PhotoLike) -> None:
        """Do the work that depends on the photo alone, so that its first expression is as quick as the next."""
        photo = _opened(photo)
        # In two turns, so that a request need not wait for both.
        with self.finder() as finder:
            finder.pool(self.models.scene(photo))
        if self.settings.decoupler == "guided":
            with self.finder() as finder:
                self.models.scene(photo).viewing(finder.guided.depth)

    def ground(self, photo: PhotoLike, expression: str, one: bool = False) -> Answer:
        """`one` says that exactly one target exists."""
        return self.ground_many(photo, [expression], one)[0]

    def ground_many(self, photo: PhotoLike, expressions: Sequence[str], one: bool = False) -> list[Answer]:
        """Much faster than one call for each."""
        return self.ground_photos([(photo, expressions)], one)[0]

    def ground_photos(
        self, asked: Iterable[tuple[PhotoLike | Scene, Sequence[str]]], one: bool = False
    ) -> list[list[Answer]]:
        """Each photo's answers. On a GPU this is faster than one call for each."""
        cleaned = [(photo, list(map(clean_expression, expressions))) for photo, expressions in asked]
        answers: list[list[Answer]] = []
        while batch := cleaned[len(answers) : len(answers) + self.batch_size]:
            with self.finder() as finder:
                scenes = [(self._scene(photo), expressions) for photo, expressions in batch]
                for (scene, _), findings in zip(scenes, finder.find_each(scenes, one=one), strict=True):
                    answers.append([finder.answer(finding, scene.size) for finding in findings])
        return answers

    def stage(self, photo: Photo, one: bool = False) -> Scene:
        """A photo decoded and resized for `ground_photos`. After `load`, threads can do this while others answer."""
        scene = Scene(photo, self.models)
        asks = self.settings.decoupler == "guided" and not one
        scene.stage([*self.models.anchor_features, "image tokens"] if asks else self.models.anchor_features)
        return scene

    def ground_phrase(self, photo: PhotoLike, text: str, taken: Sequence[Box] = ()) -> Phrase:
        """The best box for a phrase about one thing, other than the boxes `taken`."""
        text = clean_expression(text)
        with self.finder() as finder:
            return finder.phrase(self._scene(photo), text, taken)

    def similar(self, photo: PhotoLike, box: Box) -> list[Candidate]:
        """The other things in the photo that are like the one in this box."""
        with self.finder() as finder:
            return finder.similar(self._scene(photo), box)

    def suggest(self, photo: PhotoLike) -> list[str]:
        """Expressions for things in the photo, in the VLM's words."""
        with self.finder() as finder:
            scene = self._scene(photo)
            return list(write_expressions(scene, finder.pool(scene)))

    @contextmanager
    def finder(self) -> Iterator[Finder]:
        """The models and the checkpoint in use, with no other thread using them meanwhile."""
        with self._turns.take():
            yield self._finder()

    def _scene(self, photo: PhotoLike | Scene) -> Scene:
        return photo if isinstance(photo, Scene) else self.models.scene(_opened(photo))

    def _finder(self) -> Finder:
        name = self._catalogue.chosen
        if self._loaded is None or self._loaded.checkpoint.card.name != name:
            self._loaded = Finder(self.models, Checkpoint.named(name, self._catalogue, self.models))
        return self._loaded


def _opened(photo: PhotoLike) -> Photo:
    return photo if isinstance(photo, Photo) else Photo.open(photo)
