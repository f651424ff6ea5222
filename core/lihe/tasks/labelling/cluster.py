"""Labelling on a Ray cluster: one engine for each actor, and each photo's expressions together."""

import logging
import math
import os
import pickle
import re
import socket
import warnings
from collections.abc import Callable, Generator, Iterable
from itertools import batched
from typing import Any

from lihe.errors import LiheError
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.tasks.labelling.answering import Answered, Work
from lihe.tasks.labelling.workers import PHOTOS_A_TASK, MakeEngine, Worker, Workers, new_engine

# Work is handed over in waves, to keep memory flat. Each worker loads its models again after this many tasks.
TASKS_A_WAVE = 1000
CPUS_A_WORKER = 2
WORKER_BYTES = 4 * 10**9
# A photo that ends its worker every time must not be tried for ever.
TASK_RETRIES = 5


class Cluster(Workers):
    """Every node must see the photos under the paths that they have here.

    Without `workers` there is one for each GPU, else as many as the processors and the memory allow.
    """

    def __init__(
        self,
        address: str,
        settings: Settings | None = None,
        workers: int | None = None,
        make_engine: MakeEngine = new_engine,
    ) -> None:
        if not re.fullmatch(r"auto|[^/]+:\d{1,5}", address):
            raise LiheError(f'"{address}" is not a running Ray cluster. Give its head as HOST:PORT, or "auto".')
        super().__init__(settings, make_engine)
        self.address, self.workers = address, workers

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

    def answer(self, works: Iterable[Work], one: bool) -> Generator[Answered]:
        """Ray gives a dead worker's photos to another."""
        import ray.data

        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # see the extra in pyproject.toml
        workers, each = share_out(ray.cluster_resources(), self.workers, self._settings.device != "cpu")
        size = max(PHOTOS_A_TASK, self._settings.batch_size(on_gpu=each["num_gpus"] > 0))
        tasks = ({"works": pickle.dumps(some)} for some in batched(works, size, strict=False))
        try:
            for wave in batched(tasks, workers * TASKS_A_WAVE, strict=False):
                answers = ray.data.from_items(list(wave), override_num_blocks=len(wave)).map_batches(
                    RayWorker,
                    batch_size=1,
                    fn_constructor_args=(self._make_worker, one),
                    compute=ray.data.ActorPoolStrategy(size=min(workers, len(wave)), max_tasks_in_flight_per_actor=2),
                    max_task_retries=TASK_RETRIES,
                    **each,
                )
                for batch in answers.iter_batches(batch_size=None, prefetch_batches=0):
                    for reply in batch["reply"]:
                        yield from self._unpacked(pickle.loads(reply))
        except ray.exceptions.RayError as error:
            raise LiheError(f"The Ray cluster failed. Run the same command to go on.\n{error}") from error


class RayWorker:
    """An actor. Work and answers travel pickled, since Arrow has no type for them."""

    def __init__(self, make_worker: Callable[[], Worker], one: bool) -> None:
        self._worker, self._one = make_worker(), one

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        works = [work for some in batch["works"] for work in pickle.loads(some)]
        return {"reply": [pickle.dumps(self._worker.answer(works, self._one))]}


def share_out(resources: dict[str, float], workers: int | None, use_gpus: bool) -> tuple[int, dict[str, float]]:
    """How many workers to start on a cluster with these resources, and what each one takes."""
    cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0)) if use_gpus else 0
    if (workers or 1) > cpus:
        raise LiheError(f"The cluster has {cpus} processors: too few for {workers or 1} workers.")
    workers = workers or gpus or max(min(cpus // CPUS_A_WORKER, int(resources.get("memory", 0) // WORKER_BYTES)), 1)
    # Workers may share a GPU. Ray counts in ten-thousandths, so a share is rounded down to those.
    gpu = 10_000 // math.ceil(workers / gpus) / 10_000 if gpus else 0
    # A whole share of a large node might fit on no small one.
    return workers, {"num_cpus": min(cpus // workers, CPUS_A_WORKER), "num_gpus": gpu}
