"""The review queue and its filters."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from generated import answer, fill
from lihe.workspace import STATUSES, Filter, Label


def confidences(items):
    return [item.prediction.confidence for item in items]


def test_likeliest_mistakes_come_first_and_skipped_ones_last(workspace, predicted):
    items = predicted([0.9, 0.1, 0.5, 0.3])
    workspace.queue.skip(items[1].id)
    assert confidences(workspace.queue.take("a", count=9)) == [0.3, 0.5, 0.9, 0.1]


def test_people_who_ask_at_once_get_different_items(workspace, predicted):
    predicted([0.5] * 16)
    with ThreadPoolExecutor(8) as pool:
        taken = pool.map(lambda holder: workspace.queue.take(holder, count=2), "abcdefgh")
    assert len({item.id for items in taken for item in items}) == 16
    assert workspace.queue.take("i") == []


def test_a_lease_ends_when_it_is_given_up_or_expires(workspace, predicted, monkeypatch):
    predicted([0.1, 0.2, 0.3])
    (shown,) = workspace.queue.take("a")
    assert confidences(workspace.queue.take("a", exclude=[shown.id])) == [0.2]
    assert workspace.queue.hold("b", [shown.id]) == []
    workspace.queue.release("a")
    monkeypatch.setattr("lihe.workspace.queue.LEASE_SECONDS", -1)
    assert confidences(workspace.queue.take("b")) == confidences(workspace.queue.take("c")) == [0.1]


def test_a_photos_items_come_together(workspace, predicted):
    doubtful, _ = predicted([0.1, 0.2])
    other = workspace.items.add(doubtful.photo, "the cat")
    workspace.predictions.add(workspace.runs.ensure("first"), other.id, answer("the cat", ""))
    assert [item.id for item in workspace.queue.take_photo("a")] == [doubtful.id, other.id]
    assert confidences(workspace.queue.take_photo("b")) == [0.2]


@pytest.mark.parametrize("few", [200, 0], ids=["looked up", "walked"])
@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("CAFE", ["the Café door"]),
        ("do the", ["the Café door", "the dog"]),
        ("og", []),
        ("门", ["红色的门"]),
        ("a", ['a "100%" cat_1']),
        ('"100%"', ['a "100%" cat_1']),
        ("dog OR cat", []),
        ("*", []),
    ],
)
def test_words_match_at_their_start_and_are_never_syntax(workspace, monkeypatch, few, words, found):
    monkeypatch.setattr("lihe.workspace.search.FEW", few)
    fill(workspace, [1], ["the Café door", "the dog", "红色的门", 'a "100%" cat_1'])
    assert [item.expression for item in workspace.items.stream(Filter(words=words))] == found


def matches(item, chosen):
    said = item.review or item.prediction
    count = None if said is None else ("none", "one", "many", "many")[len(said.boxes)]
    sure = item.prediction.confidence if item.prediction else None
    return (
        chosen.dataset in (None, item.dataset)
        and item.status in chosen.statuses
        and chosen.words in item.expression
        and chosen.targets in (None, count)
        and (chosen.min_confidence is None or (sure is not None and sure >= chosen.min_confidence))
        and (chosen.max_confidence is None or (sure is not None and sure <= chosen.max_confidence))
        and chosen.reviewer in (None, item.review and item.review.reviewer)
        and chosen.flagged in (None, item.flagged)
        and chosen.audit in (None, item.audit)
    )


def test_every_filter_agrees_with_a_plain_scan_after_random_work(workspace):
    dice = random.Random(0)
    with workspace.transaction():
        items = [item for name in "ab" for item in fill(workspace, range(12), ["a dog", "a cat", "two dogs"], name)]
        for item in dice.sample(items, 60):
            workspace.predictions.add(workspace.runs.ensure("first"), item.id, answer(item.expression, str(item.id)))
        for item in dice.sample(items, 20):
            boxes = [target.box for target in answer("", str(item.id)).targets]
            workspace.reviews.save(item.id, Label(boxes=boxes), version=0, reviewer=dice.choice(["r1", "r2"]))
        for item in dice.sample(items, 20):
            dice.choice([workspace.items.flag, workspace.queue.skip])(item.id)
        workspace.audits.draw(8)
        workspace.audits.undo(workspace.audits.accept(0.3, reviewer="r1").id)
        workspace.audits.accept(0.7, reviewer="r2")
        workspace.items.delete(item.id for item in dice.sample(items, 5))
    items = list(workspace.items.stream())
    options = {
        "dataset": ["a", "b"], "status": STATUSES, "words": ["dog", "cat"], "targets": ["none", "one", "many"],
        "min_confidence": [0, 0.5], "max_confidence": [0.5, 1], "reviewer": ["r1", "r2"], "flagged": [True, False],
        "audit": [True, False],
    }  # fmt: skip
    for _ in range(200):
        chosen = Filter(**{key: dice.choice(options[key]) for key in dice.sample(sorted(options), dice.randrange(4))})
        expected = sorted((item for item in items if matches(item, chosen)), key=lambda i: (-i.changed_at, -i.id))
        assert workspace.items.count(chosen) == len(expected), chosen
        assert workspace.items.find(chosen, offset=2, limit=5) == expected[2:7], chosen
        doubtful = workspace.items.find(chosen, order="doubtful", limit=99)
        assert {item.id for item in doubtful} == {item.id for item in expected}, chosen
