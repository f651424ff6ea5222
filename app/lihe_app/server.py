"""The web server: the Gradio page and the routes that its editor calls, behind one guard."""

import errno
import mimetypes
import socket
from collections.abc import Collection, Sequence

import gradio as gr
import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from lihe.errors import LiheError, ModelError
from lihe.workspace import NotFoundError, WorkspaceError
from lihe_app.access.demo import Demo, Limits
from lihe_app.access.guard import Guard
from lihe_app.access.team import Team
from lihe_app.access.visitors import Access, Local
from lihe_app.markup import STATIC
from lihe_app.page import HEAD, THEME, build_page
from lihe_app.routes import checkpoints, data, items, photos, pictures, queue, status
from lihe_app.routes.common import ModelCalls
from lihe_app.studio import Studio
from lihe_assets import examples

STATUS_CODES = {NotFoundError: 404, ModelError: 503, WorkspaceError: 507}


def create_app(studio: Studio, *, demo: Limits | None = None, hosts: Collection[str] = ()) -> FastAPI:
    """With `demo`, the studio's workspace must be a new, empty one."""
    access: Access = Local(studio.workspace)
    if demo:
        access = Demo(studio.workspace, demo)
    elif studio.shared:
        access = Team(studio.workspace, studio.accounts)
    app = FastAPI(openapi_url=None, exception_handlers={LiheError: _refusal, RequestValidationError: _bad_request})
    app.add_middleware(Guard, access=access, hosts=hosts)
    app.state.model_calls = ModelCalls(studio.models)
    for module in (status, photos, items, queue, pictures, *([] if demo else [checkpoints, data])):
        app.include_router(module.router)
    # Windows' registry may call scripts plain text, which a browser will not run as modules.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/studio/static", StaticFiles(directory=STATIC))
    app.mount("/studio/examples", StaticFiles(directory=examples.FOLDER))
    return gr.mount_gradio_app(
        app,
        build_page(studio, demo=bool(demo)),
        "/",
        theme=THEME,
        head=HEAD,
        favicon_path=str(STATIC / "logo.svg"),
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        show_error=False,
        max_file_size=data.MAX_UPLOAD_BYTES,
        auth_dependency=lambda request: request.state.visitor.name,
    )


def listen(host: str, ports: Sequence[int]) -> socket.socket:
    """Listen on the first of these ports that is free."""
    try:
        listener = socket.create_server((host, ports[0]), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and len(ports) > 1:
            return listen(host, ports[1:])
        raise LiheError(f"Cannot listen on {host}, port {ports[0]} ({error.strerror}). Try another --port.") from error
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def web_server(app: FastAPI) -> uvicorn.Server:
    # The page's event stream never ends by itself, so stopping must not wait for it.
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1))


async def _refusal(request: Request, error: LiheError) -> JSONResponse:
    code = next((code for kind, code in STATUS_CODES.items() if isinstance(error, kind)), 400)
    return JSONResponse({"detail": str(error)}, code)


async def _bad_request(request: Request, error: RequestValidationError) -> JSONResponse:
    fault = error.errors()[0]
    return JSONResponse({"detail": f"The request's {fault['loc'][-1]} is wrong: {fault['msg']}."}, 422)
