"""What the server refuses, whoever asks."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from editor_driver import plain_photo, predicted
from lihe_app.access.guard import MAX_JSON_BYTES


@pytest.fixture(scope="module")
def client(site):
    with httpx.Client(base_url=site.url, trust_env=False, timeout=60) as opened:
        yield opened


@contextmanager
def another_server():
    """Its address, and the paths that it has been asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_another_site_or_a_tunnel_is_refused(client, headers):
    for path in ("/studio/api/photos", "/config"):
        assert client.get(path).status_code == 200
        assert client.get(path, headers=headers).status_code == 403


def test_no_file_of_the_workspace_or_the_program_is_served(client, workspace):
    photo = workspace.photos.add(plain_photo())
    database = workspace.folder / "lihe.db"
    paths = [f"/gradio_api/file={file}" for file in (database, photo.path, __file__, "pyproject.toml")]
    paths += [f"/{folder}/{'..%2F' * 12}{database}" for folder in ("studio/static", "assets", "static", "svelte")]
    paths += ["/lihe.db", "/studio/static/..%2Fserver.py", f"/studio/checkpoints/{str(database).replace('/', '%2F')}"]
    for path in paths:
        reply = client.get(path)
        assert reply.status_code in (403, 404), path


def test_no_address_that_a_visitor_gives_is_fetched(client):
    config = client.get("/config").json()
    uploaders = {part["id"] for part in config["components"] if part["type"] in ("file", "uploadbutton")}
    events = [event for event in config["dependencies"] if uploaders & set(event["inputs"])]
    assert events
    with another_server() as (address, asked):
        file = {"path": f"{address}/photo.jpg", "meta": {"_type": "gradio.FileData"}}
        for event in events:
            call = {"fn_index": event["id"], "data": [file] * len(event["inputs"]), "session_hash": "x"}
            assert client.post("/gradio_api/queue/join", json=call).status_code == 403
        for route in ("file=", "proxy="):
            assert client.get(f"/gradio_api/{route}{address}/photo.jpg").status_code == 404
    assert not asked


def test_the_page_is_forbidden_to_reach_any_other_server(client):
    assert client.get("/").headers["content-security-policy"].startswith("default-src 'self' data: blob:;")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (" " * (MAX_JSON_BYTES + 1), 413, "limit of 5 MB"),
        ("[" * 100_000, 400, "nested too deeply"),
        ('{"version": 0, "boxes": [{"phrase": "a", "box": [9, 9, 1, 1]}]}', 422, "box"),
        ('{"version": 0, "boxes": [{"phrase": "a", "box": [0, 0, NaN, 1]}]}', 422, "wrong"),
        ('{"version": 0, "boxes": [{"phrase": "a", "box": [700, 0, 800, 9]}]}', 400, "outside the photo"),
        ('{"version": 0, "boxes": [{"phrase": "\\ud83d", "box": [0, 0, 9, 9]}]}', 422, "phrase"),
        ('{"version": 0, "boxes": [], "prediction": 99999999999999999999}', 422, "prediction"),
    ],
    ids=["large", "deep", "backwards", "not a number", "outside", "half a character", "no such id"],
)
def test_a_bad_save_is_refused_with_its_cause(client, workspace, body, status, cause):
    item = predicted(workspace, "a dog")
    reply = client.post(
        f"/studio/api/items/{item.id}/review", content=body, headers={"Content-Type": "application/json"}
    )
    assert reply.status_code == status
    assert cause in reply.json()["detail"]
    assert workspace.items.get(item.id).review is None
