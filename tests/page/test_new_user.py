"""A new user's first minutes, with the real models, across a restart of the server."""

import socket

import pytest
from playwright.sync_api import expect

from browser_fixtures import serving
from editor_driver import Editor, rounded
from lihe.boxes import overlaps

CUP = (170, 18, 412, 305)
MINE = (20, 300, 120, 380)


@pytest.fixture
def contacted(monkeypatch):
    """Every name that this process looks up, and every address that it connects to."""
    addresses, connect, look_up = [], socket.socket.connect, socket.getaddrinfo
    monkeypatch.setattr(socket.socket, "connect", lambda self, to: addresses.append(to[0]) or connect(self, to))
    monkeypatch.setattr(socket, "getaddrinfo", lambda to, *a, **k: addresses.append(to) or look_up(to, *a, **k))
    return addresses


def test_from_an_upload_to_answers_that_outlive_the_server(engine, photos, visit, tmp_path, contacted):
    engine.load()  # which may download them
    contacted.clear()
    with serving(tmp_path / "new", engine) as site:
        page = visit(site, dark=True)
        editor = Editor(page, site)
        expect(page.get_by_role("status", name="Models")).to_have_text(engine.device_name)
        expect(editor.root.get_by_text("Photo: NASA, public domain")).to_be_visible()
        assert not editor.scrolls()
        find_and_correct(editor, photos["coffee"])
        accept_a_suggestion(editor)
        try_the_example_that_has_no_target(editor)
        editor.open(site.workspace.items.find(order="recent")[-1])
        editor.press("x")

    editor.press("Enter")
    expect(editor.notice).to_contain_text("The server cannot be reached. Your answer is kept in this browser.")
    with serving(tmp_path / "new", engine, port=int(site.url.rpartition(":")[2])) as editor.site:
        page.reload()
        expect(editor.state).to_have_text("Unsaved edits")
        editor.shows(editor.item)
        assert editor.save().boxes == []
        editor.go_to("Saved")
        expect(page.locator("#saved").get_by_role("link")).to_have_count(3)
    assert set(contacted) <= {"127.0.0.1"}


def answered(editor):
    expect(editor.root.locator(".item.active header")).to_contain_text("sure")
    editor.shows(editor.workspace.items.find(order="recent")[0])


def find_and_correct(editor, photo):
    editor.upload([(photo.name, photo.read_bytes())])
    expect(editor.root.get_by_label("Expression", exact=True)).to_be_focused()
    expect(editor.root.locator(".caption")).to_contain_text(photo.name)
    editor.find("the cup and the spoon")
    answered(editor)
    assert editor.phrases() == ["the cup", "the spoon"]
    cup, spoon = editor.stored().prediction.boxes
    assert overlaps([cup], [CUP]).max() > 0.5

    editor.rows.last.locator("input").fill("the saucer")
    with editor.page.expect_response("**/phrase"):
        editor.press("Enter")
    expect(editor.root.locator(".row.busy")).to_have_count(0)
    assert rounded([cup])[0] in editor.drawn()
    assert rounded([spoon])[0] not in editor.drawn()
    editor.root.get_by_label("Add a phrase").fill("the spoon")
    editor.press("Enter")
    expect(editor.root.locator(".tag")).to_have_count(3)
    editor.press("l")
    expect(editor.notice).to_contain_text("box")
    editor.press("n")
    editor.drag(*MINE)
    review = editor.save()
    assert (review.boxes[0], review.phrases[:3]) == (cup, ["the cup", "the saucer", "the spoon"])

    editor.find("the cup and the spoon")
    expect(editor.notice).to_contain_text("has a person's answer, which was kept")
    assert MINE in editor.drawn()


def accept_a_suggestion(editor):
    editor.button("Suggest").click()
    editor.root.locator(".written button").first.click()
    answered(editor)
    mark = editor.root.locator(".item.active").get_by_text("Suggested")
    expect(mark).to_be_visible()
    editor.press("n")
    editor.drag(*MINE)
    editor.save()
    expect(mark).to_be_hidden()
    assert editor.stored().extras == {"expression_by": "model"}


def try_the_example_that_has_no_target(editor):
    editor.button("Examples").click()
    editor.root.get_by_role("button", name="a dog").click()
    expect(editor.root.locator(".verdict")).to_have_text("Nothing matches")
    answered(editor)
    editor.press("Enter")
    expect(editor.state).to_have_text("Saved")
