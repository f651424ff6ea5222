"""Keep another system's predictions as a run, on the items that the workspace has already reviewed."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

from lihe.analysis.cases import Case
from lihe.analysis.pairing import Listing, pair
from lihe.analysis.study import counted
from lihe.answers import Answer
from lihe.checkpoints.catalogue import Catalogue
from lihe.errors import LiheError
from lihe.formats import Record, Refusal
from lihe.formats.files import READ_ERRORS, FormatError, Source, cause
from lihe.formats.reading import recognise
from lihe.rows import Row
from lihe.settings import Settings
from lihe.tasks.analysing import check_predictions
from lihe.tasks.analysing_workspace import BATCH, Selection
from lihe.workspace import Item, Workspace


@dataclass(frozen=True)
class AddedRun:
    name: str
    message: str


def add_run(workspace: Workspace, settings: Settings, source: Source, dataset: str | None = None) -> AddedRun:
    """Rows are paired with items by name and expression. No file that they name is opened, and no item is added."""
    records, refusals = _read(source)
    items = list(workspace.items.stream(Selection(dataset).reviewed))
    rows = [record.row for record in records]
    pairing = pair(_listing(items), Listing(rows, {row.image: row.image for row in rows}, on_disk=False))
    paired = [(item, records[at]) for item, at in zip(items, pairing.partners, strict=True) if at is not None]
    if not paired:
        raise LiheError(
            f"No row of {source.name} has the photo's name and the expression of a reviewed item. "
            f'Its first row is "{rows[0].expression}" in {rows[0].image}.'
        )
    answered = {item.id: record.scaled(item.photo.size).row for item, record in paired}
    check_predictions(source.name, list(answered.values()))
    checkpoint = rows[0].extras.get("checkpoint")
    known = {"checkpoint": checkpoint} if checkpoint in Catalogue(settings).names() else {}
    # With the digest, a changed file of the same name makes a new run, and the same file adds nothing.
    digest = hashlib.sha256("".join(row.model_dump_json() for row in rows).encode()).hexdigest()
    run = workspace.runs.ensure(source.name, {"file": source.name, "digest": digest} | known)
    results = [(item, _whole(row)) for item, row in answered.items()]
    for start in range(0, len(results), BATCH):
        workspace.predictions.add_many(run, results[start : start + BATCH], current=False)
    message = f'The run "{run.name}" answers {len(paired):,} of the {counted(len(items), "reviewed item")}.'
    if pairing.spare:
        message += f" Left out: {counted(len(pairing.spare), 'row')} with no reviewed item."
    if refusals:
        message += f" {counted(len(refusals), 'row')} could not be read ({refusals[0].where}: {refusals[0].reason})."
    return AddedRun(run.name, message)


def _read(source: Source) -> tuple[list[Record], list[Refusal]]:
    try:
        entries = list(recognise(source, lambda: None).entries)
    except (FormatError, *READ_ERRORS) as error:
        raise LiheError(f"{source.name}: {cause(error)}.") from error
    records = [entry for entry in entries if isinstance(entry, Record)]
    refusals = [entry for entry in entries if isinstance(entry, Refusal)]
    if not records:
        why = f" ({refusals[0].where}: {refusals[0].reason})" if refusals else ""
        raise LiheError(f"{source.name} has no row that can be read{why}.")
    return records, refusals


def _listing(items: list[Item]) -> Listing:
    """Where two photos share a name, each gets its digest in front, so that the name alone pairs with neither."""
    digests = defaultdict(set)
    for item in items:
        digests[item.image].add(item.photo.digest)
    rows = [
        Row(
            id=item.row_id,
            image=item.image if len(digests[item.image]) == 1 else f"{item.photo.digest}/{item.image}",
            expression=item.expression,
        )
        for item in items
    ]
    return Listing(rows, {row.image: row.image for row in rows}, on_disk=False)


def _whole(row: Row) -> Answer | Row:
    """The row's trace, if it has one that says the same."""
    answer = Case.of(row, row).answer()
    return answer if answer and not row.error and row.answered(answer).boxes == row.boxes else row
