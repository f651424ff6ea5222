import json
import shutil

import pytest
from PIL import Image
from typer.testing import CliRunner

from analysis_cases import CAT, HAT, LEFT_DOG, MISSES, RIGHT, traced, true_row
from lihe.errors import LiheError
from lihe.formats import write_rows
from lihe_app.cli import app

TRUTH = [
    true_row(LEFT_DOG, image="photos/a.jpg"),
    true_row(CAT, image="photos/b.jpg"),
    true_row(image="photos/a.jpg", expression="the horse"),
    true_row(LEFT_DOG, CAT, image="photos/b.jpg", expression="both pets"),
]


def changed(rows, **changes):
    return [row.model_copy(update={key: change(row) for key, change in changes.items()}) for row in rows]


@pytest.fixture
def evaluate(tmp_path, photos):
    """Write the two files, and give the JSON scores with what was said on standard error."""
    (tmp_path / "data/photos").mkdir(parents=True)
    shutil.copy(photos["coffee"], tmp_path / "data/photos/a.jpg")
    shutil.copy(photos["cat"], tmp_path / "data/photos/b.jpg")

    def run(predictions, *options, truth=TRUTH, folder="data"):
        files = tmp_path / "data/truth.jsonl", tmp_path / folder / "said.jsonl"
        for file, rows in zip(files, (truth, predictions), strict=True):
            file.write_text(rows) if isinstance(rows, str) else write_rows(file, rows)
        result = CliRunner().invoke(app, ["evaluate", *map(str, [*files, "--json", *options])], catch_exceptions=False)
        return json.loads(result.stdout), result.stderr

    return run


def test_json_has_the_four_metrics_in_any_order_of_rows(evaluate):
    assert evaluate(TRUTH[::-1]) == ({"pr": 100, "n_acc": 100, "t_acc": 100, "acc": 100}, "")
    assert evaluate(TRUTH[3:], truth=TRUTH[3:])[0] == {"pr": 100, "n_acc": None, "t_acc": 100, "acc": None}


@pytest.mark.parametrize(
    "spell",
    [
        lambda image: image,
        lambda image: f"../data/{image}",
        lambda image: f"/another/machine/{image}",
        lambda image: "D:\\work\\" + image.replace("/", "\\"),
        lambda image: image.removeprefix("photos/"),
    ],
)
def test_predictions_in_another_folder(evaluate, spell):
    scores, warnings = evaluate(changed(TRUTH, image=lambda row: spell(row.image)), folder="out")
    assert (scores["pr"], warnings) == (100, "")


def test_copies_pair_by_content_and_namesakes_do_not(evaluate, tmp_path, photos):
    (tmp_path / "out/photos").mkdir(parents=True)
    shutil.copy(photos["astronaut"], tmp_path / "out/photos/a.jpg")
    Image.open(photos["cat"]).save(tmp_path / "out/photos/b.jpg", quality=60)
    scores, warnings = evaluate(TRUTH, folder="out")
    assert scores["pr"] == 50
    assert "2 true rows with no prediction in said.jsonl (truth.jsonl: line 1, line 3)" in warnings
    shutil.copy(photos["coffee"], tmp_path / "out/photos/renamed.jpg")
    renamed = changed(TRUTH, image=lambda row: row.image.replace("a.jpg", "renamed.jpg"))
    assert evaluate(renamed, folder="out")[0]["pr"] == 100


def test_a_name_that_fits_two_photos_pairs_with_neither(evaluate):
    truth = [true_row(CAT, image="x/1.jpg"), true_row(CAT, image="y/1.jpg"), true_row(CAT, image="z/2.jpg")]
    scores, warnings = evaluate([true_row(CAT, image="1.jpg"), true_row(CAT, image="2.jpg")], truth=truth)
    assert scores["pr"] == pytest.approx(100 / 3)
    assert "Left out: 1 prediction with no true row" in warnings


def test_repeated_expressions_pair_by_id_and_else_by_order(evaluate):
    truth = [true_row(LEFT_DOG, id=1), true_row(CAT, id=2)]
    scores, warnings = evaluate([true_row(CAT, id="2"), true_row(LEFT_DOG, id="1")], truth=truth)
    assert (scores["pr"], warnings) == (100, "")
    scores, warnings = evaluate([true_row(LEFT_DOG), true_row(CAT)], truth=truth)
    assert scores["pr"] == 100
    assert "in file order" in warnings


