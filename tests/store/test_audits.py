"""Random audits and bulk accepts."""

import pytest

from generated import answer, fill
from lihe.errors import LiheError
from lihe.rows import Row
from lihe.workspace import Filter, Forecast, Label


def review(workspace, item, right=True):
    label = Label(boxes=item.prediction.boxes if right else [])
    return workspace.reviews.save(
        item.id, label, version=item.version, reviewer="r1", prediction_id=item.prediction.id, picked="queue"
    )


def audit(workspace, count, wrong, **narrowed):
    assert workspace.audits.draw(count, Filter(**narrowed)) == count
    items = workspace.queue.take("a", Filter(audit=True), count=count)
    return [review(workspace, item, right=number >= wrong) for number, item in enumerate(items)]


def test_only_a_random_audit_gives_an_error_rate(workspace, predicted):
    items = predicted([0.95] * 40 + [0.5] * 10)
    review(workspace, items[0], right=False)
    assert "unknown" in str(workspace.audits.forecast(0.9))
    assert {saved.picked for saved in audit(workspace, 10, wrong=2, min_confidence=0.9)} == {"audit"}
    forecast = workspace.audits.forecast(0.9)
    assert forecast == Forecast(items=29, audited=10, wrong=2, waiting=0)
    assert "Expect 20% to be wrong (95% interval 6% to 51%)" in str(forecast)


def test_an_audit_of_some_items_does_not_speak_for_others(workspace, predicted):
    predicted([0.95] * 20, dataset="a")
    predicted([0.95] * 60, dataset="b")
    audit(workspace, 19, wrong=0, dataset="a")
    assert workspace.audits.forecast(0.9, "a").audited == 19
    assert workspace.audits.forecast(0.9, "b").error_rate is None
    # Only those whose lots come before all of b's are a fair sample of both.
    assert workspace.audits.forecast(0.9).audited == len(workspace.audits.sample().reviewed) < 19


def test_an_audit_does_not_speak_for_a_later_model(workspace, predicted):
    predicted([0.95] * 10)
    audit(workspace, 5, wrong=0)
    said = Row(image="", expression="", boxes=[], confidence=0.99)
    again = [(item.id, said) for item in workspace.items.stream(Filter(status="predicted"))]
    workspace.predictions.add_many(workspace.runs.ensure("second"), again)
    assert workspace.audits.forecast(0.9) == Forecast(items=5, audited=0, wrong=0, waiting=0)


def test_a_bulk_accept_leaves_what_needs_a_person(workspace, predicted):
    on_screen, plain, flagged, skipped, _ = predicted([0.91, 0.95, 0.95, 0.95, 0.5])
    predicted([0.95], boxes=[(100, 100, 120, 120)])
    (unplaced,) = fill(workspace, [99], ["the dog and the cat"])
    said = Row(image="", expression="", boxes=[(1, 1, 9, 9)], unplaced=["the cat"], confidence=0.99)
    workspace.predictions.add(workspace.runs.ensure("first"), unplaced.id, said)
    workspace.queue.hold("a", [on_screen.id])
    workspace.items.flag(flagged.id)
    workspace.queue.skip(skipped.id)
    assert workspace.audits.accept(0.9, reviewer="r1").accepted == 1
    (accepted,) = workspace.items.stream(Filter(status="accepted"))
    assert (accepted.id, accepted.review.source) == (plain.id, "bulk")
    assert workspace.items.label_counts().person == 0
    assert workspace.audits.accept(0.9, reviewer="r1") is None


def test_undoing_a_bulk_accept_keeps_what_people_saved_since(workspace, predicted):
    corrected, relabelled, _ = predicted([0.95] * 3)
    bulk = workspace.audits.accept(0.9, reviewer="r2")
    review(workspace, corrected, right=False)  # opened before the bulk accept, which is no conflict
    workspace.predictions.add(workspace.runs.ensure("second"), relabelled.id, answer("the dog", ""))
    assert workspace.audits.undo(bulk.id) == 2
    assert [(item.status, item.prediction.run) for item in workspace.items.stream()] == [
        ("reviewed", "first"),
        ("predicted", "second"),
        ("predicted", "first"),
    ]
    assert workspace.audits.accepts() == []
    with pytest.raises(LiheError, match="undone already"):
        workspace.audits.undo(bulk.id)


def test_a_percentage_is_not_taken_for_a_confidence(workspace):
    with pytest.raises(LiheError, match="from 0 to 1"):
        workspace.audits.accept(90, reviewer="r1")


def test_audit_and_accept_from_the_command_line(workspace, predicted, command):
    predicted([0.95] * 10 + [0.5])
    assert "Drew 4. 4 wait" in command("audit", 4, "--above", 0.9).stdout
    for item in workspace.queue.take("a", Filter(audit=True), count=4):
        review(workspace, item)
    assert "6 answers would be accepted. Expect 0%" in command("accept", 0.9).stdout
    assert workspace.items.statuses()["accepted"] == 0
    assert "--undo 1" in command("accept", 0.9, "--yes").stdout
    assert "1 predicted, 6 accepted, 4 reviewed" in command("status").stdout
    assert "6 went back" in command("accept", "--undo", 1).stdout
