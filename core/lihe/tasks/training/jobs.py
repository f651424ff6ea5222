"""Starting, running and describing a training job."""

import json
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import BaseModel

from lihe.analysis.figures import METRICS
from lihe.checkpoints.cards import Scores
from lihe.checkpoints.catalogue import Catalogue
from lihe.errors import LiheError
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.tasks.training.labels import BYTES_FOR_A_LABEL, Plan, disk_need
from lihe.workspace import Job, Workspace

if TYPE_CHECKING:
    from lihe.training.loop import Point

KIND = "training"


class Result(BaseModel):
    """What a finished job has under "result" in its progress."""

    name: str
    activated: bool
    verdict: str  # why it is or is not active
    validated_on: int
    before: Scores
    after: Scores
    fixed: list[int]  # items
    broken: list[int]
    words: list[str]  # what it learned of the team's own
    left_out: list[str]  # the first few photos that could not be read, and why

    @property
    def changes(self) -> list[tuple[str, float, float]]:
        """Each score that is defined, by its title, before and after."""
        pairs = ((title, self.before[key], self.after[key]) for key, title in METRICS.items())
        return [(title, before, after) for title, before, after in pairs if before is not None and after is not None]


def start(workspace: Workspace, settings: Settings, plan: Plan) -> Job:
    """Queue a job for `run` or `run_apart`. What can be refused is refused here."""
    catalogue = Catalogue(settings)
    plan = plan.model_copy(
        update={
            "parent": plan.parent or catalogue.chosen,
            "name": plan.name or catalogue.free_name(plan.recipe.grounder or "trained"),
        }
    )
    catalogue.card(str(plan.parent))
    catalogue.new_path(str(plan.name))
    labels, size = disk_need(workspace, plan)
    if not labels:
        raise LiheError(
            "There are no photos to train on. Import some first."
            if plan.labels == "none"
            else "There are no labels to train on. Review some answers, or import rows with `lihe import --reviewed`."
        )
    # Features give way to the cache's cap, but examples must all be kept.
    if (needed := labels * BYTES_FOR_A_LABEL) > (free := shutil.disk_usage(workspace.folder).free):
        raise LiheError(f"Training needs {needed / 1e9:.1f} GB of disk, and {free / 1e9:.1f} GB is free.")
    return workspace.jobs.create(KIND, {"plan": plan.model_dump(mode="json"), "labels": labels, "bytes": size})


def resume(workspace: Workspace) -> Job:
    """Queue the last job again. It goes on from its last whole epoch."""
    for job in workspace.jobs.recent(KIND, 1):
        if job.resumable:
            return workspace.jobs.resume(job.id)
    raise LiheError("No training run was cut short, so there is nothing to resume.")


def run(
    workspace: Workspace,
    settings: Settings,
    job_id: int,
    progress: Progress = quiet,
    plot: Callable[[Point], None] = lambda point: None,
) -> Job:
    """Do a queued job in this process, and give it as it ended."""
    with workspace.jobs.running(job_id) as job:
        from lihe.tasks.training.worker import Worker

        Worker(workspace, settings, job, progress, plot).work()
    return workspace.jobs.get(job_id)


def run_apart(settings: Settings, job_id: int) -> subprocess.Popen[bytes]:
    """Do it in a process of its own, so that neither its load nor its crash stops the page."""
    # On standard input, because other users can read a command line.
    key = settings.api_key.get_secret_value() if settings.api_key else None
    given = json.dumps({"job": job_id, "settings": settings.model_dump(mode="json") | {"api_key": key}})
    process = subprocess.Popen([sys.executable, "-m", "lihe.tasks.training"], stdin=subprocess.PIPE)
    threading.Thread(target=process.communicate, args=[given.encode()], daemon=True).start()
    return process


def summary(job: Job) -> str:
    """Where a job stands, in a sentence or two."""
    stage, done, total = (job.progress.get(key) for key in ("stage", "done", "total"))
    if job.state == "done":
        return Result(**job.progress["result"]).verdict
    if not job.active:
        return f"{job.state.capitalize()}. {job.error or 'The checkpoint in use has not changed.'}"
    if job.cancel_requested:
        return "Stopping."
    return f"{stage}: {done:,} of {total:,}." if stage and total else "Loading the models."
