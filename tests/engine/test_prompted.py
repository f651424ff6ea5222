"""The prompted decoupler's protocol. A model this small cannot count, so no test asks it to."""

import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from lihe import Engine, LiheError, Settings
from lihe.errors import ModelError
from lihe.models.chat import chat
from lihe.models.hub import Pretrained
from lihe.models.scene import Models
from lihe.photos import Photo

SMALL = "HuggingFaceTB/SmolVLM-256M-Instruct"
KEY = "sk-a-secret"


@pytest.fixture(scope="module")
def small_copy(tmp_path_factory):
    folder = shutil.copytree(Pretrained(SMALL).folder, tmp_path_factory.mktemp("vlm") / "small")
    config = folder / "preprocessor_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"do_image_splitting": False}))
    return str(folder)


@pytest.fixture
def real_server(small_copy, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = ["-m", "transformers.cli.transformers", "serve", small_copy, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([sys.executable, *serve, "--device", "cpu", "--dtype", "float32"]) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/health")
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_real_server_and_the_local_model_both_see_the_photo(real_server, small_copy, photos):
    for endpoint in (real_server, None):
        scene = Models(Settings(vlm=small_copy, endpoint=endpoint)).scene(Photo.open(photos["cat"]))
        assert "cat" in chat(scene, "Be brief.", "What animal is this?", 8).lower()


@pytest.fixture
def mock():
    """An endpoint that gives `mock.reply`, and keeps the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.headers["Authorization"], body))
            server.free.wait()
            with suppress(OSError):
                self.send_response(server.status)
                self.end_headers()
                self.wfile.write(json.dumps({"choices": [{"message": {"content": server.reply}}]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.reply, server.free = [], 200, "0", threading.Event()
        server.free.set()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.free.set()
        server.shutdown()


@pytest.fixture
def prompted(mock, variant):
    return lambda **settings: variant(decoupler="prompted", endpoint=mock.url, api_key=KEY, **settings)


def test_the_replys_phrases_are_grounded_and_it_is_asked_once(mock, prompted, photos):
    mock.reply = "2\n1. cup\n2. spoon"
    answers = [prompted().ground(photos["coffee"], "what I need for coffee") for _ in range(2)]
    assert [target.phrase for target in answers[1].targets] == ["cup", "spoon"]
    assert answers[1].trace.reply == mock.reply
    ((key, body),) = mock.requests
    assert key == f"Bearer {KEY}"
    assert "red kite" in str(body["messages"])


def test_zero_skips_grounding_and_the_example_can_be_left_out(mock, photos):
    engine = Engine(Settings(decoupler="prompted", endpoint=mock.url, prompt_example=False))
    assert engine.ground(photos["cat"], "a dog").status == "nothing"
    assert "regions" not in vars(engine.models.scene(Photo.open(photos["cat"])))
    assert "red kite" not in str(mock.requests)


def test_a_time_out_is_an_error_and_not_nothing(mock, prompted, photos):
    mock.free.clear()
    with pytest.raises(LiheError, match="no reply in"):
        prompted(timeout=0.2).ground(photos["coffee"], "the cup")


@pytest.mark.parametrize(("status", "kind"), [(401, ModelError), (500, LiheError), (200, LiheError)])
def test_the_key_is_in_no_message(mock, prompted, photos, status, kind):
    mock.status, mock.reply = status, f"{KEY} is not welcome"
    with pytest.raises(kind) as raised:
        prompted().ground(photos["coffee"], "the cup")
    assert KEY not in str(raised.value)
