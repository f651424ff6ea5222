"""`lihe import`, `lihe export` and the commands around them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lihe_app.commands.common import (
    DatasetOption,
    WorkspaceOption,
    existing,
    lines_of,
    out,
    progress_bars,
    settings_from,
)

if TYPE_CHECKING:
    from lihe.tasks.exporting import Labels

REFUSALS_SHOWN = 100

app = typer.Typer()

JsonOption = Annotated[bool, typer.Option("--json", description="Print the whole report as JSON.")]
ClassOption = Annotated[
    list[str] | None, typer.Option("--class", description='"EXPRESSION" or "EXPRESSION=CLASS". Give it once for each.')
]
ClassesOption = Annotated[
    Path | None, typer.Option("--classes", description="A text file with one such class on each line.")
]
AcceptedOption = Annotated[
    bool, typer.Option("--accepted", description="Add the model's answers that were accepted in bulk.")
]
PseudoOption = Annotated[
    bool, typer.Option("--pseudo", description="Add all the model's answers, marked as the model's.")
]
MinConfidenceOption = Annotated[
    float, typer.Option(ge=0, le=1, description="With --pseudo: leave out less sure answers.")
]
SplitOption = Annotated[str | None, typer.Option(description="Shares of train, val and test, such as 80/10/10.")]
GroupByOption = Annotated[
    str | None, typer.Option(description='Keep photos in one split if they share a "folder", or this key of the rows.')
]


@app.command("import")
def import_(
    paths: Annotated[
        list[Path], typer.Argument(description="Photos, folders, zip archives, spreadsheets or label files.")
    ],
    reviewed: Annotated[
        bool, typer.Option("--reviewed", description="People drew the boxes: take them as corrections.")
    ] = False,
    predictions: Annotated[
        bool, typer.Option("--predictions", description="A model drew the boxes, though they have no scores.")
    ] = False,
    trust_model: Annotated[
        bool, typer.Option("--trust-model", description="Take a model's boxes as corrections.")
    ] = False,
    all_present: Annotated[
        bool, typer.Option("--all-present", description="Every expression with no label has a target: v = 1.")
    ] = False,
    dataset: Annotated[
        str | None, typer.Option(description="The data set's name. Else the file's or folder's.")
    ] = None,
    photos: Annotated[
        Path | None, typer.Option(description="A folder or archive in which to find the rows' photos.")
    ] = None,
    split: Annotated[str | None, typer.Option(description="The split of rows and photos that name none.")] = None,
    in_place: Annotated[bool, typer.Option("--in-place", description="Leave the photos where they are.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", description="Report what would happen, and change nothing.")
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Bring photos, expressions and labels into the workspace.

    Example: lihe import labels.jsonl --reviewed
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


@app.command()
def export(
    target: Annotated[
        Path,
        typer.Argument(metavar="OUT", description="A folder, a .zip, or one file such as labels.csv.", readable=False),
    ],
    format: Annotated[
        str | None,
        typer.Option(
            description="rows, csv, xlsx, coco, yolo, grefcoco, mdetr, odvg, imagefolder, labelstudio, qwen3 or "
            "qwen2.5. Else rows, or what a name ending in .csv or .xlsx says."
        ),
    ] = None,
    accepted: AcceptedOption = False,
    pseudo: PseudoOption = False,
    unlabelled: Annotated[
        bool,
        typer.Option("--unlabelled", description="Add those and the items with no answer, if the format can say so."),
    ] = False,
    min_confidence: MinConfidenceOption = 0.0,
    photos: Annotated[bool, typer.Option(description="Copy the photos, upright.")] = True,
    named: ClassOption = None,
    listed: ClassesOption = None,
    split: SplitOption = None,
    group_by: GroupByOption = None,
    seed: Annotated[int, typer.Option(description="Another seed gives another split.")] = 0,
    only_split: Annotated[str | None, typer.Option(description="Export only the photos of this split.")] = None,
    qwen_pixels: Annotated[
        tuple[int, int] | None, typer.Option(metavar="MIN MAX", description="Qwen2.5-VL's min_pixels and max_pixels.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", description="Replace an earlier export.")] = False,
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the reviewed labels for another tool, and say what the format could not hold.

    Example: lihe export cars --format yolo --class "all the cars=car"
    """
    from lihe.tasks import exporting

    choice = exporting.Choice(
        labels="all" if unlabelled else _labels(accepted, pseudo),
        dataset=dataset,
        min_confidence=min_confidence,
        photos=photos,
        classes=_classes(named, listed),
        shares=exporting.shares_from(split) if split else None,
        group_by=group_by,
        seed=seed,
        only_split=only_split,
        pixels=qwen_pixels or exporting.Choice.pixels,
    )
    name = format or {".csv": "csv", ".xlsx": "xlsx"}.get(target.suffix.lower(), "rows")
    with existing(workspace) as opened, progress_bars() as progress:
        report = exporting.export(opened, target, name, choice, overwrite=overwrite, progress=progress)
    if as_json:
        print(json.dumps(report.as_dict()))
    else:
        out.print("\n".join([f"Wrote {target}", *report.summary()]))
    raise typer.Exit(1 if report.failed else 0)


