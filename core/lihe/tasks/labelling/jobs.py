"""A batch as a job: each photo's answers are stored with the job's progress, so it can stop and go on anywhere."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from lihe.analysis.study import counted
from lihe.errors import LiheError
from lihe.progress import Progress, quiet
from lihe.tasks.labelling.answering import Answered
from lihe.tasks.labelling.batches import KIND, Batch, duration, effort_of, works
from lihe.tasks.labelling.workers import Workers, answer_on
from lihe.workspace import Job, Run, RunningJob, Wanted, Workspace
from lihe.workspace.jobs import LEASE_SECONDS

if TYPE_CHECKING:
    from lihe.engine import Engine

log = logging.getLogger(__name__)

# A photo that ends the process must not end it again at every start of the server.
MAX_FRUITLESS_STARTS = 3


def current_run(workspace: Workspace, provenance: Mapping[str, Any], one: bool = False, name: str | None = None) -> Run:
    """The run for the answers of an engine that describes itself so."""
    usual = f"{provenance['checkpoint']}{', one target' if one else ''}"
    return workspace.runs.ensure(name or usual, {**provenance, "one": True} if one else provenance)


def start(workspace: Workspace, batch: Batch) -> Job:
    """Queue the batch, for `run` or `run_in_background`. If it is the last job's and that stopped early, it goes on."""
    workspace.items.statuses(batch.dataset)  # refuses an unknown data set now, not in the job
    for last in workspace.jobs.recent(KIND, 1):
        if last.resumable and Batch(**last.parameters) == batch:
            return workspace.jobs.resume(last.id)
    return workspace.jobs.create(KIND, asdict(batch))


def run(
    workspace: Workspace, get_engine: Callable[[], Engine | Workers], job_id: int, progress: Progress = quiet
) -> Job:
    """Do a queued or interrupted job on this thread, and give it as it ended."""
    with workspace.jobs.running(job_id) as job:
        job.check()
        # What failed before is still due, and is tried again.
        done = job.progress.get("done", 0) - job.progress.get("failed", 0)
        job.report(done=done, failed=0, first_error=None, starts=job.progress.get("starts", 0) + 1)
        _work(workspace, get_engine(), job, progress)
    return workspace.jobs.get(job_id)


def run_in_background(workspace: Workspace, get_engine: Callable[[], Engine], job_id: int) -> threading.Thread:
    def work() -> None:
        try:
            run(workspace, get_engine, job_id)
        except Exception as error:
            log.error("Labelling stopped: %s", error, exc_info=not isinstance(error, LiheError))

    thread = threading.Thread(target=work, name="labelling", daemon=True)
    thread.start()
    return thread


def resume_interrupted(workspace: Workspace, get_engine: Callable[[], Engine]) -> threading.Thread | None:
    """Go on with the last job if its process died. For when the server starts."""
    for job in workspace.jobs.recent(KIND, 1):
        if job.state == "interrupted" and job.progress.get("starts", 0) < MAX_FRUITLESS_STARTS:
            return run_in_background(workspace, get_engine, job.id)
        if job.active:  # or so it seems, until its lease ends, if another process now has its process's id
            timer = threading.Timer(LEASE_SECONDS, resume_interrupted, (workspace, get_engine))
            timer.daemon = True
            timer.start()
    return None


def summary(job: Job) -> str:
    """Where a job stands, in a sentence or two."""
    done, total, failed, seconds = (job.progress.get(key, 0) for key in ("done", "total", "failed", "seconds"))
    far = f"{done:,} of {counted(total, 'expression')}"
    if job.active and job.cancel_requested:
        text = f"Stopping after this photo, at {far}."
    elif job.active and not total:
        text = "Loading the models."
    elif job.active:
        left = f", about {duration(seconds / done * (total - done))} left" if done and seconds else ""
        text = f"Labelling: {far}{left}."
    elif job.state == "done":
        text = (
            f"Labelled {counted(done - failed, 'expression')} in {duration(seconds)}."
            if done
            else "Nothing was left to label."
        )
    else:
        text = f"{job.state.capitalize()}{f' at {far}' if total else ''}. {job.error or ''}".strip()
    return f"{text} {failed:,} failed; the first: {job.progress['first_error']}" if failed else text


def _work(workspace: Workspace, engine: Engine | Workers, job: RunningJob, progress: Progress) -> None:
    batch = Batch(**job.parameters)
    named = current_run(workspace, engine.describe(), batch.one, batch.run)
    wanted = batch.wanted(named.id)
    photo_ids, items = workspace.backlog.photos(wanted)
    job.report(total=job.progress["done"] + items, run=named.name)
    if not items:
        return
    engine.load(progress)
    progress("Labelling", job.progress["done"], job.progress["total"])
    since = time.perf_counter()
    with closing(answer_on(engine, works(workspace, wanted, photo_ids), batch.one)) as answers:
        for answered in answers:
            seconds, since = time.perf_counter() - since, time.perf_counter()
            with workspace.transaction():
                _store(workspace, batch, wanted, answered, job, seconds)
            progress("Labelling", job.progress["done"], job.progress["total"])
            if job.progress["done"] < job.progress["total"]:
                job.check()


def _store(
    workspace: Workspace, batch: Batch, wanted: Wanted, answered: Answered, job: RunningJob, seconds: float
) -> None:
    said, due = answered.said, workspace.backlog.of_photo(wanted, answered.key)
    new = [item for item in due.new if item.expression in said]
    added = {made.id: item.expression for made, item in zip(workspace.items.add_many(new), new, strict=True)}
    results = [(item_id, said[text]) for item_id, text in (due.items | added).items() if text in said]
    named = current_run(workspace, answered.provenance, batch.one, batch.run)
    workspace.predictions.add_many(named, results, current=True)
    errors = [str(result) for _, result in results if isinstance(result, LiheError)]
    good, before = len(results) - len(errors), job.progress
    job.report(
        done=before["done"] + len(results),
        total=max(before["total"], before["done"] + len(results)),
        failed=before["failed"] + len(errors),
        first_error=before["first_error"] or next(iter(errors), None),
        seconds=before.get("seconds", 0) + seconds,
        effort=before.get("effort", 0) + (effort_of(1, good) if good else 0),
        run=named.name,
        starts=0,
    )
