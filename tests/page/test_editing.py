"""Correcting an answer with the mouse and the keys."""

import pytest
from playwright.sync_api import expect

from editor_driver import phrase, plain_photo, predicted, rounded
from lihe.answers import Module, Trace
from lihe.workspace import Filter

DOG, CAT, OTHER, THIRD = (50, 50, 200, 200), (300, 100, 400, 300), (450, 40, 550, 140), (450, 250, 550, 340)


@pytest.fixture
def pets(editor, workspace):
    dog, cat = phrase("the dog", DOG, runners_up=[OTHER, THIRD]), phrase("the cat", CAT)
    editor.open(predicted(workspace, "the dog and the cat", dog, cat))
    return editor


def test_a_phrase_and_its_box_share_a_number_a_colour_and_the_pointer(pets):
    colour = "(element) => getComputedStyle(element).backgroundColor"
    tags = [pets.root.locator(".tag", has_text=text) for text in ("1the dog", "2the cat")]
    colours = [tag.evaluate(colour) for tag in tags]
    assert colours == [number.evaluate(colour) for number in pets.rows.locator(".number").all()]
    assert colours[0] != colours[1]
    pets.page.mouse.move(*pets.on_screen((350, 200))[0])
    expect(pets.rows.nth(1)).to_contain_class("lit")
    assert not pets.scrolls()


def test_a_ghost_swaps_in_and_is_never_saved_as_a_target(pets):
    assert pets.drawn("ghost") == [OTHER, THIRD]
    pets.click(500, 40)
    assert (pets.drawn(), pets.drawn("ghost")) == ([CAT, OTHER], [DOG, THIRD])
    pets.press("r", "r")
    review = pets.save()
    assert (review.boxes, review.phrases) == ([THIRD, CAT], ["the dog", "the cat"])
    assert [rejected.box for rejected in review.rejected] == [DOG]
    assert pets.stored().prediction.boxes == [DOG, CAT]


def test_each_gesture_is_one_step_of_undo(pets):
    steps = [pets.drawn()]
    for gesture in (
        lambda: pets.drag(100, 100, 120, 130),
        lambda: pets.drag(220, 230, 260, 250),
        lambda: pets.press("Shift+ArrowRight"),
        lambda: pets.drag(20, 300, 120, 380),
        lambda: (pets.click(350, 200), pets.press("Delete")),
    ):
        gesture()
        steps.append(pets.drawn())
    assert steps[-1] == [(20, 300, 120, 380), (80, 80, 270, 250)]
    for before in reversed(steps[:-1]):
        pets.press("Control+z")
        assert pets.drawn() == before
    pets.press(*["Control+Shift+z"] * 5)
    assert rounded(pets.save().boxes) == steps[-1]


@pytest.mark.parametrize("zoom", [0, 1200])
def test_a_box_on_a_large_photo_lands_within_a_screen_pixel_at_any_zoom(editor, workspace, zoom):
    editor.open(predicted(workspace, "a speck", photo=plain_photo(size=(3000, 4000))))
    editor.page.mouse.move(*editor.on_screen((1500, 2000))[0])
    editor.page.mouse.wheel(0, -zoom)
    editor.page.wait_for_function("(least) => document.querySelector('#label .frame').offsetHeight > least", arg=zoom)
    editor.drag(1500, 2000, 1540, 2030, button="middle")
    editor.drag(1400, 1900, 1600, 2050)
    (left, _), (right, _) = editor.on_screen((0, 0), (3000, 0))
    screen_pixel = 3000 / (right - left)
    assert editor.save().boxes[0] == pytest.approx((1400, 1900, 1600, 2050), abs=screen_pixel)


def test_a_box_keeps_its_area_and_stays_inside_the_photo(pets):
    pets.drag(200, 200, -40, 20)  # a corner, past the opposite one and off the photo
    pets.drag(350, 200, 650, 200)
    pets.drag(250, 350, 250, 380)
    assert rounded(pets.save().boxes) == [(0, 20, 50, 50), (250, 350, 251, 380), (500, 100, 600, 300)]


def test_a_click_picks_the_smallest_box_and_n_draws_inside_one(editor, workspace):
    room = (10, 30, 590, 390)
    editor.open(predicted(workspace, "all", phrase("the room", room), phrase("the cat", CAT)))
    editor.click(350, 200)
    expect(editor.root.locator(".row.selected input")).to_have_value("the cat")
    editor.press("n")
    editor.drag(320, 150, 380, 250)
    assert editor.drawn() == [room, CAT, (320, 150, 380, 250)]


def test_undoing_a_new_box_keeps_an_earlier_rename(pets):
    pets.rows.first.locator("input").fill("the puppy")
    pets.drag(20, 300, 120, 380)
    pets.press("Control+z")
    assert (pets.phrases(), pets.drawn()) == (["the puppy", "the cat"], [DOG, CAT])


