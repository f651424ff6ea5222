"""A student: an Ultralytics detector trained on the workspace's labels, with a fixed list of expressions as classes."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from lihe.errors import LiheError
from lihe.files import write_whole
from lihe.formats.naming import safe_name
from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.tasks.exporting import Choice, ExportReport, export
from lihe.workspace import Workspace

STRIDE = 32


@dataclass(frozen=True)
class StudentRecipe:
    name: str = "student"
    model: str = "yolo11n.pt"  # weights to start from, by name or file, or a YAML to start from nothing
    epochs: int = 50
    size: int = 640  # of the longer side, in pixels
    batch: int = 16
    device: str = field(default_factory=lambda: Settings().device)

    def __post_init__(self) -> None:
        if safe_name(self.name) != self.name:
            raise LiheError(f'"{self.name}" cannot be a file\'s name. Try "{safe_name(self.name)}".')
        if Path(self.model).suffix not in (".pt", ".yaml", ".yml") or "://" in self.model:
            raise LiheError('The model is an Ultralytics name or file, such as "yolo11n.pt" or "yolo11n.yaml".')
        if min(self.epochs, self.batch) < 1 or self.size < 2 * STRIDE or self.size % STRIDE:
            raise LiheError("Epochs and batch are at least 1, and the size is a multiple of 32 from 64 up.")


@dataclass(frozen=True)
class Student:
    weights: Path
    data: ExportReport
    scores: dict[str, float]  # Ultralytics' own, on the validation photos: map50, map, precision and recall

    def summary(self) -> list[str]:
        scores = self.scores
        return [
            *self.data.summary(),
            f"On the validation photos: mAP50 {scores['map50']:.3f}, mAP50-95 {scores['map']:.3f}, "
            f"precision {scores['precision']:.3f}, recall {scores['recall']:.3f}",
            f"Weights: {self.weights}",
            f'Use them as the detector with: lihe serve --detector "{self.weights}"',
        ]


def weights_of(workspace: Workspace, name: str) -> Path:
    return workspace.folder / "students" / f"{name}.pt"


def train_student(
    workspace: Workspace,
    choice: Choice,
    recipe: StudentRecipe,
    *,
    overwrite: bool = False,
    progress: Progress = quiet,
) -> Student:
    """Export the labels and train on them. If it is stopped, the same call goes on from the last whole epoch."""
    weights = weights_of(workspace, recipe.name)
    if not choice.classes:
        raise LiheError('A student needs its classes. Give each expression, such as --class "all the cars=car".')
    if weights.exists() and not overwrite:
        raise LiheError(f'There is a student named "{recipe.name}". Give another name, or replace it with --overwrite.')
    work = weights.with_name(f".work-{recipe.name}")
    shutil.rmtree(work / "data", ignore_errors=True)
    data = export(workspace, work / "data", "yolo", replace(choice, photos=True), progress=progress)
    try:
        _check(data, work / "data")
        scores = _train(work, _plan(work, recipe, choice.seed), progress)
    finally:
        shutil.rmtree(work / "data", ignore_errors=True)
    card = {"recipe": asdict(recipe), "choice": asdict(choice), "data": data.as_dict(), "scores": scores}
    write_whole(weights.with_suffix(".json"), json.dumps(card, indent=2).encode())
    (work / "run" / "weights" / "best.pt").replace(weights)
    shutil.rmtree(work)
    return Student(weights, data, scores)


def _check(data: ExportReport, folder: Path) -> None:
    for part, use in (("train", "train on"), ("val", "validate on")):
        if not any(file.stat().st_size for file in folder.glob(f"labels/{part}/*.txt")):
            raise LiheError(
                f"None of the {data.photos:,} photos that are answered for every class is a {part} photo with a box, "
                f"so there is nothing to {use}. Label more photos, or give another --split."
            )


def _plan(work: Path, recipe: StudentRecipe, seed: int) -> dict[str, Any]:
    """What the worker is to do. An earlier run is kept only if it had the same plan and the same labels."""
    labels = hashlib.sha256((work / "data" / "data.yaml").read_bytes())
    for file in sorted(work.glob("data/labels/*/*.txt")):
        labels.update(f"{file.parent.name}/{file.name}".encode() + file.read_bytes())
    model = Path(recipe.model)
    plan = asdict(recipe) | {"seed": seed, "labels": labels.hexdigest()}
    plan["model"] = str(model.resolve()) if model.is_file() else recipe.model
    file = work / "plan.json"
    if not file.exists() or file.read_text() != json.dumps(plan):
        shutil.rmtree(work / "run", ignore_errors=True)
        write_whole(file, json.dumps(plan).encode())
    return plan


def _train(work: Path, plan: dict[str, Any], progress: Progress) -> dict[str, float]:
    # In a process of its own: Ultralytics patches torch, Pillow and OpenCV, and reads its settings when imported.
    settings = work / "settings"
    settings.mkdir(exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ULTRALYTICS_")}
    environment |= {"YOLO_CONFIG_DIR": str(settings), "YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0"}
    command = [sys.executable, "-P", "-m", "lihe.tasks.student_worker", str(work)]
    said: dict[str, Any] = {}
    progress("Starting Ultralytics", 0, None)
    with (
        (work / "log.txt").open("wb") as log,
        subprocess.Popen(command, cwd=work.parent, env=environment, stdout=subprocess.PIPE, stderr=log) as worker,
    ):
        try:
            for line in worker.stdout or ():
                said = json.loads(line)
                if "done" in said:
                    progress("Training the student", said["done"], said["total"])
        except BaseException:
            worker.kill()
            raise
    if "scores" not in said:
        cause = said.get("error", f"its process ended with status {worker.returncode}")
        raise LiheError(f"Ultralytics could not train {plan['model']}: {cause}. Its log is {work / 'log.txt'}.")
    return dict(said["scores"])
