"""What every tab shares: the settings, the workspace and the one engine."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from lihe.errors import LiheError, ModelError
from lihe.settings import Settings
from lihe.workspace import Workspace

if TYPE_CHECKING:
    from lihe.engine import Engine

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelStatus:
    state: Literal["loading", "ready", "failed"]
    text: str  # the stage, the device or the cause
    done: int = 0
    total: int | None = None


class Models:
    """The engine, imported and loaded on a thread so that the page need not wait for it."""

    def __init__(self, make: Callable[[], "Engine"]) -> None:
        self.status = ModelStatus("loading", "Loading the models")
        self._make = make
        self._engine: Engine | None = None
        self._loader: threading.Thread | None = None
        self._lock = threading.Lock()

    def start(self) -> threading.Thread:
        """Begin loading, or try again after a failure."""
        with self._lock:
            if self._loader is None or self.status.state == "failed":
                self.status = ModelStatus("loading", "Loading the models")
                self._loader = threading.Thread(target=self._load, name="models", daemon=True)
                self._loader.start()
            return self._loader

    def wait(self) -> "Engine":
        self.start().join()
        if self._engine is None:
            raise ModelError(self.status.text)
        return self._engine

    def _load(self) -> None:
        try:
            engine = self._make()
            engine.load(self._report)
        except Exception as error:
            log.error("The models did not load: %s", error, exc_info=not isinstance(error, LiheError))
            self.status = ModelStatus("failed", str(error))
        else:
            self._engine = engine
            self.status = ModelStatus("ready", engine.device_name)

    def _report(self, stage: str, done: int, total: int | None) -> None:
        self.status = ModelStatus("loading", stage, done, total)


class Studio:
    def __init__(self, settings: Settings, engine: "Engine | None" = None) -> None:
        self.settings = settings
        self.workspace = Workspace(settings.workspace)
        self.models = Models(lambda: engine or self._new_engine())

    def engine(self) -> "Engine":
        """The engine, once it has loaded. Raises ModelError if it cannot."""
        return self.models.wait()

    def _new_engine(self) -> "Engine":
        from lihe.engine import Engine

        return Engine(self.settings)
