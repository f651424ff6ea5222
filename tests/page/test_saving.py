"""No edit is lost, and saved items can be found again."""

import pytest
from playwright.sync_api import expect

from editor_driver import Editor, phrase, plain_photo, predicted, rounded
from lihe.answers import Answer
from lihe.workspace import Label, WorkspaceError

DOG, MINE, THEIRS = (50, 50, 200, 200), (300, 100, 400, 300), (450, 40, 550, 140)
MARKUP = "<img src=x onerror=throw(1)> ${1+1} {{7*7}} </script> =A1 写真 café 🐕"


@pytest.fixture
def edited(editor, workspace):
    editor.open(predicted(workspace, "the dogs", phrase("the dog", DOG)))
    editor.drag(*MINE)
    expect(editor.state).to_have_text("Unsaved edits")
    return editor


def test_a_stale_save_is_refused_and_both_answers_can_be_seen(edited, workspace):
    workspace.reviews.save(edited.item.id, Label(boxes=[THEIRS]), version=0, reviewer="other")
    edited.press("Enter")
    expect(edited.notice).to_contain_text("was changed by other after you opened it")
    assert (edited.drawn(), edited.stored().review.boxes) == ([DOG, MINE], [THEIRS])
    edited.notice.get_by_role("button", name="Show theirs").click()
    assert edited.drawn() == [THEIRS]
    edited.press("Control+z")
    assert rounded(edited.save().boxes) == [DOG, MINE]
    assert len(workspace.reviews.history(edited.item.id)) == 2


def test_a_save_that_fails_says_why_and_can_be_tried_again(edited, workspace, monkeypatch):
    def no_room(*_, **__):
        raise WorkspaceError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(workspace.reviews, "save", no_room)
        edited.press("Enter")
        expect(edited.notice).to_contain_text("was not saved. The disk is full. Your answer is kept in this browser.")
    expect(edited.state).to_have_text("Unsaved edits")
    edited.notice.get_by_role("button", name="Try again").click()
    expect(edited.state).to_have_text("Saved")
    assert rounded(edited.stored().review.boxes) == [DOG, MINE]


def test_an_edit_waits_until_it_is_saved_or_discarded(edited, workspace):
    first = edited.item
    edited.open(predicted(workspace, "a cat"))
    edited.page.get_by_role("button", name="1 unsaved item").click()
    edited.shows(first)
    assert edited.drawn() == [DOG, MINE]
    edited.button("Discard").click()
    expect(edited.page.get_by_role("button", name="unsaved item")).to_be_hidden()
    assert edited.drawn() == [DOG]


def test_a_later_batch_does_not_replace_a_correction(edited, workspace):
    item = edited.item
    edited.save()
    later = Answer(expression=item.expression, phrases=[phrase("the dog", THEIRS)])
    workspace.predictions.add(workspace.runs.ensure("later"), item.id, later)
    edited.open(predicted(workspace, "a cat"))
    edited.open(item)
    assert edited.drawn() == [DOG, MINE]


def test_markup_and_any_script_stay_text_in_each_tab(editor, site, workspace):
    name = MARKUP.replace("/", "")
    item = predicted(workspace, MARKUP, phrase(MARKUP, DOG), photo=plain_photo(f"{name}.png"), dataset=name)
    editor.go_to("Review")
    review = Editor(editor.page, site, "Review")
    expect(review.root.locator(".headline h2")).to_have_text(MARKUP)
    review.shows(item)
    assert review.save().phrases == [MARKUP]
    editor.go_to("Saved")
    editor.page.locator("#saved").get_by_role("link", name=MARKUP).click()
    editor.shows(item)
    assert editor.phrases() == [MARKUP]
    expect(editor.root.locator(".caption")).to_contain_text(name)
    editor.button("Delete this expression").click()
    expect(editor.page.get_by_role("dialog")).to_contain_text(MARKUP)
    expect(editor.page.locator("img[src=x]")).to_have_count(0)


def test_saved_items_are_paged_searched_reopened_and_deleted(editor, workspace):
    photo = plain_photo()
    items = [predicted(workspace, text, photo=photo) for text in ["le café", *(f"dog {n}" for n in range(20))]]
    for item in items[:-1]:
        workspace.reviews.save(item.id, Label(boxes=[DOG]), version=0, reviewer="other")
    editor.go_to("Saved")
    shelf = editor.page.locator("#saved")
    expect(shelf.get_by_text("1–18 of 20")).to_be_visible()
    assert not editor.scrolls()
    shelf.get_by_role("button", name="Older").click()
    expect(shelf.get_by_role("link")).to_have_text(["dog 0", "le café"])
    shelf.get_by_label("Words").fill("CAFE")
    expect(shelf.get_by_role("link")).to_have_text(["le café"])
    shelf.get_by_role("link").click()
    editor.shows(items[0])
    assert editor.drawn() == [DOG]

    editor.go_to("Saved")
    shelf.get_by_role("button", name="Delete").click()
    editor.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(shelf.get_by_text("No item fits these filters")).to_be_visible()
    assert workspace.items.count() == 20
    shelf.get_by_label("Words").fill("")
