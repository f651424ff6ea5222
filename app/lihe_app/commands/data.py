"""`lihe import`, `lihe export` and the commands around them."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lihe_app.commands.common import WorkspaceOption, out, progress_bars, settings_from

REFUSALS_SHOWN = 100

app = typer.Typer()

JsonOption = Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")]


@app.command("import")
def import_(
    paths: Annotated[list[Path], typer.Argument(help="Photos, folders, zip archives, spreadsheets or label files.")],
    reviewed: Annotated[
        bool, typer.Option("--reviewed", help="People drew the boxes: take them as corrections.")
    ] = False,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="A model drew the boxes, though they have no scores.")
    ] = False,
    trust_model: Annotated[bool, typer.Option("--trust-model", help="Take a model's boxes as corrections.")] = False,
    all_present: Annotated[
        bool, typer.Option("--all-present", help="Every expression with no label has a target: v = 1.")
    ] = False,
    dataset: Annotated[str | None, typer.Option(help="The data set's name. Else the file's or folder's.")] = None,
    photos: Annotated[Path | None, typer.Option(help="A folder or archive in which to find the rows' photos.")] = None,
    split: Annotated[str | None, typer.Option(help="The split of rows and photos that name none.")] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Leave the photos where they are.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report what would happen, and change nothing.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Bring photos, expressions and labels into the workspace.

    For example: lihe import labels.jsonl --reviewed
    """
    from lihe.tasks.importing import Trust, import_files
    from lihe.workspace import Workspace

    with Workspace(settings_from(workspace=workspace).workspace) as opened, progress_bars() as progress:
        report = import_files(
            opened,
            paths,
            dataset=dataset,
            trust=Trust(reviewed, predictions, trust_model, all_present),
            photos=photos,
            split=split,
            in_place=in_place,
            dry_run=dry_run,
            progress=progress,
        )
    if as_json:
        print(json.dumps(report.as_dict()))
    else:
        out.print("\n".join([*report.summary(), *(f"  {refused}" for refused in report.refused[:REFUSALS_SHOWN])]))
        if len(report.refused) > REFUSALS_SHOWN:
            out.print(f"  and {len(report.refused) - REFUSALS_SHOWN:,} more, which --json lists")
    raise typer.Exit(1 if report.refused else 0)
