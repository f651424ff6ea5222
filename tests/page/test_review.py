"""The Review tab."""

import pytest
from playwright.sync_api import expect

from editor_driver import Editor, phrase, plain_photo, predicted
from lihe.workspace import Filter, Label

LEFT, RIGHT = (50, 50, 200, 200), (300, 100, 400, 300)


@pytest.fixture
def review(editor, site):
    """`review()` opens the tab, on whatever the test has put in the workspace."""
    tab = Editor(editor.page, site, "Review")

    def opened():
        tab.go_to("Review")
        return tab

    yield opened
    tab.root.evaluate(
        """(root) => {
            root.querySelector("[data-part=together]").checked = false;
            root.querySelector(".filters").reset();
            root.querySelector(".filters").dispatchEvent(new Event("change"));
        }"""
    )


def dogs(workspace, *confidences):
    return [predicted(workspace, f"dog {sure}", phrase("dog", LEFT), confidence=sure) for sure in confidences]


def test_enter_accepts_the_likeliest_mistake_and_shows_the_next_from_memory(review, page, workspace):
    sure, doubtful, middling = dogs(workspace, 0.9, 0.1, 0.5)
    with page.expect_request_finished(lambda request: middling.photo.digest in request.url):
        tab = review()
    tab.shows(doubtful)
    expect(tab.root.get_by_text("3 left")).to_be_visible()
    assert not tab.scrolls()

    with workspace.transaction():  # the save must wait for it
        tab.press("Enter")
        tab.shows(middling)
        assert tab.stored(doubtful).review is None

    tab.press("x", "Enter")
    tab.shows(sure)
    tab.press("Enter")
    expect(tab.root.get_by_text("Nothing waits for review")).to_be_visible()
    reviews = [tab.stored(item).review for item in (doubtful, middling, sure)]
    assert [(done.boxes, done.agreed, done.picked) for done in reviews] == [
        ([LEFT], True, "queue"),
        ([], False, "queue"),
        ([LEFT], True, "queue"),
    ]


def test_skip_flag_and_go_back(review, workspace):
    first, second, third = dogs(workspace, 0.1, 0.2, 0.3)
    tab = review()
    for item, key in ((first, "s"), (second, "f"), (third, "Enter"), (first, "a"), (third, "x")):
        tab.shows(item)
        tab.press(key)
    assert tab.save().boxes == []
    tab.root.get_by_label("Status").select_option("Flagged")
    tab.shows(second)
    tab.press("Enter")
    expect(tab.root.get_by_text("Nothing is left with these filters")).to_be_visible()
    assert (tab.stored(second).flagged, tab.stored(first).status) == (False, "predicted")


def test_each_filter_narrows_the_queue(review, workspace):
    one, sure = dogs(workspace, 0.1, 0.8)
    none = predicted(workspace, "a zebra", confidence=0.3)
    many = predicted(workspace, "both cats", phrase("cat", LEFT, RIGHT), confidence=0.4)
    theirs = {name: predicted(workspace, f"by {name}") for name in ("first", "second")}
    for name, item in theirs.items():
        workspace.reviews.save(item.id, Label(boxes=[]), version=0, reviewer=name)
    tab = review()
    tab.shows(one)
    for label, value, item in (("Words", "zeb", none), ("Lowest confidence", "70", sure)):
        tab.root.get_by_label(label).fill(value)
        tab.shows(item)
        tab.root.get_by_label(label).fill("")
    for label, value, item in (("Number of targets", "many", many), ("Reviewer", "second", theirs["second"])):
        tab.root.get_by_label(label).select_option(value)
        tab.shows(item)
        tab.root.get_by_label(label).select_option("")


def test_two_reviewers_get_different_items(review, workspace):
    items = dogs(workspace, 0.1, 0.2, 0.3, 0.4, 0.5)
    assert workspace.queue.take("another page")[0].id == items[0].id
    review().shows(items[1])
    assert items[1].id not in [item.id for item in workspace.queue.take("a third page", count=5)]


def test_a_conflict_behind_the_next_item_is_shown_and_not_lost(review, workspace):
    first, second = dogs(workspace, 0.1, 0.2)
    tab = review()
    tab.shows(first)
    workspace.reviews.save(first.id, Label(boxes=[RIGHT]), version=0, reviewer="other")
    tab.press("Enter")
    tab.shows(second)
    tab.notice.get_by_role("button", name="Save mine over it").click()
    expect(tab.page.get_by_role("button", name="unsaved item")).to_be_hidden()
    assert [done.boxes for done in workspace.reviews.history(first.id)] == [[RIGHT], [LEFT]]


def test_a_whole_photo_is_corrected_with_one_key_and_accepted_with_enter(review, workspace):
    photo = plain_photo()
    dog = predicted(workspace, "the dog", phrase("the dog", LEFT, RIGHT), photo=photo, confidence=0.1)
    cat = predicted(workspace, "the cat", photo=photo)
    tab = review()
    tab.root.get_by_label("Whole photo").check()
    expect(tab.root.locator(".item")).to_have_count(2)
    expect(tab.root.locator(".item").last.get_by_text("Nothing matches")).to_be_visible()
    tab.shows(dog)
    tab.click(350, 200)
    tab.press("2", "Enter")
    expect(tab.root.get_by_text("Nothing waits for review")).to_be_visible()
    assert [tab.stored(item).review.boxes for item in (dog, cat)] == [[LEFT], [RIGHT]]


def test_bulk_accept_shows_the_audits_error_rate_and_can_be_undone(review, workspace):
    doubtful, *_ = dogs(workspace, 0.2, 0.91, 0.92, 0.93, 0.94, 0.95)
    tab = review()
    tab.shows(doubtful)
    tab.button("Bulk accept…").click()
    forecast = tab.root.locator(".forecast")
    expect(forecast).to_contain_text("5would be acceptedUnknown")
    tab.root.get_by_label("Size of the audit").fill("2")
    tab.button("Start audit").click()
    expect(tab.root.get_by_text("2 left")).to_be_visible()
    wrong, right = workspace.items.find(Filter(audit=True), order="doubtful")
    tab.shows(wrong)
    tab.press("x", "Enter")
    tab.shows(right)
    tab.press("Enter")
    tab.button("See the error rate").click()
    expect(forecast).to_contain_text("50%expected error rate1 of 2 were wrong")

    tab.button("Accept 3 answers").click()
    undo = tab.root.get_by_label("Earlier bulk accepts").get_by_role("button", name="Undo")
    expect(undo).to_be_visible()
    assert [item.review.source for item in workspace.items.find(Filter(status="accepted"))] == ["bulk"] * 3
    undo.click()
    expect(undo).to_have_count(0)
    expect(tab.button("Accept 3 answers")).to_be_enabled()
    tab.button("Close").click()
    assert workspace.items.statuses()["predicted"] == 4


def test_the_queue_goes_on_after_the_server_was_out_of_reach(review, page, workspace):
    first, second = dogs(workspace, 0.1, 0.2)
    tab = review()
    tab.shows(first)
    tab.press("Enter")
    tab.shows(second)
    expect(tab.root.get_by_text("1 left")).to_be_visible()
    (third,) = dogs(workspace, 0.3)
    page.context.set_offline(True)
    tab.press("Enter")
    expect(tab.root.get_by_text("The next item did not load")).to_be_visible()
    page.context.set_offline(False)
    tab.notice.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("button", name="unsaved item")).to_be_hidden()
    tab.button("Load it again").click()
    tab.shows(third)
    assert tab.stored(second).review.boxes == [LEFT]
