"""Labelling on a Ray cluster: one engine for each actor, and each photo's expressions together."""

import logging
import os
import pickle
import re
import socket
import tempfile
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lihe.checkpoints.catalogue import SUFFIX, UNTRAINED, Catalogue
from lihe.errors import LiheError, ModelError
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.tasks.labelling.answering import Answered, Work, answer_photos

if TYPE_CHECKING:
    from lihe.engine import Engine

T = TypeVar("T")

PHOTOS_A_TASK = 8
# Work is handed over in waves, to keep memory flat. Each worker loads its models again after this many tasks.
TASKS_A_WAVE = 1000
CPUS_A_WORKER = 2
WORKER_BYTES = 4 * 10**9
# A photo that ends its worker every time must not be tried for ever.
TASK_RETRIES = 5


def new_engine(settings: Settings) -> "Engine":
    from lihe.engine import Engine

    return Engine(settings)


class Cluster:
    """Takes an Engine's place in labelling. Every node must see the photos under the paths that they have here.

    Without `workers` there is one for each GPU, else as many as the processors and the memory allow.
    """

    def __init__(
        self,
        address: str,
        settings: Settings | None = None,
        workers: int | None = None,
        make_engine: Callable[[Settings], "Engine"] = new_engine,
    ) -> None:
        if not re.fullmatch(r"auto|[^/]+:\d{1,5}", address):
            raise LiheError(f'"{address}" is not a running Ray cluster. Give its head as HOST:PORT, or "auto".')
        self.address, self.workers, self._make_engine = address, workers, make_engine
        settings = settings or Settings()
        # The checkpoint is fixed now and travels with the work, so the nodes need not see the workspace.
        catalogue = Catalogue(settings)
        self._settings = settings.model_copy(update={"checkpoint": catalogue.chosen})
        name = catalogue.chosen
        self._weights = None if name == UNTRAINED else catalogue.path(name).read_bytes()
        self._provenance = make_engine(self._settings).describe()

    def describe(self) -> dict[str, Any]:
        return self._provenance

    def load(self, progress: Progress = quiet) -> None:
        """Connect. The models load on the workers, when they start."""
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError as error:
            raise LiheError(
                'Ray is not installed. In the checkout, run `.venv/bin/pip install -e ".[ray]"`.'
            ) from error
        progress("Connecting to Ray", 0, None)
        try:
            if self.address != "auto":  # Ray itself would try a wrong address for minutes
                host, _, port = self.address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
            ray.init(self.address, ignore_reinit_error=True, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, ValueError, RuntimeError) as error:
            raise LiheError(f'The Ray cluster at "{self.address}" cannot be reached: {error}') from error

    def answer(self, works: Iterable[Work], one: bool) -> Generator[Answered, None, None]:
        """In the order in which they end, each once. Ray gives a dead worker's photos to another."""
        import ray.data

        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # see the extra in pyproject.toml
        workers, each = share_out(ray.cluster_resources(), self.workers, self._settings.device != "cpu")
        tasks = ({"works": pickle.dumps(some)} for some in _chunks(works, PHOTOS_A_TASK))
        try:
            for wave in _chunks(tasks, workers * TASKS_A_WAVE):
                answers = ray.data.from_items(wave, override_num_blocks=len(wave)).map_batches(
                    Worker,
                    batch_size=1,
                    fn_constructor_args=(self._make_engine, self._settings, self._weights, one),
                    compute=ray.data.ActorPoolStrategy(size=min(workers, len(wave)), max_tasks_in_flight_per_actor=2),
                    max_task_retries=TASK_RETRIES,
                    **each,
                )
                for batch in answers.iter_batches(batch_size=None, prefetch_batches=0):
                    for result in map(pickle.loads, batch["answered"]):
                        if isinstance(result, LiheError):
                            raise result
                        yield from (Answered(key, self._provenance, said) for key, said in result)
        except ray.exceptions.RayError as error:
            raise LiheError(f"The Ray cluster failed. Run the same command to go on.\n{error}") from error


class Worker:
    """Runs in a Ray actor. Work and answers travel pickled, since Arrow has no type for them."""

    def __init__(
        self, make_engine: Callable[[Settings], "Engine"], settings: Settings, weights: bytes | None, one: bool
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="lihe-")
        # No cache: a worker sees each photo once.
        changes: dict[str, Any] = {"workspace": Path(self._folder.name), "cache_gb": 0}
        if weights:
            changes["checkpoint"] = str(Path(self._folder.name, f"checkpoint{SUFFIX}"))
            Path(changes["checkpoint"]).write_bytes(weights)
        # Made at the first call, whose errors reach the user as they are.
        self._engine, self._one = cache(partial(make_engine, settings.model_copy(update=changes))), one

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        works = [work for some in batch["works"] for work in pickle.loads(some)]
        result: object
        try:
            self._engine().load()
            result = [(answered.key, answered.said) for answered in answer_photos(self._engine(), works, self._one)]
        except ModelError as error:
            result = ModelError(f"On a Ray worker: {error}")
        return {"answered": [pickle.dumps(result)]}


def share_out(resources: dict[str, float], workers: int | None, use_gpus: bool) -> tuple[int, dict[str, float]]:
    """How many workers to start on a cluster with these resources, and what each one takes."""
    cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0)) if use_gpus else 0
    most = gpus or cpus
    if not cpus or (workers or 1) > most:
        raise LiheError(f"The cluster has {cpus} processors and {gpus} GPUs: too few for {workers or 1} workers.")
    workers = workers or gpus or max(min(cpus // CPUS_A_WORKER, int(resources.get("memory", 0) // WORKER_BYTES)), 1)
    # A whole share of a large node might fit on no small one.
    return workers, {"num_cpus": min(cpus // workers, CPUS_A_WORKER), "num_gpus": 1 if gpus else 0}


def answer_on(engine: "Engine | Cluster", works: Iterable[Work], one: bool) -> Generator[Answered, None, None]:
    return engine.answer(works, one) if isinstance(engine, Cluster) else answer_photos(engine, works, one)


def _chunks(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    while some := list(islice(rest, size)):
        yield some
