import random
from dataclasses import replace

import pytest
import torch

from lihe import LiheError, Settings
from lihe.checkpoints.catalogue import Catalogue
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.decoupling.splitter import Splitter
from lihe.finder import Finder
from lihe.photos import Photo
from lihe.recipes import Recipe
from lihe.tasks import training
from lihe.tasks.training.labels import units, weakened
from lihe.training.decisions import refitted, text_cases
from lihe.training.examples import asks, examples
from lihe.training.judging import verdicts
from lihe.training.lessons import Layout, Lesson, Unit
from lihe.training.loop import accuracy
from lihe.training.meanings import with_meanings
from lihe.training.preparing import streams_in, write_examples
from lihe.training.trainer import Trainer, starting_point
from lihe.workspace import Label, NewItem
from teaching import with_emblem


@pytest.fixture
def finder(engine):
    with engine.finder() as loaded:
        return loaded


def layouts(seed, number):
    """Two dogs, anywhere. Each layout has one sentence, so a weak label says something about it."""
    chance = torch.Generator().manual_seed(seed)
    for index in range(number):
        side = ["left", "right"][index % 2]
        near, far, y = (torch.rand(3, generator=chance) * torch.tensor([10, 30, 50])).tolist()
        spots = [near, 25 + far] if side == "left" else [80 - near, 55 - far]
        boxes = [(x, y, x + 20, y + 30) for x in spots]
        lesson = Lesson(f"{side} dog", "corrections", boxes=boxes[:1])
        order = -1 if index % 4 > 1 else 1
        yield Unit(f"{seed} {index}", (100, 100), Layout(["dog", "dog"], boxes[::order]), [lesson])


def trained(finder, folder, recipe, *, weak=False, progress=lambda *_: None):
    course = [replace(unit, lessons=list(map(weakened, unit.lessons))) if weak else unit for unit in layouts(0, 64)]
    parent = starting_point(Checkpoint.untrained(finder.models), finder.models, recipe)
    return Trainer(finder.models, folder, progress).train(parent, lambda: course, recipe)[0]


@pytest.mark.parametrize(
    ("recipe", "weak"),
    [
        (Recipe(), False),
        (Recipe(), True),
        (Recipe(alpha=0), False),
        (Recipe(alpha=1, mapping="exponential", hierarchy=0.1), False),
        (Recipe(grounder="arn"), False),
        (Recipe(grounder="ccd"), False),
    ],
)
def test_each_grounder_learns_left_and_right(finder, tmp_path, recipe, weak):
    checkpoint = trained(finder, tmp_path / "run", recipe.over(epochs=10, batch=16, learning_rate=0.003), weak=weak)
    checkpoint.save(tmp_path / "saved")
    loaded = Checkpoint.load(tmp_path / "saved")
    write_examples(Finder(finder.models, loaded), layouts(1, 40), tmp_path / "held")
    assert accuracy(loaded.grounder, streams_in(tmp_path / "held")["layouts-boxes"]) >= 90
    assert loaded.card.labels == {"weak labels" if weak else "corrections": 64}


def test_arn_shows_which_words_went_to_which_module(finder, tmp_path, slang):
    arn = finder.with_checkpoint(trained(finder, tmp_path, Recipe(grounder="arn", epochs=1), weak=True))
    (answer,) = arn.answers(finder.models.scene(slang[0].source()), ["left cat"], one=True)
    modules = answer.phrases[0].modules
    assert [module.name for module in modules] == ["subject", "location", "context"]
    assert sum(module.weight for module in modules) == pytest.approx(1, abs=1e-3)
    assert [word for word, _ in modules[1].words] == ["left", "cat"]


def test_a_seed_gives_the_same_weights_even_after_a_crash(finder, tmp_path):
    recipe, steps = Recipe(epochs=3, batch=32), []

    def crash(stage, done, total):
        if stage == "Training" and done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(finder, tmp_path / "cut", recipe, progress=crash)
    resumed = trained(finder, tmp_path / "cut", recipe, progress=lambda stage, done, _: steps.append((stage, done)))
    whole, other = (trained(finder, tmp_path / str(n), recipe.model_copy(update={"seed": n})) for n in (0, 1))
    assert steps[0] == ("Training", 3)
    torch.testing.assert_close(resumed.grounder.state_dict(), whole.grounder.state_dict(), rtol=0, atol=0)
    assert not torch.equal(other.grounder.words.learned, whole.grounder.words.learned)


def test_a_drawn_box_is_the_positive_and_a_rejected_one_counts_more(finder, slang):
    unit, drawn = slang[0], (600.0, 400.0, 620.0, 470.0)
    unit = replace(unit, lessons=[Lesson("the cat", "", boxes=[drawn], rejected=unit.lessons[0].boxes)])
    ((_, anchors, truth),) = examples(unit, asks(unit, finder), finder)
    assert anchors.boxes[truth.fits.argmax()].tolist() == pytest.approx(unit.shares([drawn])[0])
    assert truth.rivals.max() > 1


