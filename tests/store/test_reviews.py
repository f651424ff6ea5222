import pytest

from generated import answer
from lihe.errors import LiheError
from lihe.workspace import ConflictError, Label, NotFoundError

BOX, OTHER = (1.0, 1.0, 21.0, 21.0), (30.0, 20.0, 60.0, 40.0)


def save(workspace, item, boxes, reviewer="r1", version=None):
    version = item.version if version is None else version
    return workspace.reviews.save(
        item.id, Label(boxes=boxes), version=version, reviewer=reviewer, prediction_id=item.prediction.id
    )


@pytest.mark.parametrize(
    ("boxes", "agreed", "rejected"),
    [
        ([BOX], True, []),
        ([(2, 2, 22, 22)], True, []),
        ([], False, [BOX]),
        ([OTHER], False, [BOX]),
        ([BOX, OTHER], False, []),
    ],
)
def test_a_review_knows_what_it_kept_of_the_prediction(workspace, predicted, boxes, agreed, rejected):
    (item,) = predicted([0.5])
    review = save(workspace, item, boxes)
    assert (review.agreed, [turned.box for turned in review.rejected]) == (agreed, rejected)
    assert workspace.items.get(item.id).review == review


def test_a_stale_save_is_refused_and_can_then_be_made_on_purpose(workspace, predicted):
    (item,) = predicted([0.5])
    save(workspace, item, [BOX])
    with pytest.raises(ConflictError, match="r1 saved this item") as conflict:
        save(workspace, item, [OTHER], "r2")
    assert workspace.items.get(item.id).review.boxes == [BOX]
    save(workspace, item, [OTHER], "r2", conflict.value.theirs.version)
    assert [(r.version, r.reviewer) for r in workspace.reviews.history(item.id)] == [(1, "r1"), (2, "r2")]
    assert list(workspace.reviews.by_several()) == [item.id]


def test_a_retried_save_adds_nothing(workspace, predicted):
    (item,) = predicted([0.5])
    assert save(workspace, item, [OTHER]) == save(workspace, item, [OTHER])
    assert len(workspace.reviews.history(item.id)) == 1


def test_boxes_are_clipped_to_the_photo_or_refused(workspace, predicted):
    (item,) = predicted([0.5])
    with pytest.raises(LiheError, match="outside the photo, which is 64 by 48"):
        save(workspace, item, [(70, 0, 80, 10)])
    assert save(workspace, item, [(-5, -5, 100, 100)]).boxes == [(0, 0, 64, 48)]


def test_a_prediction_never_replaces_a_review(workspace, predicted):
    (item,) = predicted([0.5])
    review = save(workspace, item, [])
    workspace.predictions.add(workspace.runs.ensure("second"), item.id, answer("the dog", "", one=True))
    after = workspace.items.get(item.id)
    assert (after.status, after.review, after.prediction.run) == ("reviewed", review, "second")


def test_a_review_cannot_start_from_another_items_prediction(workspace, predicted):
    one, other = predicted([0.5, 0.6])
    with pytest.raises(NotFoundError, match="no prediction"):
        workspace.reviews.save(one.id, Label(boxes=[]), version=0, reviewer="r1", prediction_id=other.prediction.id)


def test_saving_a_deleted_item_says_so(workspace, predicted):
    (item,) = predicted([0.5])
    workspace.items.delete([item.id])
    with pytest.raises(NotFoundError, match="may have been deleted"):
        save(workspace, item, [])
