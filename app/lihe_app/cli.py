"""The `lihe` program."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from lihe.errors import LiheError
from lihe_app.commands import data, evaluate, ground, label, serve, train, workspace
from lihe_app.commands.common import err, out

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for group in (serve, ground, label, data, train, evaluate, workspace):
    app.add_typer(group.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        out.print(f"LIHE Studio {version('lihe-studio')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, description="Show the version and exit.")
    ] = False,
) -> None:
    """Label photos with language. Start with `lihe serve`."""


def main() -> None:
    try:
        app(prog_name="lihe")
    except (LiheError, OSError) as error:
        err.print(f"Error: {error}")
        sys.exit(1)
