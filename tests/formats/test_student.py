"""A tiny detector is really trained, from a YAML."""

import json
import random
import time
from dataclasses import asdict

import pytest

from format_cases import SIZE, bring, picture, save
from lihe import Engine, LiheError, Settings
from lihe.boxes import overlaps
from lihe.photos import Photo
from lihe.tasks import transfers
from lihe.tasks.exporting import Choice
from lihe.tasks.student import StudentRecipe, train_student

TINY = """\
nc: 1
backbone:
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
head:
  - [[3], 1, Detect, [nc]]
"""
CHOICE = Choice(classes={"the red card": "red card"})


def scene(folder, number):
    dice = random.Random(number)
    x, y = dice.randrange(90), dice.randrange(60)
    box = (x, y, x + dice.randrange(45, 70), y + dice.randrange(40, 60))
    save(folder / f"{number}.png", picture(number, box, blues=[]))
    return {"image": f"{number}.png", "expression": "the red card", "boxes": [box]}


def test_a_student_learns_resumes_and_serves_as_the_detector(workspace, tmp_path, engine, monkeypatch):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    bring(workspace, tmp_path, [scene(tmp_path, number) for number in range(50)])
    (tmp_path / "tiny.yaml").write_text(TINY)
    recipe = StudentRecipe("cards", str(tmp_path / "tiny.yaml"), epochs=20, size=128, batch=4, device="cpu")

    def stop_midway(stage, done, total):
        if stage == "Training the student" and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_student(workspace, CHOICE, recipe, progress=stop_midway)
    # Again as the page does it.
    job = transfers.start(
        workspace, "student", {"choice": asdict(CHOICE), "recipe": asdict(recipe), "overwrite": False}
    )
    while (job := workspace.jobs.get(job.id)).active:
        if job.progress.get("stage") == "Training the student":
            assert job.progress["done"] > 0.4 * job.progress["total"]
        time.sleep(0.05)
    assert job.error is None
    weights = transfers.download(workspace, job)
    assert json.loads(weights.with_suffix(".json").read_bytes())["scores"]["map50"] > 0.6
    assert sorted(file.name for file in weights.parent.iterdir()) == ["cards.json", "cards.pt"]
    with pytest.raises(LiheError, match="There is a student"):
        train_student(workspace, CHOICE, recipe)

    unseen = scene(tmp_path, 99)
    taught = Engine(Settings(workspace=workspace.folder, detector=str(weights)))
    taught.models.owl, taught.models.vlm = engine.models.owl, engine.models.vlm  # loaded already
    found = taught.models.scene(Photo.open(tmp_path / "99.png")).detections
    best = found.boxes[found.probabilities.argmax()].numpy() * [*SIZE, *SIZE]
    (target,) = taught.ground(tmp_path / "99.png", "the red card", one=True).targets
    assert found.names == ["red card"] and overlaps([best, target.box], unseen["boxes"]).min() > 0.5
    # Ultralytics' own Image.open would try to install a package here.
    with pytest.raises(LiheError, match="not a photo"):
        Photo("page.jpg", b"<html>").check()


def test_a_student_needs_classes_and_boxes_to_validate_on(workspace, tmp_path):
    bring(workspace, tmp_path, [scene(tmp_path, 0)])
    with pytest.raises(LiheError, match="needs its classes"):
        train_student(workspace, Choice(), StudentRecipe())
    with pytest.raises(LiheError, match="nothing to validate on"):
        train_student(workspace, Choice(classes=CHOICE.classes, shares=(1, 0, 0)), StudentRecipe())


@pytest.mark.parametrize("wrong", [{"name": "../up"}, {"model": "yolo"}, {"size": 100}, {"epochs": 0}])
def test_a_wrong_recipe_is_refused(wrong):
    with pytest.raises(LiheError):
        StudentRecipe(**wrong)
