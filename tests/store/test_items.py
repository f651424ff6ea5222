"""Photos, data sets, items and predictions."""

import io

import pytest
from PIL import Image

from generated import answer, fill, photo
from lihe.errors import LiheError, PhotoError
from lihe.photos import Photo
from lihe.rows import Row
from lihe.workspace import Filter, Label, LabelCounts, NewItem, NotFoundError, Workspace, is_held_out


def test_the_same_content_is_stored_once_and_the_same_name_twice(workspace):
    first = workspace.photos.add(Photo("001.png", photo(1).data))
    second = workspace.photos.add(Photo("001.png", photo(2).data))
    again = workspace.photos.add(Photo("copy.png", photo(1).data))
    assert first.id == again.id != second.id
    assert len(list(workspace.folder.glob("photos/*/*"))) == workspace.photos.count("default") == 2
    assert [member.photo.id for member in workspace.photos.named("trip\\001.PNG")] == [first.id, second.id]


def test_a_damaged_photo_is_refused_and_leaves_nothing(workspace):
    with pytest.raises(PhotoError, match=r"cut\.png"):
        workspace.photos.add(Photo("cut.png", photo(1).data[:60]))
    assert workspace.photos.count() == 0
    assert not list(workspace.folder.glob("photos/*/*"))


@pytest.mark.parametrize("progressive", [False, True])
def test_the_quick_check_of_a_jpeg_refuses_what_decoding_refuses(progressive):
    Image.effect_noise((64, 48), 60).save(file := io.BytesIO(), "JPEG", progressive=progressive)
    whole = file.getvalue()
    assert Photo("a.jpg", whole + b"a phone's video").check() == (64, 48)
    table = whole.rindex(b"\xff\xc4") + 5
    for damaged in (whole[:-200], whole[:table] + b"\xfe" * 16 + whole[table + 16 :]):
        for decode in (Photo.check, Photo.pixels):
            with pytest.raises(PhotoError, match="damaged"):
                decode(Photo("a.jpg", damaged))


@pytest.mark.parametrize(("content", "message"), [(None, "is missing from"), (photo(2).data, "has changed")])
def test_a_lost_photo_is_named_and_adding_it_again_restores_it(workspace, content, message):
    stored = workspace.photos.add(photo(1))
    stored.path.unlink()
    if content:
        stored.path.write_bytes(content)
    with pytest.raises(PhotoError, match=f"1.png: .*{message}"):
        stored.open()
    assert workspace.photos.add(photo(1)).open().data == photo(1).data


def test_a_photo_left_in_place_is_neither_copied_nor_deleted(workspace, tmp_path):
    file = tmp_path / "1.png"
    file.write_bytes(photo(1).data)
    stored = workspace.photos.add(Photo.open(file), in_place=file)
    assert stored.path == file
    workspace.photos.delete(stored.id)
    assert file.exists()


def test_a_moved_workspace_keeps_its_photos(tmp_path):
    with Workspace(tmp_path / "before") as workspace:
        fill(workspace, [1], ["红色的门 café 🚪"])
    (tmp_path / "before").rename(tmp_path / "after #1 100%")
    with Workspace(tmp_path / "after #1 100%") as workspace:
        (item,) = workspace.items.stream()
        assert (item.expression, item.photo.open().data) == ("红色的门 café 🚪", photo(1).data)


@pytest.mark.parametrize("split", ["val", "testA", "Validation", "dev", "refcoco_val", "minival", "holdout"])
def test_a_photo_held_out_anywhere_is_held_out_everywhere(workspace, split):
    (item,) = fill(workspace, [1], ["the dog"], "a")
    workspace.photos.add(photo(1), "b", split=split)
    assert workspace.items.get(item.id).photo.held_out
    assert workspace.items.label_counts("a") == LabelCounts(held_out=1)


@pytest.mark.parametrize("split", [None, "train", "trainval", "latest", "device-2"])
def test_other_splits_train(split):
    assert not is_held_out(split)


def test_adding_an_item_twice_changes_nothing_unless_more_is_known(workspace):
    stored = workspace.photos.add(photo(1))
    rows = [
        NewItem(stored, "the dog"),
        NewItem(stored, " the  dog "),
        NewItem(stored, "the dog", v=1, extras={"kind": "one"}),
        NewItem(stored, "the dog", row_id=7),
    ]
    assert [added.outcome for added in workspace.items.add_many(rows)] == ["new", "same", "updated", "new"]
    first = workspace.items.lookup("default", stored.digest, "the dog")
    assert (first.v, first.extras) == (1, {"kind": "one"})


