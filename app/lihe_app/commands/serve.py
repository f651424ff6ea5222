"""`lihe serve` and `lihe user`."""

import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from lihe.errors import LiheError
from lihe_app.access.accounts import Accounts
from lihe_app.commands.common import (
    CheckpointOption,
    DecouplerOption,
    DetectorOption,
    PresetOption,
    WorkspaceOption,
    err,
    out,
    settings_from,
)

PORTS = range(7860, 7880)
app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(ge=0, le=65535, description="Else the first free one from 7860.")] = None,
    host: Annotated[
        str, typer.Option(description="The address to listen on. Any but loopback needs a login.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(description="A name under which a proxy or the network reaches this server.")
    ] = None,
    demo: Annotated[
        bool, typer.Option("--demo", description="A public demo, which never opens the workspace.")
    ] = False,
    browser: Annotated[bool, typer.Option(description="Open the page, when run in a terminal.")] = True,
    workspace: WorkspaceOption = None,
    checkpoint: CheckpointOption = None,
    preset: PresetOption = None,
    decoupler: DecouplerOption = None,
    detector: DetectorOption = None,
) -> None:
    """Serve the page.

    Example: lihe serve --workspace ./shop --port 8000
    """
    from lihe_app.access.guard import is_loopback

    settings = settings_from(
        workspace=workspace, checkpoint=checkpoint, preset=preset, decoupler=decoupler, detector=detector
    )
    hosts = allow_host or []
    if not is_loopback(host):
        hosts += [host, socket.gethostname()]
    if hosts and not demo and not Accounts(settings.workspace).names():
        raise LiheError(
            "Other machines could reach this server, so it needs a login. Add each person with `lihe user NAME`, "
            "or use --demo for a public page that cannot see the workspace."
        )

    from lihe.tasks.labelling import resume_interrupted
    from lihe_app.access.demo import Limits
    from lihe_app.server import create_app, listen, web_server
    from lihe_app.studio import Studio

    # A service manager stops it with SIGTERM, which would otherwise leave the demo's photos on disk.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, PORTS if port is None else [port]))
        if demo:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="lihe-demo-", ignore_cleanup_errors=True))
            settings = settings.model_copy(update={"workspace": Path(scratch), "cache_gb": 0})
        studio = Studio(settings)
        server = web_server(create_app(studio, demo=Limits() if demo else None, hosts=hosts))
        name = socket.gethostname() if host in ("0.0.0.0", "::", "") else f"[{host}]" if ":" in host else host
        url = f"http://{name}:{listener.getsockname()[1]}"
        err.print("This is the public demo." if demo else f"The workspace is {settings.workspace}")
        out.print(f"LIHE Studio is at {url}")
        if browser and err.is_terminal and not hosts:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        studio.models.start()
        resume_interrupted(studio.workspace, studio.engine)
        server.run([listener])


@app.command()
def user(
    name: Annotated[str | None, typer.Argument(description="Left out, the users are listed.")] = None,
    remove: Annotated[bool, typer.Option("--remove", description="Take the login away. Their reviews stay.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add a person who may sign in, or change their password.

    A workspace that has users always asks for a login.

    Example: lihe user ana
    """
    accounts = Accounts(settings_from(workspace=workspace).workspace)
    if name is not None and remove:
        accounts.remove(name)
    elif name is not None:
        accounts.set(name, typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    out.print(f"Users: {', '.join(accounts.names()) or 'none'}")
