"""A team behind a login, and the public demo."""

import re
import socket
import tempfile
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect
from typer.testing import CliRunner

from browser_fixtures import serving
from editor_driver import Editor, phrase, plain_photo, predicted
from lihe.errors import LiheError
from lihe_app.access.accounts import Accounts
from lihe_app.access.demo import Limits
from lihe_app.cli import app

PASSWORD = "a long password"
LIMITS = Limits(visitors=3, photo_bytes=200_000, photo_pixels=10**6, model_calls=3, arrivals=100)


@pytest.fixture
def client():
    """`client(site)` is a new visitor with no cookies."""
    with ExitStack() as stack:
        yield lambda site: stack.enter_context(httpx.Client(base_url=site.url, trust_env=False, timeout=60))


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    typed = f"{PASSWORD}\n{PASSWORD}\n"
    assert CliRunner().invoke(app, ["user", "first", "--workspace", str(folder)], input=typed).exit_code == 0
    with serving(folder, hosts=["labels.example"]) as site:
        yield site


@pytest.fixture(scope="module")
def demo(tmp_path_factory, engine):
    with serving(tmp_path_factory.mktemp("demo"), engine, demo=LIMITS) as site:
        yield site


def signed_in(visitor, name, password=PASSWORD):
    return visitor.post("/studio/sign-in", data={"name": name, "password": password}).status_code == 303


@pytest.mark.parametrize("option", [["--host", "0.0.0.0"], ["--allow-host", "labels.example"]])
def test_reaching_further_than_this_machine_needs_a_login(option, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))
    with pytest.raises(LiheError, match="needs a login"):
        CliRunner().invoke(app, ["serve", *option], catch_exceptions=False)


def test_the_demo_listens_on_loopback_and_leaves_the_workspace_alone(tmp_path, monkeypatch):
    seen = {}

    def run(server, listeners):
        seen.update(address=listeners[0].getsockname()[0], files=list(tmp_path.rglob("lihe.db")))

    monkeypatch.setattr(uvicorn.Server, "run", run)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("LIHE_OWL", str(tmp_path / "no-model-here"))
    CliRunner().invoke(app, ["serve", "--demo", "--port", "0"], catch_exceptions=False)
    assert seen["address"] == "127.0.0.1"
    assert [file.parent.name.startswith("lihe-demo-") for file in seen["files"]] == [True]
    assert not list(tmp_path.rglob("lihe.db"))


def test_every_route_is_behind_the_login(team, client):
    digest = team.workspace.photos.add(plain_photo()).digest
    stranger = client(team)
    assert not signed_in(stranger, "first", "a wrong password")
    assert not signed_in(stranger, "nobody")
    for path in (
        *("/", "/config", "/gradio_api/info", "/gradio_api/queue/join", "/gradio_api/queue/data", "/gradio_api/upload"),
        *("/studio/api/search", "/studio/api/data/state", f"/studio/photos/small/{digest}", "/studio/static/api.js"),
    ):
        assert {stranger.request(method, path).status_code for method in ("GET", "POST", "DELETE")} == {401}, path
    assert signed_in(stranger, "first")
    assert stranger.get(f"/studio/photos/small/{digest}").status_code == 200
    hosts = ("labels.example", "elsewhere.example")
    assert [stranger.get("/", headers={"Host": host}).status_code for host in hosts] == [200, 403]


def test_a_new_password_or_a_removal_ends_a_session(team, client):
    accounts, visitor = Accounts(team.workspace.folder), client(team)
    accounts.set("second", PASSWORD)
    for change in (lambda: accounts.set("second", PASSWORD), lambda: accounts.remove("second")):
        assert signed_in(visitor, "second")
        assert visitor.get("/studio/api/visit").json()["user"] == "second"
        change()
        assert visitor.get("/studio/api/visit").status_code == 401
    assert PASSWORD not in (team.workspace.folder / "users.json").read_text(encoding="utf-8")


def test_a_review_carries_the_name_that_signed_in(team, visit):
    item = predicted(team.workspace, "a dog", phrase("a dog", (50, 50, 200, 200)))
    page = visit(team)
    page.goto(f"{team.url}/#item={item.id}")
    page.get_by_label("Name").fill("first")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    editor = Editor(page, team)
    editor.shows(item)
    assert editor.save().reviewer == "first"
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()


def arrive(client, demo):
    visitor = client(demo)
    visitor.get("/")
    return visitor


def upload(visitor, photo):
    return visitor.post("/studio/api/photos", params={"name": photo.name}, content=photo.data)


def test_the_demo_answers_a_visitor_and_hides_it_from_the_next(demo, visit, client, photos):
    page = visit(demo)
    editor = Editor(page, demo)
    expect(editor.root.get_by_text("They are private to you")).to_be_visible()
    expect(page.get_by_role("tab")).to_have_text(["Label", "Saved"])
    editor.upload([("coffee.jpg", photos["coffee"].read_bytes())])
    expect(editor.picture).to_be_visible()
    editor.find("the cup")
    expect(editor.root.locator(".tag")).to_have_text("1the cup")
    editor.press("Enter")
    expect(editor.state).to_have_text("Saved")
    expect(editor.notice).to_have_count(0)

    other = arrive(client, demo)
    upload(other, plain_photo("own.png"))
    assert [photo["name"] for photo in other.get("/studio/api/photos").json()["photos"]] == ["own.png"]
    for path in (editor.picture.get_attribute("src"), f"/studio/api/items/{re.search(r'item=(.+)', page.url)[1]}"):
        assert (page.request.get(demo.url + path).status, other.get(path).status_code) == (200, 404)
    assert demo.workspace.photos.count() == 0


def test_the_demo_cannot_train_import_or_export(demo, client):
    visitor = arrive(client, demo)
    assert visitor.get("/config").json()["dependencies"] == []
    for path in ("/gradio_api/upload", "/studio/api/data/export", "/studio/api/data/upload", "/studio/api/bulk"):
        assert visitor.post(path, json={}).is_client_error, path
    assert visitor.get("/studio/checkpoints/starter").status_code == 404


def test_the_demo_limits_sizes_and_rates_and_forgets_old_visitors(demo, client):
    visitor = arrive(client, demo)
    heavy = visitor.post("/studio/api/photos?name=heavy.png", content=bytes(LIMITS.photo_bytes + 1))
    assert "heavy.png: the file is over the limit of 0.2 MB" in heavy.text
    assert "over the limit of 1 megapixels" in upload(visitor, plain_photo(size=(1001, 1000))).text
    refused = [visitor.post("/studio/api/models") for _ in range(LIMITS.model_calls + 1)][-1]
    assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)

    photo = plain_photo()
    upload(visitor, photo)
    assert list(demo.workspace.folder.rglob(f"{photo.digest}*"))
    for _ in range(LIMITS.visitors):
        upload(arrive(client, demo), plain_photo())
    assert not list(demo.workspace.folder.rglob(f"{photo.digest}*"))
