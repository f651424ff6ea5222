"""The Data tab's routes: import, batch labelling, export and the student."""

import os
import re
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from anyio import open_file
from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from lihe.answers import Answer
from lihe.errors import LiheError
from lihe.formats.writing import format_named
from lihe.tasks import labelling, transfers
from lihe.tasks.exporting import Choice, Labels, classes_from, shares_from
from lihe.tasks.importing import Trust
from lihe.tasks.importing_photos import SPARE_BYTES
from lihe.tasks.labelling.batches import Scope
from lihe.tasks.student import StudentRecipe
from lihe.workspace import Job
from lihe_app.access.visitors import Visitor
from lihe_app.routes.common import Calls, Name, PathId, Share, Text, Who

MAX_UPLOAD_BYTES = 20 * 10**9  # for one file
MAX_UPLOAD_FILES = 200_000
TRIAL_PHOTOS = 4
TRIAL_ANSWERS_SHOWN = 60
TOKEN = r"^[0-9a-f]{32}$"
# Only weights that Ultralytics publishes: a .pt file is a pickle, so a visitor does not get to name one.
StudentModel = Literal["yolo11n.pt", "yolo11s.pt", "yolo11m.pt", "yolo11n.yaml"]
# Reports name the command line's options. On the page, these controls do the same.
CONTROLS = {
    "--reviewed": "“Drawn by people”",
    "--predictions": "“From a model”",
    "--trust-model": "“Trust the model”",
    "--in-place": "“Leave its photos in place”",
    "--accepted": "“With bulk accepted”",
    "--pseudo": "“With the model’s”",
    "--class": "“Classes”",
    "--split": "“Split”",
    "--overwrite": "“Replace an earlier one”",
    "`lihe label --ask`": "“Label in batch”",
}
OPTION = re.compile(rf"(?<= )({'|'.join(CONTROLS)})(?![\w-])")

router = APIRouter(prefix="/studio/api/data")


class Importing(BaseModel):
    upload: Annotated[str, Field(pattern=TOKEN)]
    path: Name = ""
    dataset: Name = ""
    split: Name = ""
    boxes: Literal["weak", "reviewed", "predictions", "trust_model"] = "weak"
    all_present: bool = False
    in_place: bool = False
    dry_run: bool = False


class Labelling(BaseModel):
    dataset: Name = ""
    expressions: Text = ""
    scope: Scope = "pending"
    one: bool = False

    @property
    def batch(self) -> labelling.Batch:
        return labelling.Batch(self.dataset or None, self.expressions.strip().splitlines(), self.scope, self.one)


class Choosing(BaseModel):
    dataset: Name = ""
    labels: Labels = "reviewed"
    min_confidence: Share = 0
    classes: Text = ""
    split: Name = ""
    group_by: Name = ""
    photos: bool = True
    overwrite: bool = False

    @property
    def choice(self) -> dict[str, Any]:
        shares = shares_from(self.split) if self.split.strip() else None
        classes, group_by = classes_from(self.classes.splitlines()), self.group_by.strip() or None
        return asdict(
            Choice(self.labels, self.dataset or None, self.min_confidence, self.photos, classes, shares, group_by)
        )


class Exporting(Choosing):
    format: Name
    folder: Name = ""


class StudentTraining(Choosing):
    name: Name
    model: StudentModel
    epochs: Annotated[int, Field(le=10_000)]
    size: Annotated[int, Field(le=4096)]


class Named(BaseModel):
    name: Name


@router.get("/state")
def state(visitor: Who) -> dict[str, Any]:
    workspace = visitor.workspace
    datasets = [asdict(each) | workspace.items.statuses(each.name) for each in workspace.datasets.all()]
    latest = (job for kind in (labelling.KIND, *transfers.WORK) for job in workspace.jobs.recent(kind, 1))
    return {"datasets": datasets, "jobs": {job.kind: _view(job) for job in latest}}


def _view(job: Job) -> dict[str, Any]:
    shown = {key: job.progress.get(key) for key in ("stage", "done", "total", "refused")}
    if job.kind == labelling.KIND:
        shown["lines"] = [labelling.summary(job)]
    else:
        shown["lines"] = [_for_page(line) for line in job.progress.get("lines", [])]
        shown["error"] = job.error and _for_page(job.error)
    download = job.progress.get("download")
    about = {key: getattr(job, key) for key in ("id", "state", "active", "resumable", "cancel_requested")}
    return shown | about | {"download": download and Path(download).name}


def _for_page(text: str) -> str:
    return OPTION.sub(lambda option: CONTROLS[option[0]], text)


