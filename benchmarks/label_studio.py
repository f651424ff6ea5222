"""A real Label Studio on loopback, with its analytics off, as the peer of the page and of import and export.

It needs an environment of its own: `python -m venv ENV && ENV/bin/pip install label-studio`.
"""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

from lihe.files import write_whole
from lihe.formats.labelstudio import CONFIG

START_SECONDS = 600
SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "LOCAL_FILES_SERVING_ENABLED": "true",
    "ENABLE_LEGACY_API_TOKEN": "true",
}


@dataclass(frozen=True)
class LabelStudio:
    url: str
    email: str  # with the password, for /user/login in a browser
    password: str
    client: httpx.Client  # signed in to the API
    process: psutil.Process

    def post(self, path: str, **content: Any) -> Any:
        return self.client.post(path, **content).raise_for_status().json()

    def project(self, title: str, config: str = CONFIG, photos: Path | None = None) -> int:
        """A new project. It can show the files in `photos`, which must lie inside the server's `root`."""
        number = int(self.post("/api/projects/", json={"title": title, "label_config": config})["id"])
        if photos:
            self.post("/api/storages/localfiles/", json={"project": number, "path": str(photos), "use_blob_urls": True})
        return number

    def add_tasks(self, project: int, tasks: Path) -> int:
        """Import a file that `lihe export --format labelstudio` wrote, and give the number of tasks."""
        sent = {"content": tasks.read_bytes(), "headers": {"Content-Type": "application/json"}}
        return int(self.post(f"/api/projects/{project}/import", **sent)["task_count"])

    @property
    def version(self) -> str:
        return str(self.client.get("/api/version").json()["release"])


@contextmanager
def running(environment: Path, root: Path) -> Iterator[LabelStudio]:
    """Start it with an empty database. It serves the files under `root` as /data/local-files/?d=PATH."""
    program = shutil.which("label-studio", path=f"{environment / 'bin'}{os.pathsep}{environment / 'Scripts'}")
    if program is None:
        raise SystemExit(f"{environment} has no label-studio. {__doc__.splitlines()[-1]}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, email = f"http://127.0.0.1:{port}", f"{secrets.token_hex(4)}@example.com"
    password, token = secrets.token_hex(8), secrets.token_hex(20)
    empty = environment / "empty.sqlite3"  # kept from the first start, whose migrations take minutes
    settings = SETTINGS | {"LOCAL_FILES_DOCUMENT_ROOT": str(root)}
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables |= {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
    headers = {"Authorization": f"Token {token}"}
    with (
        tempfile.TemporaryDirectory() as data,
        Path(data, "log.txt").open("w") as log,
        httpx.Client(base_url=url, headers=headers, timeout=3600, trust_env=False, follow_redirects=True) as client,
    ):
        database = Path(data, "label_studio.sqlite3")
        if empty.exists():
            shutil.copy(empty, database)
        command = [program, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
        command += ["--data-dir", data, "--username", email, "--password", password]
        command += ["--user-token", token, "--enable-legacy-api-token"]
        with subprocess.Popen(command, cwd=data, env=variables, stdout=log, stderr=log) as server:
            try:
                if not _answers(client, server):
                    raise SystemExit(f"Label Studio did not start:\n{Path(log.name).read_text()[-3000:]}")
                if not empty.exists():
                    write_whole(empty, database.read_bytes())
                yield LabelStudio(url, email, password, client, psutil.Process(server.pid))
            finally:
                server.kill()


def _answers(client: httpx.Client, server: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.ConnectError):
            return client.get("/api/projects/").is_success
        time.sleep(0.5)
    return False