def test_spacing_and_case_do_not_part_a_pair(evaluate):
    assert evaluate(changed(TRUTH, expression=lambda row: f" {row.expression.upper()} "))[0]["pr"] == 100


def test_missing_failed_and_unreadable_predictions_are_misses_and_are_reported(evaluate):
    lines = [TRUTH[0].as_dict(), TRUTH[2].failed("no photo").as_dict(), TRUTH[3].as_dict() | {"boxes": [[5, 5, 1, 1]]}]
    scores, warnings = evaluate("\n".join(map(json.dumps, lines)))
    assert (scores["pr"], scores["n_acc"]) == (25, 0)
    assert "1 true row with no prediction" in warnings
    assert "2 predictions that failed" in warnings
    assert "said.jsonl, line 3: boxes" in warnings


def test_unknown_truth_is_left_out_and_is_not_no_target(evaluate):
    scores, warnings = evaluate(TRUTH, truth=[TRUTH[0], TRUTH[1].model_copy(update={"boxes": None})])
    assert (scores["pr"], scores["n_acc"]) == (100, None)
    assert 'Left out: 1 true row with no "boxes"' in warnings


@pytest.mark.parametrize(
    ("truth", "predictions", "options", "message"),
    [
        (TRUTH, changed(TRUTH, image=lambda row: "other/c.jpg"), [], "No row of said.jsonl has the photo"),
        (TRUTH, changed(TRUTH, boxes=lambda row: None), [], "holds no predictions"),
        (TRUTH, changed(TRUTH, boxes=lambda row: [(0.1, 0.1, 0.5, 0.9)]), [], "between 0 and 1"),
        (changed(TRUTH, boxes=lambda row: None), TRUTH, [], "cannot be the truth"),
        (json.dumps(TRUTH[0].as_dict()) + '\n{"image": "a.jpg"}', TRUTH, [], "truth.jsonl, line 2"),
        (TRUTH, TRUTH, ["--split", "testA"], 'no split "testA"'),
        (TRUTH, TRUTH, ["--report", "truth.jsonl"], "HTML file"),
        (TRUTH, TRUTH, ["--min-score", "nan"], "must be a number"),
    ],
)
def test_what_would_give_a_wrong_score_is_refused(evaluate, truth, predictions, options, message):
    with pytest.raises(LiheError, match=message):
        evaluate(predictions, *options, truth=truth)


def test_official_rules_and_their_threshold(evaluate):
    truth, said = (
        [true_row(), true_row(CAT, image="b.jpg")],
        [true_row(HAT, scores=[0.6]), true_row(CAT, image="b.jpg")],
    )
    options = [], ["--official"], ["--official", "--min-score", "0.5"]
    assert [evaluate(said, *each, truth=truth)[0]["n_acc"] for each in options] == [0, 100, 0]


def test_one_split(evaluate):
    truth = changed(TRUTH, split=lambda row: "val" if row.boxes else "train")
    scores, warnings = evaluate(TRUTH, "--split", "val", truth=truth)
    assert (scores["n_acc"], warnings) == (None, "")


def test_against_an_earlier_file(evaluate, tmp_path):
    write_rows(tmp_path / "data/old.jsonl", [*changed(TRUTH[:2], boxes=lambda row: []), *TRUTH[2:]])
    against = evaluate(TRUTH[:3], "--against", tmp_path / "data/old.jsonl")[0]["against"]
    assert (against["pr"], against["fixed"], against["broken"], against["verdict"]) == (50, 2, 1, "noise")


def test_photos_from_cocos_training_set_are_flagged(evaluate):
    rows = [true_row(CAT, image="COCO_train2014_000000000009.jpg"), true_row(CAT, image="val2017/000000000139.jpg")]
    assert "the photos of 1 row are from COCO's training set" in evaluate(rows, truth=rows)[1]


def test_the_program_prints_scores_and_causes_without_loading_torch(lihe, tmp_path, monkeypatch):
    pairs = [*MISSES.values(), RIGHT, RIGHT]
    write_rows(tmp_path / "truth.jsonl", [truth for truth, _ in pairs])
    write_rows(tmp_path / "said.jsonl", [traced(*pair) for pair in pairs])
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = lihe("evaluate", tmp_path / "truth.jsonl", tmp_path / "said.jsonl")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "Pr 20.0 too few photos 10 10.0" in lines
    assert "Wrong class 10.0 too few photos 1" in lines
    assert "lihe.metrics" in result.stderr
    assert " torch" not in result.stderr
