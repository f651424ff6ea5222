import csv
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest
from typer.testing import CliRunner

from format_cases import ABSENT, BLUES, RED, REVIEWED, TWO_WAY, bring, read_lines, red_box, save
from lihe import LiheError
from lihe.tasks.exporting import FORMATS, Choice, classes_from, export, shares_from
from lihe.tasks.importing import import_files
from lihe.workspace import Workspace
from lihe_app.cli import app

DOG = {"image": "a.jpg", "expression": "the dog"}


def rows_of(workspace, out, **choice):
    export(workspace, out, "rows", Choice(**choice), overwrite=True)
    return read_lines(out / "rows.jsonl")


@pytest.mark.parametrize("suffix", ["", ".zip"])
@pytest.mark.parametrize("name", TWO_WAY)
def test_a_round_trip_keeps_boxes_on_their_pixels(labelled, workspace, tmp_path, name, suffix):
    export(labelled, tmp_path / f"out{suffix}", name)
    report = import_files(workspace, [tmp_path / f"out{suffix}"], trust=REVIEWED)
    assert not report.refused and report.photos == {"new": 4}

    def kept(store):
        return sorted(
            (item.image.removeprefix("images/"), item.expression, item.split, item.review.boxes)
            + (() if name == "coco" else (item.extras, item.review.phrases if len(item.review.boxes) > 1 else None))
            for item in store.items.stream()
        )

    assert kept(workspace) == kept(labelled)
    assert all(red_box(item.photo.path) == pytest.approx(RED, abs=1) for item in workspace.items.stream())


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_written_with_and_without_photos(labelled, tmp_path, name):
    for photos in (True, False):
        report = export(labelled, tmp_path / "out.zip", name, Choice(photos=photos), overwrite=True)
        with zipfile.ZipFile(tmp_path / "out.zip") as archive:
            assert sum(file.endswith((".jpg", ".png")) for file in archive.namelist()) == 4 * photos
            assert archive.read("lihe-export.txt").decode().startswith(next(report.summary()))
        assert (report.rows, report.boxes) == (8 if name == "odvg" else 12, 12)


def test_a_photo_that_needs_no_turning_goes_out_as_it_came(labelled, tmp_path):
    export(labelled, tmp_path / "labels.csv", "csv")
    original = labelled.photos.named("c.png")[0].photo.path
    assert (tmp_path / "labels_images" / "c.png").read_bytes() == original.read_bytes()


@pytest.fixture
def mixed(workspace, tmp_path):
    """One photo with an item of each standing."""
    said = {
        "reviewed": {"boxes": [RED]},
        "nothing": {"boxes": []},
        "accepted": {"boxes": [RED], "confidence": 0.95},
        "predicted": {"boxes": [RED], "scores": [0.5], "confidence": 0.6},
        "unplaced": {"unplaced": ["hat"], "confidence": 0.1},
        "pending": {},
    }
    bring(workspace, tmp_path, [DOG | {"expression": text} | more for text, more in said.items()])
    workspace.audits.accept(0.9, reviewer="me")
    return workspace


def test_only_reviewed_answers_go_out_unless_asked_and_the_rest_are_marked(mixed, tmp_path):
    def sources(**choice):
        return {row["expression"]: row.get("label_source") for row in rows_of(mixed, tmp_path / "out", **choice)}

    reviewed = {"reviewed": "import", "nothing": "import"}
    assert sources() == reviewed
    assert sources(labels="accepted") == reviewed | {"accepted": "bulk"}
    assert sources(labels="pseudo", min_confidence=0.5) == reviewed | {"accepted": "bulk", "predicted": "model"}
    boxes = {row["expression"]: row.get("boxes") for row in rows_of(mixed, tmp_path / "out", labels="all")}
    assert (boxes["nothing"], boxes["pending"], boxes["unplaced"]) == ([], None, None)


@pytest.mark.parametrize("name", ["rows", "csv", "xlsx", "grefcoco", "mdetr", "labelstudio"])
def test_unknown_never_comes_back_as_no_target_nor_a_model_as_a_person(mixed, tmp_path, name):
    report = export(mixed, tmp_path / "out", name, Choice(labels="all"))
    assert report.rows + sum(n for what, n in report.left_out.items() if "cannot hold" in what) == 6
    with Workspace(tmp_path / "other") as other:
        import_files(other, [tmp_path / "out"], trust=REVIEWED)
        back = {item.expression: item for item in other.items.stream()}
    assert {text: item.review.boxes for text, item in back.items() if item.review} == {"reviewed": [RED], "nothing": []}
    assert back["predicted"].prediction.boxes == back["accepted"].prediction.boxes == [RED]


def test_two_photos_with_one_name_both_survive(workspace, tmp_path):
    for trip in ("spring", "autumn"):
        save(tmp_path / trip / "001.jpg")
        bring(workspace, tmp_path / trip, [DOG | {"image": "001.jpg", "boxes": [RED]}], dataset=trip)
    names = [row["image"] for row in rows_of(workspace, tmp_path / "out")]
    assert names == ["images/001.jpg", "images/001-2.jpg"]
    assert (tmp_path / "out" / names[1]).read_bytes() == (tmp_path / "autumn" / "001.jpg").read_bytes()
    assert len(rows_of(workspace, tmp_path / "out", dataset="spring")) == 1