def test_rows_with_no_target_stay_out_of_the_contrastive_loss(finder, slang):
    unit = replace(slang[0], lessons=[Lesson("cat and cup", ""), Lesson("a bus", "", present=False)])
    assert [ask.reading.text for ask in asks(unit, finder)] == ["cat", "cup"]
    assert len(asks(unit, finder, keep_v0=True)) == 3


def test_counts_teach_the_splitter(finder):
    box = (0, 0, 1, 1)
    lessons = [Lesson("the fish and chips", "", boxes=[box]), Lesson("the cat and the dog", "", boxes=[box, box])] * 20
    lessons += [Lesson("the sheep", "", boxes=[box] * 3)] * 20
    taught = finder.with_checkpoint(refitted(finder, text_cases(finder, lessons), 1)).guided.splitter
    for text, before, after in [("fish and chips", [1, None], [1]), ("the sheep", [1], [None])]:
        counts = [[part.count for part in each.split(finder.lexicon.words(text))] for each in (Splitter(), taught)]
        assert counts == [before, after]


def test_what_trains(corrected, slang):
    photo = corrected.photos.by_digest(slang[0].key)
    ids = [each.id for each in corrected.items.add_many([NewItem(photo, "weak", v=1), NewItem(photo, "accepted")])]
    corrected.items.add(photo, "pending")
    corrected.reviews.save(ids[1], Label(boxes=[]), version=0, reviewer="tester", source="bulk")
    corrected.photos.add(slang[1].source(), "other", split="testA")

    def kinds(**plan):
        found = {unit.key: unit.lessons for unit in units(corrected, training.Plan(**plan))}
        assert slang[1].key not in found
        return [lesson.kind for lesson in found[slang[0].key][8:]]

    assert kinds() == ["weak labels"]
    assert kinds(labels="model") == ["weak labels", "model labels"]


def test_lihe_train_learns_a_teams_words_and_a_running_engine_follows(lihe, corrected, slang, variant):
    engine, photo = variant(), slang[4].source()
    assert engine.describe()["checkpoint"] == "starter"
    run = lihe("train")
    assert 'Saved "trained-1", which is now in use' in run.stdout, run.stderr
    assert '"zib" means "left"' in run.stdout
    assert "Fixed: " in run.stdout
    answers = engine.ground_many(photo, ["mogwip on the zib", "vorn mogwip", "the mogwips"])
    assert [sorted(target.box[0] > 360 for target in each.targets) for each in answers] == [[0], [1], [0, 1]]
    card = Catalogue(Settings()).card("trained-1")
    assert card.parent == "starter"
    assert card.after["pr"] > card.before["pr"]
    assert [unit.key in card.photos for unit in slang] == [True, True, False, False, False]


def finished(workspace, **plan):
    job = training.start(workspace, Settings(), training.Plan(**plan))
    return training.Result(**training.run(workspace, Settings(), job.id).progress["result"])


def test_a_worse_checkpoint_is_kept_but_not_used(corrected):
    result = finished(corrected, labels="weak", recipe=Recipe(grounder="paper", epochs=1))
    assert len(result.broken) > len(result.fixed)
    assert (Catalogue(Settings()).active, Catalogue(Settings()).names()[0]) == ("starter", "paper-1")


def test_with_no_labels_the_vlm_writes_them_and_there_are_too_few_to_judge(corrected, slang):
    corrected.photos.add(slang[0].source(), "bare")
    with pytest.raises(LiheError, match="no labels to train on"):
        finished(corrected, dataset="bare")
    result = finished(corrected, dataset="bare", labels="none", parent="untrained", recipe=Recipe(epochs=1))
    assert "too few" in result.verdict
    assert not result.activated
    assert list(Catalogue(Settings()).card(result.name).labels) == ["sentences by the VLM"]


def test_cancel_changes_nothing(corrected):
    job = training.start(corrected, Settings(), training.Plan())
    ended = training.run(corrected, Settings(), job.id, lambda *_: corrected.jobs.cancel(job.id))
    assert (ended.state, ended.resumable) == ("cancelled", True)
    assert Catalogue(Settings()).names() == ["starter", "untrained"]


def test_drawn_boxes_make_a_new_thing_findable_and_only_where_it_is(finder, photos, tmp_path):
    chance, made = random.Random(0), []
    for name in ["cat", "astronaut", "coffee", "cat"]:
        photo, box = with_emblem(photos[name], chance)
        made.append(Unit(photo.digest, photo.size, lambda photo=photo: photo, [Lesson("the quarn", "", boxes=[box])]))
    taught = finder.with_checkpoint(with_meanings(finder, made[:3]))
    bare = Photo.open(photos["coffee"])
    absent = Unit(bare.digest, bare.size, lambda: bare, [Lesson("the quarn", "", False, [])])
    assert list(taught.checkpoint.concepts) == ["quarn"]
    assert [each.outcome.right for each in verdicts(taught, [made[3], absent])] == [True, True]
