"""Options and output that the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from pydantic import ValidationError
from rich import progress as bars
from rich.console import Console

from lihe.errors import LiheError, explain
from lihe.progress import Progress
from lihe.settings import Preset, Settings

if TYPE_CHECKING:
    from lihe.workspace import Workspace

# Markup is off so that an expression or a file name with brackets is printed as it is.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

WorkspaceOption = Annotated[
    Path | None,
    typer.Option("--workspace", description="The workspace folder. Else LIHE_WORKSPACE, else your data folder."),
]
DatasetOption = Annotated[str | None, typer.Option("--dataset", description="Use only this data set.")]
CheckpointOption = Annotated[
    str | None,
    typer.Option(
        "--checkpoint", description='A checkpoint\'s name or file, "starter" or "untrained". Else the active one.'
    ),
]
PresetOption = Annotated[
    Preset | None,
    typer.Option("--preset", description="thorough is slower and more often right; paper is the published system."),
]
DecouplerOption = Annotated[
    Literal["guided", "prompted"] | None,
    typer.Option("--decoupler", description="guided asks closed questions; prompted needs a large VLM."),
]
DetectorOption = Annotated[
    str | None, typer.Option("--detector", description="A DETR model, or an Ultralytics one such as yolo11n.pt.")
]


def settings_from(**options: Any) -> Settings:
    """The options that were given, over the environment and the defaults."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise LiheError(f"A setting is wrong. {explain(error)}") from error


def existing(folder: Path | None) -> Workspace:
    """Open a workspace but never make one, so that a mistyped folder is not taken for an empty one."""
    from lihe.workspace import Workspace

    folder = settings_from(workspace=folder).workspace
    if not (folder / "lihe.db").exists():
        raise LiheError(f"There is no workspace at {folder}. Name one with --workspace, or start with `lihe import`.")
    return Workspace(folder)


def lines_of(file: Path | None) -> list[str]:
    """The lines of a file that lists expressions."""
    if file is None:
        return []
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeError as error:
        raise LiheError(f"{file} is not UTF-8 text. Save it as UTF-8, with one expression on each line.") from error
    if not text.strip():
        raise LiheError(f"{file} is empty. Write one expression on each line.")
    return text.splitlines()


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Progress on standard error: a bar for each stage on a terminal, a line for each tenth in a log."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    stages: dict[str, bars.TaskID] = {}
    tenths: dict[str, int] = {}
    with bars.Progress(*columns, console=err, disable=not err.is_terminal, redirect_stdout=False) as display:

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                stages[stage] = display.add_task(stage)
            display.update(stages[stage], completed=done, total=total)
            tenth = 10 * done // total if total else done // 10_000
            if not err.is_terminal and tenths.get(stage) != tenth:
                tenths[stage] = tenth
                err.print(f"{stage}: {done:,} of {total:,}" if total else f"{stage}: {done:,}" if done else stage)

        yield report
