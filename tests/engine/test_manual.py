"""The manual's commands and programs are run as they are printed."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from lihe import Settings
from lihe.checkpoints.catalogue import Catalogue
from lihe_app.cli import app

ROOT = Path(__file__).parents[2]


def blocks(page, language=""):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [block for tag, block in found if tag == language]


def test_every_command_and_setting_is_listed():
    commands, python = ((ROOT / "docs" / page).read_text("utf-8") for page in ("commands.md", "python.md"))
    assert [name for name in get_command(app).commands if f"`lihe {name}" not in commands] == []
    assert [name for name in Settings.model_fields if f"`{name}`" not in python] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_python_examples(corrected, photos, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(photos["coffee"], tmp_path)
    for program in blocks("python.md", "python"):
        exec(program, {})
    printed = capsys.readouterr().out
    assert "the spoon (" in printed
    assert 'Saved "trained-1"' in printed
    assert Catalogue(Settings()).active == "taught-1"


def test_the_recipe_for_grefcoco_on_a_miniature_copy(cached, slang, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train2014").mkdir()
    Path("grefcoco").mkdir()
    images, annotations, refs = [], [], []
    for number, (unit, split) in enumerate(zip(slang, ["train", "train", "val", "testA"], strict=False)):
        name = f"COCO_train2014_{number:012}.png"
        Path("train2014", name).write_bytes(unit.photo().data)
        images.append({"id": number, "file_name": name, "width": unit.size[0], "height": unit.size[1]})
        for side, (x1, y1, x2, y2) in enumerate(unit.lessons[5].boxes):
            annotation = {"id": 2 * number + side, "image_id": number, "category_id": 1}
            annotations.append(annotation | {"bbox": [x1, y1, x2 - x1, y2 - y1]})
        for text, ids in {"left cat": [2 * number], "both cats": [2 * number, 2 * number + 1], "a bus": [-1]}.items():
            ref = {"ref_id": len(refs), "image_id": number, "ann_id": ids, "split": split, "file_name": name}
            refs.append(ref | {"sentences": [{"sent_id": len(refs), "raw": text, "sent": text}]})
    instances = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "cat"}]}
    Path("grefcoco/instances.json").write_text(json.dumps(instances))
    Path("grefcoco/grefs(unc).json").write_text(json.dumps(refs))

    (recipe,) = [block for block in blocks("training.md") if "grefcoco" in block]
    for line in recipe.splitlines():
        run = CliRunner().invoke(app, shlex.split(line)[1:] + ["--json"] * ("evaluate" in line), catch_exceptions=False)
        assert run.exit_code == 0, run.output
    assert json.loads(run.stdout)["n_acc"] == 100
    card = Catalogue(Settings()).card("weak")
    assert (card.parent, card.labels) == ("untrained", {"weak labels": 6})
