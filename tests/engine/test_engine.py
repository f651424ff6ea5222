import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from PIL import Image, ImageOps

from lihe import Engine, LiheError, Settings
from lihe.boxes import overlaps
from lihe.errors import ModelError
from lihe.models.cache import Cache
from lihe.photos import Photo

CUP, SPOON, SAUCER = (170, 15, 412, 305), (322, 65, 425, 327), (75, 72, 480, 390)


def on(box, truth):
    return overlaps([box], [truth])[0, 0] > 0.5


@pytest.fixture(scope="module")
def cats(photos, tmp_path_factory):
    """Two cats side by side, each 451 pixels wide."""
    cat, pair = Image.open(photos["cat"]), Image.new("RGB", (1000, 500), "white")
    pair.paste(cat, (10, 100))
    pair.paste(ImageOps.mirror(cat), (540, 100))
    path = tmp_path_factory.mktemp("cats") / "cats.jpg"
    pair.save(path)
    return path


def test_each_phrase_gets_its_own_box_and_runners_up(engine, photos):
    answer = engine.ground(photos["coffee"], "the cup and the spoon")
    cup, spoon = answer.targets
    assert (cup.phrase, spoon.phrase) == ("the cup", "the spoon")
    assert on(cup.box, CUP)
    assert on(spoon.box, SPOON)
    assert all(0 <= other.score < cup.score <= 1 for other in cup.runners_up)
    assert len(cup.runners_up) == 3
    assert 0 < answer.confidence < 1


def test_a_thing_that_the_detector_has_no_class_for(engine, photos):
    assert on(engine.ground(photos["coffee"], "the saucer").targets[0].box, SAUCER)


def test_nothing_matches_unless_one_is_promised(engine, photos):
    answer = engine.ground(photos["coffee"], "the elephant")
    assert (answer.status, answer.targets) == ("nothing", [])
    assert answer.trace.questions[0].yes < 0.5
    assert answer.trace.dismissed[0].targets
    assert len(engine.ground(photos["coffee"], "the elephant", one=True).targets) == 1


def test_places_counts_and_exclusion(engine, cats):
    wanted = {
        "the cat on the left": [0],
        "right cat": [1],
        "the one on the far right": [1],
        "both cats": [0, 1],
        "all the cats": [0, 1],
        "left and right cats": [0, 1],
        "all the cats except the left one": [1],
    }
    answers = engine.ground_many(cats, list(wanted))
    assert {each.expression: sorted(int(t.box[0] > 480) for t in each.targets) for each in answers} == wanted


def test_a_retyped_phrase_keeps_off_taken_boxes_and_similar_finds_the_other(engine, cats):
    left = engine.ground(cats, "left cat").targets[0].box
    assert engine.ground_phrase(cats, "cat", [left]).targets[0].box[0] > 480
    assert [each.box[0] > 480 for each in engine.similar(cats, left)] == [True]


def test_suggestions_name_what_is_there(engine, cats):
    suggested = engine.suggest(cats)
    assert any("cat" in text and text.endswith("on the left") for text in suggested)


def test_untrained_weights_work_and_read_the_vlms_own_yes_and_no(variant, photos):
    found, absent = variant(checkpoint="untrained").ground_many(photos["coffee"], ["the cup", "a giraffe"])
    assert on(found.targets[0].box, CUP)
    assert absent.status == "nothing"
    assert absent.trace.questions[0].text == "Is there a giraffe in this image?"


def test_questions_asked_together_get_the_answers_they_get_alone(engine, photos):
    vlm, viewing = engine.models.vlm, engine.models.scene(Photo.open(photos["coffee"])).viewing()
    questions = ["Is there a cup?", "Is there a dog?", "Is there a <image> cup?"]
    alone = torch.cat([vlm.ask(viewing, [[question]])[0] for question in questions])
    assert torch.allclose(vlm.ask(viewing, [questions])[0], alone, atol=0.5)
    assert alone[0] > 0 > alone[1]


def test_the_threshold_baseline_and_independent_argmax(variant, photos):
    twice = variant(selection="argmax").ground(photos["coffee"], "the cup and the cup")
    assert twice.targets[0].box == twice.targets[1].box
    few, many = (variant(selection="threshold", threshold=t).ground(photos["coffee"], "cup") for t in (1e3, -1e3))
    assert few.status == "nothing"
    assert len(many.targets) > 2


def test_threads_share_an_engine(engine, photos):
    expressions = ["the cup", "the spoon", "a dog", "the saucer"]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda text: engine.ground(photos["coffee"], text), expressions))
    assert together == [engine.ground(photos["coffee"], text) for text in expressions]


@pytest.mark.parametrize("text", ["?", "犬", "the <image> of {x}", "and", "dog and " * 100, "99 cups", "'s"])
def test_odd_text_gets_an_answer(engine, photos, text):
    assert engine.ground(photos["coffee"], text).expression == text.strip()


@pytest.mark.parametrize(("text", "cause"), [(" \n", "empty"), ("cup " * 300, "limit is 1,000")])
def test_bad_expressions(engine, photos, text, cause):
    with pytest.raises(LiheError, match=cause):
        engine.ground(photos["coffee"], text)


def test_a_model_that_is_not_one_is_named(photos, tmp_path):
    with pytest.raises(ModelError, match=tmp_path.name):
        Engine(Settings(owl=str(tmp_path), checkpoint="untrained")).ground(photos["cat"], "cat")


def test_the_cache_keeps_to_its_cap_and_believes_no_damaged_entry(tmp_path):
    cache = Cache(tmp_path, gigabytes=50_000 / 10**9)
    for number in range(30):
        cache.put({"x": torch.full((1000,), float(number))}, str(number))
    files = list(tmp_path.glob("features/*/*"))
    assert 0 < sum(file.stat().st_size for file in files) <= 50_000
    assert cache.get("29")["x"][0] == 29
    for file in files:
        file.write_bytes(file.read_bytes()[:-1] + b"\x01")
    assert cache.get("29") is None


def test_lihe_ground(lihe, engine, photos, tmp_path):
    options = ["--json", "--draw", tmp_path / "out.png", "--workspace", engine.settings.workspace]
    row = json.loads(lihe("ground", photos["coffee"], "the cup", *options).stdout)
    assert row["phrases"] == ["the cup"]
    assert on(row["boxes"][0], CUP)
    x1, y1, _, y2 = map(round, row["boxes"][0])
    assert Image.open(tmp_path / "out.png").getpixel((x1, (y1 + y2) // 2)) == (230, 159, 0)


def test_lihe_ground_refuses_bad_input(lihe, photos):
    for arguments, cause in [
        (["gone.jpg", "cup"], "gone.jpg: the photo cannot be read"),
        ([photos["cat"], ""], "expression is empty"),
        ([photos["cat"], "cat", "--draw", photos["cat"]], "would write over"),
    ]:
        run = lihe("ground", *arguments)
        assert run.returncode == 1
        assert cause in run.stderr
        assert "Traceback" not in run.stderr
