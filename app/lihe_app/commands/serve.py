"""`lihe serve`."""

from typing import Annotated

import typer

from lihe_app.commands.common import WorkspaceOption, out, settings_from

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 7860,
    workspace: WorkspaceOption = None,
) -> None:
    """Serve the page."""
    from lihe_app.server import create_app, listen, web_server
    from lihe_app.studio import Studio

    studio = Studio(settings_from(workspace=workspace))
    listener = listen("127.0.0.1", port)
    server = web_server(create_app(studio))
    studio.models.start()
    out.print(f"LIHE Studio is at http://127.0.0.1:{listener.getsockname()[1]}")
    server.run([listener])
