"""`lihe ground` and `lihe download`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lihe.answers import Answer, clean_expression
from lihe.errors import LiheError
from lihe.photos import Photo
from lihe.rows import Row
from lihe_app.commands.common import (
    CheckpointOption,
    DecouplerOption,
    DetectorOption,
    PresetOption,
    WorkspaceOption,
    err,
    out,
    progress_bars,
    settings_from,
)

app = typer.Typer()


@app.command()
def ground(
    photo: Annotated[Path, typer.Argument(description="The photo's file.")],
    expression: Annotated[str, typer.Argument(description="What to find.")],
    as_json: Annotated[bool, typer.Option("--json", description="Print the answer as one row.")] = False,
    drawing: Annotated[Path | None, typer.Option("--draw", description="Write the photo with its boxes here.")] = None,
    one: Annotated[bool, typer.Option("--one", description="Exactly one target exists.")] = False,
    checkpoint: CheckpointOption = None,
    preset: PresetOption = None,
    decoupler: DecouplerOption = None,
    detector: DetectorOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Find what an expression names in a photo.

    Example: lihe ground street.jpg "the two men on the left" --draw found.png
    """
    settings = settings_from(
        workspace=workspace, checkpoint=checkpoint, preset=preset, decoupler=decoupler, detector=detector
    )
    # Bad input is refused before the seconds that the models take to load.
    opened, expression = Photo.open(photo), clean_expression(expression)
    opened.check()
    if drawing and drawing.exists() and drawing.samefile(photo):
        raise LiheError(f"--draw would write over {photo}. Give another file.")
    from lihe.drawing import draw
    from lihe.engine import Engine
    from lihe.models.download import download

    with progress_bars() as progress:
        download(settings, progress)
    answer = Engine(settings).ground(opened, expression, one)
    if as_json:
        print(json.dumps(Row(image=str(photo), expression=expression).answered(answer).as_dict()))
    else:
        out.print(_described(answer))
    if drawing:
        draw(opened, answer, drawing)


@app.command("download")
def download_models(preset: PresetOption = None, detector: DetectorOption = None) -> None:
    """Fetch the models now, for work offline."""
    from lihe.engine import Engine

    with progress_bars() as progress:
        Engine(settings_from(preset=preset, detector=detector, checkpoint="untrained")).load(progress)
    err.print("The models are here, and work offline.")


def _described(answer: Answer) -> str:
    lines = [f"{each.phrase}: {[round(side) for side in each.box]}, score {each.score:.2f}" for each in answer.targets]
    lines += [f"{phrase}: seen, but no box fits it" for phrase in answer.unplaced]
    return "\n".join([*(lines or ["Nothing matches."]), f"Confidence: {answer.confidence:.2f}"])
