"""Imports, exports and students as jobs, which outlive the page that starts them, with their uploads and downloads."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lihe.errors import LiheError
from lihe.files import write_whole
from lihe.progress import Progress
from lihe.tasks.exporting import Choice, export
from lihe.tasks.importing import Trust, Upload, import_files
from lihe.tasks.student import StudentRecipe, train_student
from lihe.workspace import Job, NotFoundError, RunningJob, Workspace

KEPT_SECONDS = 24 * 60 * 60
REPORT_EVERY_SECONDS = 0.5
REFUSALS_SHOWN = 200

log = logging.getLogger(__name__)


def upload_place(workspace: Workspace, token: str, number: int, name: str) -> Path:
    """Where to write one file of an upload. The visitor's name for it is kept as text, and is never a path."""
    folder = _folder(workspace, f"upload-{token}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{number}.name").write_bytes(name.encode())
    return folder / f"{number}.file"


def start(workspace: Workspace, kind: str, parameters: Mapping[str, Any]) -> Job:
    """Run an "import", an "export" or a "student" in the background."""
    for old in workspace.folder.glob("transfers/*"):
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(old)
    return _in_background(workspace, workspace.jobs.create(kind, parameters))


def resume(workspace: Workspace, job_id: int) -> Job:
    return _in_background(workspace, workspace.jobs.resume(job_id))


def download(workspace: Workspace, job: Job) -> Path:
    """The file that a job made."""
    if "download" in job.progress and (file := workspace.folder / job.progress["download"]).is_file():
        return Path(file)
    raise NotFoundError("That file is no longer kept. Make it again.")


def _folder(workspace: Workspace, name: str) -> Path:
    return workspace.folder / "transfers" / name


def _in_background(workspace: Workspace, job: Job) -> Job:
    def run() -> None:
        try:
            with workspace.jobs.running(job.id) as running:
                WORK[job.kind](workspace, running, _reporter(running))
        except Exception as error:  # the job now says that it failed, and why
            log.error("The %s failed: %s", job.kind, error, exc_info=not isinstance(error, LiheError | OSError))

    threading.Thread(target=run, name=job.kind, daemon=True).start()
    return job


def _reporter(job: RunningJob) -> Progress:
    last = 0.0

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal last
        if time.monotonic() - last > REPORT_EVERY_SECONDS or stage != job.progress.get("stage"):
            job.check()
            job.report(stage=stage, done=done, total=total)
            last = time.monotonic()

    return report


def _offer(workspace: Workspace, job: RunningJob, file: Path) -> None:
    job.report(download=file.relative_to(workspace.folder).as_posix())


def _import(workspace: Workspace, job: RunningJob, progress: Progress) -> None:
    options = dict(job.parameters)
    sent = _folder(workspace, f"upload-{options.pop('upload')}")
    files: list[Upload | str] = [
        Upload(file, file.with_suffix(".name").read_bytes().decode())
        for file in sorted(sent.glob("*.file"), key=lambda file: int(file.stem))
    ]
    files += options.pop("paths")
    report = import_files(workspace, files, trust=Trust(**options.pop("trust")), progress=progress, **options)
    job.report(lines=list(report.summary()), refused=[asdict(refused) for refused in report.refused[:REFUSALS_SHOWN]])
    if len(report.refused) > REFUSALS_SHOWN:
        listed = _folder(workspace, f"job-{job.id}") / "refused.txt"
        write_whole(listed, "".join(f"{refused}\n" for refused in report.refused).encode(), durable=False)
        _offer(workspace, job, listed)
    if not report.dry_run:
        shutil.rmtree(sent, ignore_errors=True)


def _export(workspace: Workspace, job: RunningJob, progress: Progress) -> None:
    name, folder = job.parameters["format"], job.parameters["folder"]
    out = Path(folder) if folder else _folder(workspace, f"job-{job.id}") / f"lihe-{name}.zip"
    choice, overwrite = Choice(**job.parameters["choice"]), job.parameters["overwrite"] or not folder
    report = export(workspace, out, name, choice, overwrite=overwrite, progress=progress)
    job.report(lines=[*([f"Wrote {out}"] if folder else []), *report.summary()])
    if not folder:
        _offer(workspace, job, out)


def _student(workspace: Workspace, job: RunningJob, progress: Progress) -> None:
    choice, recipe = Choice(**job.parameters["choice"]), StudentRecipe(**job.parameters["recipe"])
    student = train_student(workspace, choice, recipe, overwrite=job.parameters["overwrite"], progress=progress)
    job.report(lines=student.summary())
    _offer(workspace, job, student.weights)


WORK: dict[str, Callable[[Workspace, RunningJob, Progress], None]] = {
    "import": _import,
    "export": _export,
    "student": _student,
}
