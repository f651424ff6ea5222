"""A visitor, and the plainest way to admit one: as the person at this machine."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from cachetools import TTLCache
from fastapi import HTTPException, Request, Response

from lihe import photos
from lihe.workspace import Workspace, local_user

FORWARDING_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True)
class Visitor:
    name: str
    workspace: Workspace
    scope: str  # keeps one person's drafts for one workspace apart from others in the same browser
    mode: str = "local"
    max_bytes: int = photos.MAX_BYTES
    max_pixels: int = photos.MAX_PIXELS
    before_model: Callable[[], None] = lambda: None  # may refuse a call to the models


class Access(Protocol):
    async def admit(self, request: Request) -> Visitor | Response:
        """The visitor, or the response to send in the page's place. Raises HTTPException to refuse."""


class Local:
    def __init__(self, workspace: Workspace) -> None:
        self._visitor = Visitor(local_user(), workspace, fingerprint(workspace.folder))

    async def admit(self, request: Request) -> Visitor:
        # A proxy or a tunnel makes a stranger's request look as if it came from this machine.
        if any(header in request.headers for header in FORWARDING_HEADERS):
            raise HTTPException(403, "Sharing needs a login. Add a person with `lihe user NAME`, and serve again.")
        return self._visitor


class RateLimit:
    """At most `count` events for one address in any `seconds`."""

    def __init__(self, count: int, seconds: int, what: str) -> None:
        self._count, self._seconds, self._what = count, seconds, what
        self._times: TTLCache[str, list[float]] = TTLCache(100_000, seconds)
        self._lock = threading.Lock()

    def spend(self, request: Request) -> None:
        address, now = request.client.host if request.client else "", time.monotonic()
        with self._lock:
            times = [at for at in self._times.get(address, []) if at > now - self._seconds]
            if len(times) >= self._count:
                wait = int(times[0] + self._seconds - now) + 1
                message = f"Too many {self._what}. Try again in {wait} seconds."
                raise HTTPException(429, message, {"Retry-After": str(wait)})
            self._times[address] = [*times, now]


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> Response:
    response.set_cookie(name, value, seconds, httponly=True, samesite="lax", secure=request.url.scheme == "https")
    return response
