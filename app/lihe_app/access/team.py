"""Signing in to a shared workspace."""

from urllib.parse import parse_qsl

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse

from lihe.workspace import Workspace
from lihe_app.access.accounts import SESSION_SECONDS, Accounts
from lihe_app.access.bodies import read_body
from lihe_app.access.visitors import RateLimit, Visitor, fingerprint, set_cookie
from lihe_app.markup import render

MAX_FORM_BYTES = 10_000


class Team:
    def __init__(self, workspace: Workspace, accounts: Accounts) -> None:
        self._workspace, self._accounts = workspace, accounts
        # A browser sends a host's cookies to all its ports, and each may serve another workspace.
        self._cookie = f"lihe_{fingerprint(workspace.folder)}"
        self._attempts = RateLimit(20, 60, "attempts to sign in")

    async def admit(self, request: Request) -> Visitor | Response:
        route = request.method, request.scope["path"]
        if route == ("POST", "/studio/sign-in"):
            return await self._sign_in(request)
        if route == ("POST", "/studio/sign-out"):
            return set_cookie(request, RedirectResponse("/", 303), self._cookie, "", 0)
        if name := self._accounts.signed_in(request.cookies.get(self._cookie, "")):
            return Visitor(name, self._workspace, fingerprint(self._workspace.folder, name), "team")
        if route == ("GET", "/"):
            return _form(401)
        raise HTTPException(401, "You are not signed in.")

    async def _sign_in(self, request: Request) -> Response:
        fields = dict(parse_qsl((await read_body(request, MAX_FORM_BYTES)).decode(errors="replace")))
        name = fields.get("name", "")
        try:
            self._attempts.spend(request)
        except HTTPException as refusal:
            return _form(refusal.status_code, name, refusal.detail)
        token = await run_in_threadpool(self._accounts.sign_in, name, fields.get("password", ""))
        if token is None:
            return _form(401, name, "The name or the password is wrong.")
        return set_cookie(request, RedirectResponse("/", 303), self._cookie, token, SESSION_SECONDS)


def _form(status: int, name: str = "", problem: str = "") -> Response:
    return HTMLResponse(render("sign-in.html", name=name, problem=problem), status)
