"""Each export, loaded by the library that it is for. Those that patch others or read settings run apart."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from format_cases import ABSENT, BLUES, RED, SIZE, bring, read_lines, red_box
from lihe.formats import qwen
from lihe.formats.output import QWEN_PIXELS
from lihe.tasks.exporting import Choice, export

RED_XYWH = [16, 24, 48, 32]
RED_YOLO = [40 / 160, 40 / 120, 48 / 160, 32 / 120]


def said_by(program, folder, python=sys.executable, **settings):
    """What a program prints last, as JSON."""
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    done = subprocess.run([python, "-c", program], cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_pycocotools_scores_the_coco_export_against_itself(labelled, tmp_path):
    export(labelled, tmp_path, "coco")
    truth = COCO(tmp_path / "instances_train.json")
    for image in truth.imgs.values():
        (red,) = truth.loadAnns(truth.getAnnIds(image["id"], truth.getCatIds(catNms=["the red card"])))
        assert red["bbox"] == RED_XYWH
        assert red_box(tmp_path / "images" / image["file_name"]) == pytest.approx(RED, abs=1)
    scored = COCOeval(truth, truth.loadRes([dict(found, score=1.0) for found in truth.anns.values()]), "bbox")
    scored.evaluate()
    scored.accumulate()
    scored.summarize()
    assert (len(truth.imgs), scored.stats[0]) == (3, pytest.approx(1))


def test_pycocotools_follows_grefcoco_refs_to_their_masks(labelled, tmp_path):
    export(labelled, tmp_path, "grefcoco")
    instances, refs = COCO(tmp_path / "instances.json"), json.loads((tmp_path / "grefs(unc).json").read_bytes())
    red, blues, absent = refs[:3]
    assert instances.annToMask(instances.anns[red["ann_id"][0]]).sum() == 48 * 32
    assert (len(blues["ann_id"]), absent["ann_id"], absent["category_id"]) == (2, [-1], [-1])
    assert len({sentence["sent_id"] for ref in refs for sentence in ref["sentences"]}) == 12


ULTRALYTICS = """
import json
from ultralytics.data.dataset import GroundingDataset, YOLODataset
from ultralytics.data.utils import check_det_dataset

data = check_det_dataset("moved/data.yaml")
sets = {part: YOLODataset(data[part], data=data, augment=False) for part in ("train", "val")}
sets["grounding"] = GroundingDataset("mdetr/images", json_file="mdetr/grounding_train.json", augment=False)
found = {
    name: [
        [str(one["im_file"]), one.get("texts"), one["cls"].ravel().tolist(), one["bboxes"].tolist()]
        for one in loaded.labels
    ]
    for name, loaded in sets.items()
}
print(json.dumps(found | {"names": list(data["names"].values())}))
"""


def test_ultralytics_loads_the_yolo_and_grounding_exports(labelled, tmp_path):
    export(labelled, tmp_path / "yolo", "yolo")
    shutil.move(tmp_path / "yolo", tmp_path / "moved")
    export(labelled, tmp_path / "mdetr", "mdetr")
    (tmp_path / "Ultralytics").mkdir()
    (tmp_path / "Ultralytics" / "Arial.Unicode.ttf").touch()  # else it is downloaded
    found = said_by(ULTRALYTICS, tmp_path, YOLO_CONFIG_DIR=tmp_path, YOLO_OFFLINE=1, YOLO_AUTOINSTALL=0)
    assert (len(found["train"]), len(found["val"]), ABSENT in found["names"]) == (3, 1, True)
    for file, _, classes, boxes in found["train"] + found["val"]:
        assert boxes[classes.index(found["names"].index("the red card"))] == pytest.approx(RED_YOLO, abs=1e-5)
        assert len(boxes) == 3 and red_box(tmp_path / file) == pytest.approx(RED, abs=1)
    red, blues, absent = found["grounding"][:3]
    assert (red[1], red[3][0]) == ([["the red card"]], pytest.approx(RED_YOLO))
    assert (blues[1], absent[3]) == ([["left and right card"], ["right card"]], [])


DATASETS = """
import json
from datasets import load_dataset

def shown(row):
    return row | {"image": [row["image"].size, row["image"].getpixel((40, 40))]}

