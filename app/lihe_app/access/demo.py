"""The public demo: each visitor gets a small workspace of their own, which is deleted when they have gone."""

import secrets
import shutil
import tempfile
import threading
import time
from dataclasses import dataclass

from cachetools import TTLCache
from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from lihe.workspace import Workspace
from lihe_app.access.visitors import RateLimit, Visitor, fingerprint, set_cookie

COOKIE = "lihe_demo"
IDLE_SECONDS = 60 * 60
# The page without its other tabs needs none of Gradio's API, and that API accepts uploads.
CLOSED = ("/gradio_api/", "/studio/api/queue", "/studio/api/bulk")
RELOAD = '<meta http-equiv="refresh" content="0; url=/?welcome">'


@dataclass(frozen=True)
class Limits:
    visitors: int = 100
    photo_bytes: int = 20 * 10**6
    photo_pixels: int = 50 * 10**6
    visitor_bytes: int = 100 * 10**6  # all that one visitor may send
    # For one address, in a minute:
    model_calls: int = 30
    requests: int = 600
    arrivals: int = 5


@dataclass(eq=False)
class Room:
    workspace: Workspace
    received: int = 0  # bytes


class Demo:
    def __init__(self, empty: Workspace, limits: Limits = Limits()) -> None:
        self._empty, self._limits = empty, limits
        self._rooms: TTLCache[str, Room] = TTLCache(limits.visitors, IDLE_SECONDS)
        self._on_disk: set[Room] = set()
        self._lock = threading.Lock()
        self._model_calls = RateLimit(limits.model_calls, 60, "requests to the model for this demo")
        self._requests = RateLimit(limits.requests, 60, "requests for this demo")
        self._arrivals = RateLimit(limits.arrivals, 60, "new visitors from your address")
        threading.Thread(target=self._sweep, name="demo", daemon=True).start()

    async def admit(self, request: Request) -> Visitor | Response:
        path, token = request.scope["path"], request.cookies.get(COOKIE, "")
        if path.startswith(CLOSED):
            raise HTTPException(403, "The demo does not offer this.")
        if not token:
            if path != "/" or "welcome" in request.query_params:
                raise HTTPException(401, "The demo needs a cookie to keep your photos apart from other visitors'.")
            return set_cookie(request, HTMLResponse(RELOAD), COOKIE, secrets.token_urlsafe(32), 24 * IDLE_SECONDS)
        room = None
        if path.startswith(("/studio/api/", "/studio/photos/")):
            self._requests.spend(request)
            room = await run_in_threadpool(self._room, request, token)
        return Visitor(
            "visitor",
            room.workspace if room else self._empty,
            fingerprint(token),
            "demo",
            self._limits.photo_bytes,
            self._limits.photo_pixels,
            lambda: self._model_calls.spend(request),
        )

    def _room(self, request: Request, token: str) -> Room | None:
        """Someone who only looks costs nothing: a room is made for their first change."""
        with self._lock:
            room = self._rooms.get(token)
            if room is None:
                if request.method == "GET":
                    return None
                self._arrivals.spend(request)
                room = self._rooms[token] = Room(Workspace(tempfile.mkdtemp(dir=self._empty.folder)))
                self._on_disk.add(room)
                self._clear_vacated()
            self._rooms[token] = room  # its hour starts again
            if "transfer-encoding" in request.headers:
                raise HTTPException(411, "The demo needs to be told a request's length.")
            length = int(request.headers.get("content-length", 0))
            if length and room.received + length > self._limits.visitor_bytes:
                raise HTTPException(413, f"The demo takes {self._limits.visitor_bytes / 10**6:g} MB from a visitor.")
            room.received += length
            return room

    def _sweep(self) -> None:
        while True:
            time.sleep(60)
            with self._lock:
                self._clear_vacated()

    def _clear_vacated(self) -> None:
        for room in self._on_disk.difference(self._rooms.values()):
            self._on_disk.remove(room)
            room.workspace.close()
            shutil.rmtree(room.workspace.folder, ignore_errors=True)