@router.post("/upload")
async def upload(
    request: Request,
    visitor: Who,
    token: Annotated[str, Query(pattern=TOKEN)],
    number: Annotated[int, Query(ge=0, lt=MAX_UPLOAD_FILES)],
    name: Annotated[str, Query(min_length=1, max_length=1000)],
) -> dict[str, int]:
    room = shutil.disk_usage(visitor.workspace.folder).free - SPARE_BYTES
    limit, size = min(room, MAX_UPLOAD_BYTES), 0
    cause = "the workspace's disk has no room for it" if limit == room else f"it is over {limit // 10**9} GB"
    refusal = HTTPException(413, f"the file was not uploaded, as {cause}.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    place = transfers.upload_place(visitor.workspace, token, number, name)
    draft = place.with_suffix(".part")
    try:
        async with await open_file(draft, "wb") as file:
            async for chunk in request.stream():
                if (size := size + len(chunk)) > limit:
                    raise refusal
                await file.write(chunk)
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)
    return {"bytes": size}


@router.post("/import")
def import_(visitor: Who, form: Importing) -> int:
    trust = Trust(all_present=form.all_present, **({} if form.boxes == "weak" else {form.boxes: True}))
    parameters = form.model_dump(include={"upload", "dataset", "in_place", "dry_run"})
    parameters |= {"split": form.split, "trust": asdict(trust)}
    parameters["paths"] = [path] if (path := _own_path(visitor, form.path)) else []
    return transfers.start(visitor.workspace, "import", parameters).id


@router.post("/estimate")
def estimate(visitor: Who, form: Labelling) -> dict[str, str]:
    return {"text": str(labelling.estimate(visitor.workspace, form.batch))}


@router.post("/trial")
async def trial(visitor: Who, form: Labelling, calls: Calls) -> dict[str, Any]:
    batch = form.batch
    tried = await calls.run(visitor, lambda engine: labelling.trial(visitor.workspace, engine, batch, TRIAL_PHOTOS))
    answers = [
        {
            "photo": {"digest": each.photo.digest, "size": each.photo.size, "name": each.photo.name},
            "text": str(each).removeprefix(f"{each.photo.name}: "),
            "boxes": [target.box for target in each.said.targets] if isinstance(each.said, Answer) else [],
        }
        for each in tried.answers[:TRIAL_ANSWERS_SHOWN]
    ]
    return {"text": str(tried.estimate), "answers": answers}


@router.post("/label")
def label(visitor: Who, form: Labelling, calls: Calls) -> int:
    job = labelling.start(visitor.workspace, form.batch)
    labelling.run_in_background(visitor.workspace, calls.models.wait, job.id)
    return job.id


@router.post("/export")
def export(visitor: Who, form: Exporting) -> int:
    format_named(form.format)
    parameters = form.model_dump(include={"format", "overwrite"})
    parameters |= {"choice": form.choice, "folder": _own_path(visitor, form.folder)}
    return transfers.start(visitor.workspace, "export", parameters).id


@router.post("/student")
def student(visitor: Who, form: StudentTraining) -> int:
    recipe = StudentRecipe(form.name.strip(), form.model, form.epochs, form.size)
    parameters = {"choice": form.choice, "recipe": asdict(recipe), "overwrite": form.overwrite}
    return transfers.start(visitor.workspace, "student", parameters).id


@router.post("/jobs/{job_id}/cancel")
def cancel(visitor: Who, job_id: PathId) -> None:
    visitor.workspace.jobs.cancel(job_id)


@router.post("/jobs/{job_id}/resume")
def resume(visitor: Who, job_id: PathId, calls: Calls) -> None:
    workspace = visitor.workspace
    kind = workspace.jobs.get(job_id).kind
    if kind == labelling.KIND:
        labelling.run_in_background(workspace, calls.models.wait, workspace.jobs.resume(job_id).id)
    elif kind in transfers.WORK:
        transfers.resume(workspace, job_id)
    else:
        raise LiheError(f"A {kind} job is resumed where it was started.")


@router.get("/jobs/{job_id}/file")
def download(visitor: Who, job_id: PathId) -> FileResponse:
    file = transfers.download(visitor.workspace, visitor.workspace.jobs.get(job_id))
    return FileResponse(file, filename=file.name, media_type="application/octet-stream")


@router.post("/delete")
def delete(visitor: Who, dataset: Named) -> None:
    visitor.workspace.delete_dataset(dataset.name)


def _own_path(visitor: Visitor, typed: str) -> str | None:
    """A path on the server, which only the person at this machine may name."""
    if not (path := typed.strip().strip('"')):
        return None
    if visitor.mode != "local":
        raise HTTPException(403, "Folders on the server can be named only on its command line.")
    place = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user)
    if not place.is_absolute() or "\0" in path:
        raise LiheError(f"Give the whole path of {path}, such as {Path.home() / 'photos'}.")
    return str(place)