print(json.dumps([
    {split: list(map(shown, rows)) for split, rows in load_dataset("imagefolder", data_dir=folder).items()}
    for folder in ("cards", "uneven")
]))
"""


def test_datasets_loads_the_image_folder_even_when_a_split_has_no_box(labelled, workspace, tmp_path):
    export(labelled, tmp_path / "cards", "imagefolder")
    rows = [
        {"image": "a.jpg", "expression": "hat", "boxes": [RED], "scores": [1], "confidence": 1},
        {"image": "b.jpg", "expression": "dog", "boxes": [], "split": "testA"},
    ]
    bring(workspace, tmp_path / "given", rows)
    export(workspace, tmp_path / "uneven", "imagefolder", Choice(labels="pseudo"))
    cards, uneven = said_by(DATASETS, tmp_path, HF_HOME=tmp_path / "home", HF_HUB_OFFLINE=1, USE_TORCH=0)
    assert {split: len(rows) for split, rows in cards.items()} == {"train": 9, "validation": 3}
    assert [row["objects"]["bbox"] for row in cards["train"][::3]] == [[RED_XYWH]] * 3
    assert all(row["image"] == [list(SIZE), pytest.approx([255, 0, 0], abs=9)] for row in cards["train"])
    assert (cards["train"][2]["expression"], cards["train"][2]["objects"]["bbox"]) == (ABSENT, [])
    assert (uneven["train"][0]["label_source"], uneven["test"][0]["split"]) == ("model", "testA")


LABEL_STUDIO = """
import json
from pathlib import Path
from label_studio_sdk.converter import Converter
from label_studio_sdk.label_interface import LabelInterface

config = Path("labelling-config.xml").read_text()
interface = LabelInterface(config)
interface.validate()
tasks = json.loads(Path("tasks.json").read_bytes())
valid = [interface.validate_annotation(task["annotations"][0]) for task in tasks]
Converter(config, ".", download_resources=False).convert_to_coco("tasks.json", "coco", is_dir=False)
print(json.dumps([valid, json.loads(Path("coco/result.json").read_bytes())["annotations"]]))
"""


@pytest.fixture
def sdk_python(pytestconfig):
    """label-studio-sdk brings a second `cv2`, so it gets an environment of its own, kept between runs."""
    folder, uv = pytestconfig.cache.mkdir("label-studio-sdk"), [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, "label-studio-sdk>=2.1"], check=True)
    return Path(folder, "Scripts" if os.name == "nt" else "bin", "python")


def test_label_studios_own_converter_finds_the_same_boxes(labelled, tmp_path, sdk_python):
    export(labelled, tmp_path, "labelstudio")
    valid, annotations = said_by(LABEL_STUDIO, tmp_path, sdk_python)
    assert valid == [True] * 12
    boxes = [[x, y, x + width, y + height] for x, y, width, height in (found["bbox"] for found in annotations)]
    assert np.allclose(boxes, [RED, *BLUES] * 4)


def test_odvg_teaches_the_expression_and_counts_what_it_cannot_hold(labelled, tmp_path):
    report = export(labelled, tmp_path, "odvg")
    entries = read_lines(tmp_path / "odvg_train.jsonl")
    assert [region["phrase"] for region in entries[1]["grounding"]["regions"]] == ["left and right card"] * 2
    for entry in entries[::2]:
        (region,) = entry["grounding"]["regions"]
        assert red_box(tmp_path / "images" / entry["filename"]) == pytest.approx(region["bbox"], abs=1)
    assert +report.left_out == {"no-target rows, which ODVG (Grounding DINO) cannot hold": 4}


@pytest.mark.parametrize(("name", "box"), [("qwen3", [100, 200, 400, 467]), ("qwen2.5", [17, 22, 67, 52])])
def test_qwen_boxes_are_in_each_models_own_units(labelled, tmp_path, name, box):
    export(labelled, tmp_path, name)
    red, _, absent = (entry["conversations"] for entry in read_lines(tmp_path / "chat_val.jsonl"))
    assert json.loads(red[1]["value"]) == [{"bbox_2d": box, "label": "the red card"}]
    assert (red[0]["value"].count("<image>"), absent[1]["value"]) == (1, "[]")


def test_qwen_sizes_are_those_of_its_processor():
    from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

    for width, height in [(10, 12), SIZE, (640, 427), (3000, 4000), (4000, 30)]:
        assert qwen.resized((width, height), QWEN_PIXELS)[::-1] == smart_resize(height, width, 28, *QWEN_PIXELS)
