"""The one gate that every request passes, Gradio's included."""

import ipaddress
import json
import re
from collections.abc import Collection
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lihe_app.access.bodies import read_body
from lihe_app.access.visitors import Access

MAX_JSON_BYTES = 5 * 10**6
# Named one by one, because others of Gradio's routes fetch URLs, or save and run code.
ROUTES = re.compile(
    r"/(|config|theme\.css|manifest\.json|favicon\.ico|(assets|static|svelte|studio)/.+|gradio_api/"
    r"(info|app_id|upload|upload_progress|cancel|reset|queue/(join|data)|(run|heartbeat)/[\w-]+|component_server/?"
    r"|file=(/|[A-Za-z]:[\\/]).+))"
)
UPLOADS = ("/gradio_api/upload", "/studio/api/photos", "/studio/api/data/upload")  # these have limits of their own
HEADERS = {
    # The page can reach this server and nothing else. Gradio needs inline scripts and eval.
    "Content-Security-Policy": "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; object-src 'none'; form-action 'self'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, access: Access, hosts: Collection[str]) -> None:
        """`hosts` are the names to answer to besides loopback's. With any, every numeric address is answered too."""
        self._app, self._access = app, access
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                # The names of Gradio's assets change with their content; everything else is asked for again.
                fixed = scope["path"].startswith("/assets/") and message["status"] == 200
                headers.setdefault("Cache-Control", "private, max-age=31536000" if fixed else "private, no-cache")
            await send(message)

        request, handler = Request(scope, receive), self._app
        try:
            self._check_origin(request)
            admitted = await self._access.admit(request)
            if isinstance(admitted, Response):
                handler = admitted
            else:
                request.state.visitor = admitted
                receive = await _checked(request)
        except HTTPException as refusal:
            handler = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await handler(scope, receive, send_with_headers)

    def _check_origin(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        name = match[1] or match[2] if (match := _HOST.fullmatch(host)) else ""
        # Another site can point a name of its own at this server, but not a numeric address.
        if not (is_loopback(name) or name in self._hosts or (self._hosts and _address(name))):
            raise HTTPException(403, "This server does not answer to that host name. Add it with --allow-host.")
        origin = request.headers.get("origin")
        foreign = origin is not None and origin.lower().partition("://")[2] != host
        # A picture or a script on another site's page is fetched with no Origin. A link to the page is welcome.
        embedded = request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.scope["path"] != "/"
        if foreign or embedded:
            raise HTTPException(403, "Requests from other sites are refused.")


async def _checked(request: Request) -> Receive:
    """Refuse a route or a body that is not allowed, and give the body back to be read again."""
    path = request.scope["path"]
    if not ROUTES.fullmatch(path):
        raise HTTPException(404, "There is no such page.")
    if request.method in ("GET", "HEAD") or path in UPLOADS:
        return request.receive
    body = await read_body(request, MAX_JSON_BYTES)
    try:
        json.loads(body or b"{}", object_hook=_refuse_remote_file)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, "The request is not JSON, or is nested too deeply.") from error
    unread = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


def _refuse_remote_file(value: dict[str, Any]) -> dict[str, Any]:
    # Gradio downloads any file in an event's data whose path is a URL.
    if isinstance(value.get("path"), str) and "://" in value["path"]:
        raise HTTPException(403, "A file must be uploaded. This server fetches no URL.")
    return value


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