@app.command()
def student(
    named: ClassOption = None,
    listed: ClassesOption = None,
    name: Annotated[str, typer.Option(description="The weights go to students/NAME.pt in the workspace.")] = "student",
    model: Annotated[str, typer.Option(description="Ultralytics weights to start from, or a YAML.")] = "yolo11n.pt",
    epochs: Annotated[int, typer.Option(description="Passes over the photos.")] = 50,
    size: Annotated[int, typer.Option(description="The photos' longer side in training, in pixels.")] = 640,
    batch: Annotated[int, typer.Option(description="Photos in one step.")] = 16,
    accepted: AcceptedOption = False,
    pseudo: PseudoOption = False,
    min_confidence: MinConfidenceOption = 0.0,
    split: SplitOption = None,
    group_by: GroupByOption = None,
    seed: Annotated[int, typer.Option(description="For the split and the training.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", description="Replace a student of this name.")] = False,
    dataset: DatasetOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Train a fast Ultralytics detector on the labels of a few expressions. Ultralytics is AGPL.

    Example: lihe student --class "all the cars=car" --class "all the bicycles=bicycle"
    """
    from lihe.tasks.exporting import Choice, shares_from
    from lihe.tasks.student import StudentRecipe, train_student

    shares = shares_from(split) if split else None
    labels, classes = _labels(accepted, pseudo), _classes(named, listed)
    choice = Choice(labels, dataset, min_confidence, classes=classes, shares=shares, group_by=group_by, seed=seed)
    recipe = StudentRecipe(name, model, epochs, size, batch)
    with existing(workspace) as opened, progress_bars() as progress:
        trained = train_student(opened, choice, recipe, overwrite=overwrite, progress=progress)
    out.print("\n".join(trained.summary()))


@app.command()
def datasets(
    delete: Annotated[
        str | None, typer.Option(description="Remove this data set, with its labels and its photos.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", description="Do not ask before deleting.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List the data sets, or delete one."""
    from lihe.analysis.study import counted

    with existing(workspace) as opened:
        if delete is not None:
            reviewed = opened.items.statuses(delete)["reviewed"]
            if not yes:
                typer.confirm(f'Delete "{delete}", with its {counted(reviewed, "reviewed label")}?', abort=True)
            opened.delete_dataset(delete)
        listed = opened.datasets.all()
        for dataset in listed:
            splits = ", ".join(opened.datasets.splits(dataset.name)) or "none"
            size = f"{counted(dataset.photos, 'photo')}, {counted(dataset.items, 'item')}"
            out.print(f"{dataset.name}: {size}; splits: {splits}")
        if not listed:
            out.print("There are no data sets. Make one with `lihe import`.")


def _labels(accepted: bool, pseudo: bool) -> Labels:
    return "pseudo" if pseudo else "accepted" if accepted else "reviewed"


def _classes(named: list[str] | None, listed: Path | None) -> dict[str, str]:
    from lihe.tasks.exporting import classes_from

    return classes_from([*(named or []), *lines_of(listed)])