def test_a_photo_goes_out_only_when_every_class_is_answered(workspace, tmp_path):
    answers = {
        "whole.jpg": {"red one": [RED], "the red card": [RED], "blue ones": BLUES, "other": [RED]},
        "empty.jpg": {"red one": [], "blue ones": []},
        "unasked.jpg": {"red one": [RED]},
        "open.jpg": {"red one": [RED], "blue ones": None},
    }
    rows = [{"image": i, "expression": e, "boxes": b} for i, said in answers.items() for e, b in said.items()]
    bring(workspace, tmp_path, rows, split="train")
    classes = classes_from(["Red one = red", "the red card=red", "", "blue ones"])
    report = export(workspace, tmp_path / "out", "yolo", Choice(classes=classes, shares=(1, 0, 0)))
    labels = {file.stem: [line[0] for line in file.open()] for file in tmp_path.glob("out/labels/train/*")}
    assert (labels, report.classes) == ({"whole": ["0", "1", "1"], "empty": []}, ["red", "blue ones"])
    assert "Left out: photos held back, as not every class is answered for them (2)" in report.summary()
    with pytest.raises(LiheError, match=r"No photo is answered for all 2 classes.*Answered most often"):
        export(workspace, tmp_path / "none", "coco", Choice(classes=classes_from(["other", "never asked"])))


def test_splits_are_by_photo_or_group_and_repeatable(workspace, tmp_path):
    def grow(scenes):
        places = [{"image": f"{s}/{frame}.png", "scene": s // 2} for s in scenes for frame in range(2)]
        bring(workspace, tmp_path, [p | {"expression": text, "boxes": []} for p in places for text in ("dog", "cat")])

    def splits(key, **choice):
        found = {}
        for row in rows_of(workspace, tmp_path / "out", photos=False, shares=shares_from("50/25/25"), **choice):
            found.setdefault(key(row), set()).add(row["split"])
        assert all(len(parts) == 1 for parts in found.values())
        return {name: parts.pop() for name, parts in found.items()}

    grow(range(16))
    by_photo = splits(lambda row: row["image"])
    assert set(by_photo.values()) == {"train", "val", "test"}
    assert by_photo != splits(lambda row: row["image"], seed=1)
    grow(range(16, 20))
    assert by_photo.items() < splits(lambda row: row["image"]).items()
    assert len(set(splits(lambda row: row["image"].split("/")[0], group_by="folder").values())) > 1
    by_scene = splits(lambda row: row["scene"], group_by="scene")

    scene = next(scene for scene, split in by_scene.items() if split == "train")
    bring(workspace, tmp_path, [DOG | {"scene": scene, "split": "testB", "boxes": []}])
    assert splits(lambda row: row["scene"], group_by="scene") == by_scene | {scene: "testB"}
    with pytest.raises(LiheError, match='No row has the key "sceen"'):
        splits(len, group_by="sceen")


def test_formulas_stay_text_in_spreadsheets(workspace, tmp_path):
    texts = ["=1+1", "+1 dog", "-dog", "@SUM(A1)", "'=quoted", ABSENT]
    bring(workspace, tmp_path, [DOG | {"expression": text, "boxes": [], "=key": "\t=2"} for text in texts])
    export(workspace, tmp_path / "out.csv", "csv")
    export(workspace, tmp_path / "out.xlsx", "xlsx")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.strip().startswith(tuple("=+-@"))]
    assert {cell.data_type for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active for cell in row} == {"s"}
    for name in ("out.csv", "out.xlsx"):
        import_files(workspace, [tmp_path / name], dataset=name)
        assert [item.expression for item in workspace.items.stream() if item.dataset == name] == texts


def test_an_export_replaces_only_its_own_files_and_only_when_asked(labelled, tmp_path):
    out = tmp_path / "out"
    export(labelled, out, "yolo")
    (out / "notes.md").write_text("mine")
    with pytest.raises(LiheError, match="--overwrite"):
        export(labelled, out)
    with pytest.raises(LiheError, match="holds other files"):
        export(labelled, tmp_path, overwrite=True)

    def stop(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export(labelled, out, overwrite=True, progress=stop)
    assert (out / "data.yaml").exists() and not (out / "rows.jsonl").exists()
    export(labelled, out, overwrite=True)
    assert sorted(path.name for path in out.iterdir()) == ["images", "lihe-export.txt", "notes.md", "rows.jsonl"]


def test_a_missing_photo_is_named_and_costs_only_its_rows(workspace, tmp_path):
    bring(workspace, tmp_path, [DOG | {"image": name, "boxes": []} for name in ("a.jpg", "b.jpg")], in_place=True)
    (tmp_path / "a.jpg").unlink()
    report = export(workspace, tmp_path / "out")
    assert (report.rows, report.failed) == (1, 1) and report.notes[0].startswith("a.jpg: the photo is missing")


def test_the_commands_report_as_json_and_never_import_torch(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "lihe_app", *map(str, arguments), "--json"]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "lihe.workspace" in imported and not imported & {"torch", "gradio"}
        return done.returncode, json.loads(done.stdout)

    save(tmp_path / "a.jpg")
    (tmp_path / "words.csv").write_text("image,expression,boxes\na.jpg,dog,[]\ngone.jpg,dog,[]\n")
    status, report = run("import", tmp_path / "words.csv", "--reviewed")
    assert (status, report["rows"]["new"], report["refused"][0]["where"]) == (1, 1, "line 3")
    status, report = run("export", tmp_path / "out.xlsx")
    assert (status, report["format"], report["rows"]) == (0, "Excel", 1)


def test_an_empty_list_of_classes_is_refused_and_not_taken_for_all(tmp_path):
    (tmp_path / "classes.txt").write_text("\n")
    run = CliRunner().invoke(app, ["export", str(tmp_path / "out"), "--classes", str(tmp_path / "classes.txt")])
    assert "classes.txt is empty" in str(run.exception)
