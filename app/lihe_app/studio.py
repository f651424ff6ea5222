"""What every tab shares: the settings, the workspace and the one engine."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from lihe.errors import LiheError, ModelError
from lihe.settings import Settings
from lihe.workspace import StoredPhoto, Workspace
from lihe_app.access.accounts import Accounts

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

    def __init__(self, make: Callable[[], Engine]) -> None:
        self.status = ModelStatus("loading", "Loading the models")
        self._make = make
        self._engine: Engine | None = None
        self._loader: threading.Thread | None = None
        self._lock = threading.Lock()
        # Someone paging through photos outruns the models, so only the latest wishes are kept.
        self._wanted: deque[StoredPhoto] = deque(maxlen=2)
        self._preparing = False

    def start(self) -> threading.Thread:
        """Begin loading, or try again after a failure."""
        with self._lock:
            if self._loader is None or self.status.state == "failed":
                self.status = ModelStatus("loading", "Loading the models")
                self._loader = threading.Thread(target=self._load, name="models", daemon=True)
                self._loader.start()
            return self._loader

    def wait(self) -> Engine:
        self.start().join()
        if self._engine is None:
            raise ModelError(self.status.text)
        return self._engine

    def prepare(self, photo: StoredPhoto) -> None:
        """Compute the photo's features in the background, while its expression is being typed."""
        with self._lock:
            self._wanted.append(photo)
            if self._loader and not self._preparing:
                self._preparing = True
                threading.Thread(target=self._prepare, args=[self._loader], name="prepare", daemon=True).start()

    def _prepare(self, loader: threading.Thread) -> None:
        loader.join()
        while True:
            with self._lock:
                if not self._wanted or self._engine is None:
                    self._preparing = False
                    return
                photo = self._wanted.pop()
            try:
                self._engine.prepare(photo.open())
            except Exception as error:  # Find meets the same fault, and shows it
                log.warning("%s was not prepared: %s", photo.name, error)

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
    def __init__(self, settings: Settings, engine: Engine | None = None) -> None:
        self.settings = settings
        self.workspace = Workspace(settings.workspace)
        self.accounts = Accounts(settings.workspace)
        self.shared = bool(self.accounts.names())  # people sign in, and may be at other machines
        self.models = Models(lambda: engine or self._new_engine())

    def engine(self) -> Engine:
        """The engine, once it has loaded. Raises ModelError if it cannot."""
        return self.models.wait()

    def _new_engine(self) -> Engine:
        from lihe.engine import Engine

        return Engine(self.settings)
