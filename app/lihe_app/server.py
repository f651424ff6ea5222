"""The web server: the Gradio page, and the routes that its editor calls."""

import socket
from pathlib import Path

import gradio as gr
import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from lihe.errors import LiheError
from lihe_app.page import HEAD, THEME, build_page
from lihe_app.studio import ModelStatus, Studio

STATIC = Path(__file__).with_name("editor")
MAX_UPLOAD_BYTES = 20 * 10**9


def create_app(studio: Studio) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount("/studio/static", StaticFiles(directory=STATIC))

    @app.get("/studio/api/status")
    def status() -> ModelStatus:
        return studio.models.status

    return gr.mount_gradio_app(
        app,
        build_page(studio),
        "/",
        theme=THEME,
        head=HEAD,
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        show_error=False,
        max_file_size=MAX_UPLOAD_BYTES,
        auth_dependency=lambda request: "local",
    )


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise LiheError(f"Cannot listen on {host}, port {port} ({error.strerror}). Try another --port.") from error


def web_server(app: FastAPI) -> uvicorn.Server:
    # The page's event stream never ends by itself, so stopping must not wait for it.
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
