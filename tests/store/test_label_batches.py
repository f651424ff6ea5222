"""Labelling the workspace's items, as a job."""

import json

import pytest

from generated import ScriptedEngine, fill, photo
from lihe.errors import LiheError, ModelError
from lihe.tasks import labelling
from lihe.tasks.labelling import Batch
from lihe.workspace import Filter, Label, NewItem


def label(workspace, batch=None, engine=None, progress=lambda *_: None):
    job = labelling.start(workspace, batch or Batch())
    return labelling.run(workspace, lambda: engine or ScriptedEngine(), job.id, progress)


def runs(workspace):
    return [item.prediction and item.prediction.run for item in workspace.items.stream()]


def test_pending_items_are_labelled_once_a_photo_at_a_time(workspace):
    fill(workspace, range(3), ["a dog", "a cat"], "a")
    fill(workspace, [0], ["a dog"], "b")
    fill(workspace, [9], ["a dog"], "b")
    engine = ScriptedEngine()
    job = label(workspace, Batch(dataset="a"), engine)
    assert labelling.summary(job).startswith("Labelled 6 expressions")
    assert [sorted(asked) for _, asked in engine.asked] == [["a cat", "a dog"]] * 3
    assert workspace.items.statuses("b")["pending"] == 2
    assert label(workspace).progress["done"] == 2
    assert labelling.summary(label(workspace)) == "Nothing was left to label."


def test_a_list_of_expressions_is_asked_of_every_photo(workspace):
    held_out = workspace.photos.add(photo(1), "a", split="val")
    workspace.photos.add(photo(2), "a")
    workspace.photos.add(photo(3), "b")
    workspace.items.add_many([NewItem(held_out, "a dog", "a", row_id=7, split="val"), NewItem(held_out, "a hat", "a")])
    batch = Batch("a", [" a  dog", "", "a cat", "a dog"])
    assert (labelling.estimate(workspace, batch).photos, labelling.estimate(workspace, batch).items) == (2, 4)
    assert label(workspace, batch).progress["done"] == 4
    assert [(item.expression, item.split, item.status) for item in workspace.items.stream()] == [
        ("a dog", "val", "predicted"),
        ("a hat", None, "pending"),
        ("a cat", "val", "predicted"),
        ("a dog", None, "predicted"),
        ("a cat", None, "predicted"),
    ]
    assert labelling.estimate(workspace, batch).items == 0


def test_a_trial_stores_nothing_and_tells_the_time(workspace):
    fill(workspace, range(20), [])
    batch = Batch(expressions=["a dog", "a cat"])
    assert str(labelling.estimate(workspace, batch)).startswith("40 expressions on 20 photos. A trial")
    tried = labelling.trial(workspace, ScriptedEngine(seconds=0.01), batch, photos=3)
    assert (len(tried.answers), len({answer.photo.id for answer in tried.answers})) == (6, 3)
    assert tried.estimate.seconds >= 20 * 0.01
    assert workspace.items.count() == len(workspace.runs.all()) == 0


def test_the_last_jobs_pace_gives_the_estimate(workspace):
    fill(workspace, range(2), ["a dog"])
    seconds = label(workspace).progress["seconds"]
    fill(workspace, range(2, 8), ["a dog"])
    assert labelling.estimate(workspace, Batch()).seconds == pytest.approx(3 * seconds)


def test_a_cancelled_job_goes_on_where_it_stopped(workspace):
    fill(workspace, range(5), ["a dog", "a cat"])
    job = label(workspace, progress=lambda stage, done, total: done == 4 and workspace.jobs.cancel(1))
    assert labelling.summary(job) == "Cancelled at 4 of 10 expressions."
    engine = ScriptedEngine()
    again = label(workspace, engine=engine)
    assert (again.id, again.state, again.progress["done"], again.progress["total"]) == (job.id, "done", 10, 10)
    assert (len(engine.asked), workspace.runs.get("scripted").predictions) == (3, 10)


def test_labelling_again_leaves_what_a_person_reviewed(workspace):
    reviewed, _ = fill(workspace, range(2), ["a dog"])
    label(workspace, engine=ScriptedEngine("old"))
    review = workspace.reviews.save(reviewed.id, Label(boxes=[]), version=0, reviewer="r1")
    label(workspace, Batch(scope="unreviewed"), ScriptedEngine("new"))
    assert runs(workspace) == ["old", "new"]
    assert label(workspace, Batch(scope="unreviewed"), ScriptedEngine("new")).progress["total"] == 0
    label(workspace, Batch(scope="unreviewed"), ScriptedEngine("old"))
    assert runs(workspace) == ["old", "old"]
    label(workspace, Batch(scope="all", one=True), ScriptedEngine("new"))
    assert runs(workspace) == ["new, one target"] * 2
    assert workspace.items.get(reviewed.id).review == review


def test_what_people_do_during_a_job_stands(workspace):
    _, reviewed, deleted, _ = fill(workspace, range(4), ["a dog"])

    def meanwhile(stage, done, total):
        if done == 1 and workspace.photos.count() == 4:
            workspace.reviews.save(reviewed.id, Label(boxes=[]), version=0, reviewer="r1")
            workspace.photos.delete(deleted.photo.id)

    assert label(workspace, progress=meanwhile).state == "done"
    assert runs(workspace) == ["scripted", None, "scripted"]


def test_a_checkpoint_activated_midway_gets_the_credit_for_its_own_answers(workspace):
    class Trained(ScriptedEngine):
        def ground_many(self, photo, expressions, one=False):
            self.checkpoint = "new" if self.asked else "old"
            return super().ground_many(photo, expressions, one)

    fill(workspace, range(3), ["a dog"])
    label(workspace, engine=Trained("old"))
    assert runs(workspace) == ["old", "new", "new"]


def test_a_missing_photo_fails_its_items_until_it_is_back(workspace):
    lost, _ = fill(workspace, range(2), ["a dog"])
    lost.photo.path.unlink()
    assert "1 failed; the first: 0.png: the photo is missing" in labelling.summary(label(workspace))
    assert workspace.items.get(lost.id).status == "failed"
    workspace.photos.add(photo(0))
    label(workspace)
    assert workspace.items.count(Filter(status="predicted")) == 2


def test_a_model_that_cannot_load_fails_the_job_and_no_item(workspace):
    def no_engine():
        raise ModelError("The model is gone.")

    fill(workspace, [1], ["a dog"])
    job = labelling.start(workspace, Batch())
    labelling.run_in_background(workspace, no_engine, job.id).join()
    assert labelling.summary(workspace.jobs.get(job.id)) == "Failed. The model is gone."
    assert workspace.items.statuses()["pending"] == 1


@pytest.mark.parametrize(("starts", "state"), [(1, "done"), (3, "interrupted")])
def test_an_interrupted_job_is_taken_up_unless_it_keeps_crashing(workspace, starts, state):
    fill(workspace, [1], ["a dog"])
    job = labelling.start(workspace, Batch())
    workspace._db.change("UPDATE jobs SET expires_at = 0, progress = ?", [json.dumps({"starts": starts})])
    if thread := labelling.resume_interrupted(workspace, ScriptedEngine):
        thread.join()
    assert workspace.jobs.get(job.id).state == state


def test_a_wrong_batch_is_refused_before_it_is_a_job(workspace):
    with pytest.raises(LiheError, match="list of expressions is empty"):
        Batch(expressions=[" "])
    with pytest.raises(LiheError, match="no data set"):
        labelling.start(workspace, Batch(dataset="typo"))
    assert workspace.jobs.recent() == []
