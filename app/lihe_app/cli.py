"""The `lihe` program."""

import sys

import typer

from lihe.errors import LiheError
from lihe_app.commands import data, evaluate, ground, label, serve, train
from lihe_app.commands.common import err

app = typer.Typer(
    help="Label photos with language.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for group in (serve, ground, label, evaluate, data, train):
    app.add_typer(group.app)


def main() -> None:
    try:
        app(prog_name="lihe")
    except (LiheError, OSError) as error:
        err.print(f"Error: {error}")
        sys.exit(1)