def test_a_transaction_is_all_or_nothing(workspace):
    stored = workspace.photos.add(photo(1))
    with pytest.raises(LiheError, match="empty"):
        workspace.items.add_many([NewItem(stored, "the dog"), NewItem(stored, " ")])
    assert workspace.items.count() == 0


def test_streaming_gives_every_item_once_by_photo_while_they_change(workspace, monkeypatch):
    monkeypatch.setattr("lihe.workspace.items.PAGE", 3)
    fill(workspace, range(4), ["a dog"])
    fill(workspace, range(4), ["a cat"])
    seen = []
    for items in workspace.items.by_photo(Filter(flagged=False)):
        workspace.items.flag(items[0].id)
        seen.append([item.expression for item in items])
    assert seen == [["a dog", "a cat"]] * 4


def test_deleting_a_data_set_keeps_what_another_has(workspace):
    own, shared = fill(workspace, [1, 2], ["the dog"], "a")
    fill(workspace, [2], ["the cat"], "b")
    prediction = workspace.predictions.add(workspace.runs.ensure("first"), own.id, answer("the dog", ""))
    workspace.reviews.save(own.id, Label(boxes=[]), version=0, reviewer="r1", prediction_id=prediction)
    workspace.delete_dataset("a")
    assert [(data.name, data.photos, data.items) for data in workspace.datasets.all()] == [("b", 1, 1)]
    assert (own.photo.path.exists(), shared.photo.path.exists()) == (False, True)
    assert workspace.runs.get("first").predictions == workspace.items.count(Filter(words="dog")) == 0
    with pytest.raises(NotFoundError, match="The workspace has: b"):
        workspace.items.count(Filter(dataset="a"))


def test_nothing_matches_differs_from_pending_and_failed(workspace):
    _, nothing, failed = items = fill(workspace, range(3), ["the dog"])
    said = [(nothing.id, Row(image="", expression="", boxes=[])), (failed.id, LiheError("It broke."))]
    workspace.predictions.add_many(workspace.runs.ensure("first"), said)
    pending, nothing, failed = workspace.items.get_many([item.id for item in items])
    assert (pending.status, pending.predicted_row()) == ("pending", None)
    assert (nothing.status, nothing.predicted_row().boxes) == ("predicted", [])
    assert (failed.status, failed.predicted_row().boxes, failed.prediction.error) == ("failed", None, "It broke.")


def test_predictions_pile_up_and_a_failure_hides_no_answer(workspace):
    (item,) = fill(workspace, [1], ["the dog"])
    first, second = workspace.runs.ensure("first"), workspace.runs.ensure("second")
    said = answer("the dog", "a", one=True)
    kept = workspace.predictions.add(first, item.id, said)
    assert workspace.predictions.add(first, item.id, said) is None
    workspace.predictions.add(second, item.id, LiheError("It broke."))
    workspace.predictions.add_many(second, [(item.id, answer("the dog", "b"))], current=False)
    assert workspace.items.get(item.id).prediction.id == kept
    assert workspace.items.get(item.id, run="second").prediction.confidence == answer("the dog", "b").confidence
    assert workspace.predictions.answer(kept) == said
    assert len(workspace.predictions.history(item.id)) == 3


def test_runs_of_other_provenance_never_mix(workspace):
    names = [workspace.runs.ensure("starter", {"vlm": vlm}).name for vlm in "abab"]
    assert names == ["starter", "starter (2)"] * 2


def test_notes_and_causes_are_kept_and_cleared(workspace, predicted):
    (item,) = predicted([0.5])
    workspace.notes.set(item.id, tags=["dark", " dark", ""], text="<b>why</b>")
    workspace.notes.set_cause(item.prediction.id, "loose box")
    assert (workspace.notes.get(item.id).tags, workspace.notes.causes()) == (
        ("dark",),
        {item.prediction.id: "loose box"},
    )
    workspace.items.delete([item.id])
    assert workspace.notes.all() == workspace.notes.causes() == {}