def test_keys_work_straight_after_a_click_on_any_button(pets):
    for name in ("No target", "Undo", "Redo", "No target", "Fit the photo", "Draw"):
        pets.button(name).click()
        pressed = pets.button("No target").get_attribute("aria-pressed")
        pets.press("x")
        assert pets.button("No target").get_attribute("aria-pressed") != pressed, name
        pets.press("Control+z")
    pets.button("Draw").click()
    pets.button("Remove this box").last.click()
    pets.press("Enter")
    expect(pets.state).to_have_text("Saved")
    assert pets.stored().review.boxes == [DOG]


def test_keys_are_text_while_typing_and_enter_waits_for_an_input_method(pets):
    pets.press("e")
    pets.page.keyboard.type("nxr")
    pets.rows.first.locator("input").dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(pets.rows.first.locator("input")).to_be_focused()
    assert (pets.phrases(), pets.drawn()) == (["nxr", "the cat"], [DOG, CAT])
    assert pets.save().phrases == ["nxr", "the cat"]


def test_no_target_is_an_answer_and_no_box_is_not(pets, workspace):
    pets.press("Control+a", "Delete", "Enter")
    expect(pets.notice).to_contain_text("has no box")
    assert pets.stored().status == "predicted"
    pets.press("Control+z", "x")
    assert pets.drawn() == []
    assert pets.save().boxes == []
    assert workspace.items.count(Filter(status="reviewed", targets="none")) == 1
    pets.press("x")
    assert pets.drawn() == [DOG, CAT]


def test_a_wrong_nothing_is_overruled_with_the_best_guess(editor, workspace):
    editor.open(predicted(workspace, "a dog", trace=Trace(dismissed=[phrase("a dog", DOG)])))
    expect(editor.root.locator(".verdict")).to_have_text("Nothing matches")
    assert editor.drawn() == editor.drawn("ghost") == []
    editor.button("It is there: show the best guess").click()
    assert editor.save().boxes == [DOG]


def test_a_thing_that_was_seen_but_not_placed_invites_a_box(editor, workspace):
    editor.open(predicted(workspace, "the kite", phrase("the kite")))
    expect(editor.rows).to_contain_text("Seen, but no box fits it")
    expect(editor.root.get_by_text("Nothing matches", exact=True)).to_have_count(0)
    editor.press("Enter")
    expect(editor.notice).to_contain_text("“the kite” has no box yet")
    editor.drag(*DOG)
    review = editor.save()
    assert (rounded(review.boxes), review.phrases) == ([DOG], ["the kite"])


def test_dozens_of_boxes_are_selected_at_once(editor, workspace):
    cartons = [(20 + 70 * x, 40 + 70 * y, 70 + 70 * x, 90 + 70 * y) for x in range(8) for y in range(5)]
    editor.open(predicted(workspace, "all the cartons", phrase("the cartons", *cartons)))
    assert not editor.scrolls()
    editor.page.keyboard.down("Shift")
    editor.drag(5, 5, 220, 395)
    editor.click(45, 65)
    editor.page.keyboard.up("Shift")
    editor.press("k")
    assert editor.save().boxes == cartons[1:15]


def test_tags_at_one_corner_do_not_hide_each_other(editor, workspace):
    editor.open(
        predicted(workspace, "both", phrase("the woman", (5, 0, 400, 400)), phrase("the flag", (0, 0, 90, 400)))
    )
    upper, lower = sorted((tag.bounding_box() for tag in editor.root.locator(".tag").all()), key=lambda box: box["y"])
    assert upper["y"] + upper["height"] <= lower["y"]


def test_a_tag_at_the_right_edge_is_not_cut_off(editor, workspace):
    tail = phrase("the tail of the dog", (1150, 100, 1190, 200))
    editor.open(predicted(workspace, "the tail", tail, photo=plain_photo(size=(1200, 300))))
    tag, stage = (editor.root.locator(name).bounding_box() for name in (".tag", ".stage"))
    assert tag["x"] + tag["width"] == pytest.approx(stage["x"] + stage["width"] - 15, abs=15)


def test_the_words_of_each_module_and_its_weight_are_shown(editor, workspace):
    shares = {"subject": (0.5, 0.1), "location": (0.4, 0.9), "context": (0.1, 0.5)}
    modules = [
        Module(name=name, weight=weight, words=[("left", left), ("dog", 1 - left)])
        for name, (weight, left) in shares.items()
    ]
    editor.open(predicted(workspace, "left dog", phrase("left dog", DOG, modules=modules)))
    shown = editor.root.locator(".modules")
    expect(shown).to_have_text("subject50%left dog location40%left dog context10%left dog")
    assert [mark.get_attribute("title") for mark in shown.get_by_text("left").all()] == ["10%", "90%", "50%"]
