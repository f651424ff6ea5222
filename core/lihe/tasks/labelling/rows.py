"""Labelling a file of rows."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from lihe.answers import Answer
from lihe.errors import LiheError
from lihe.formats import Record, Refusal, photo_path, read_rows, row_line, write_rows
from lihe.formats.records import PROVENANCE_KEYS, checked
from lihe.progress import Progress, quiet
from lihe.rows import ANSWER_KEYS, Row
from lihe.tasks.labelling.answering import Answered, Work
from lihe.tasks.labelling.workers import Workers, answer_on
from lihe.workspace import Filter, Workspace
from lihe.workspace.spool import Spool

if TYPE_CHECKING:
    from lihe.engine import Engine

ERRORS_KEPT = 5


@dataclass
class Labelled:
    rows: int = 0
    failed: int = 0
    errors: list[str] = field(default_factory=list)  # the first few

    def count(self, row: Row) -> None:
        self.rows += 1
        self.failed += bool(row.error)
        if row.error and len(self.errors) < ERRORS_KEPT and row.error not in self.errors:
            self.errors.append(row.error)


def label_rows(
    engine: Engine | Workers,
    path: str | PathLike[str],
    *,
    one: bool = False,
    trace: bool = False,
    progress: Progress = quiet,
) -> Iterator[Row]:
    """A file's rows with the engine's answers, in the file's order. A row that fails has `error` and no `boxes`.

    `one` says that each expression has exactly one target. `trace` adds the whole Answer, as `answer`.
    """
    with tempfile.TemporaryDirectory(prefix="lihe-") as folder, closing(Spool(Path(folder, "rows"))) as spool:
        yield from _label(engine, Path(path), spool, one, trace, progress)


def label_file(
    engine: Engine | Workers,
    path: str | PathLike[str],
    out: str | PathLike[str],
    *,
    one: bool = False,
    trace: bool = False,
    progress: Progress = quiet,
) -> Labelled:
    """`label_rows` into `out`, which appears when it is whole. If this is cut short, the same call goes on."""
    check_output(Path(out))
    if Path(out).exists() and Path(path).exists() and Path(out).samefile(path):
        raise LiheError(f"{out} is the file to be labelled, whose own boxes would be lost. Write to another.")
    labelled = Labelled()
    with _spool_beside(Path(out)) as spool:
        for row in _label(engine, Path(path), spool, one, trace, progress):
            labelled.count(row)
        # Only now, so that a crash leaves no draft behind.
        write_rows(Path(out), map(Row.model_validate_json, spool.ended(0)))
    return labelled


def write_run(workspace: Workspace, run: str, out: Path, dataset: str | None = None, *, trace: bool = False) -> int:
    """Write all that a run in the workspace has said, as `label_file` would, and say how many rows that is."""
    check_output(out)
    checkpoint = workspace.runs.get(run).provenance.get("checkpoint")

    def rows() -> Iterator[Row]:
        for item in workspace.items.stream(Filter(dataset=dataset), run=run):
            if item.prediction and (row := item.predicted_row()):
                answer = workspace.predictions.answer(item.prediction.id) if trace else None
                yield _signed(row, checkpoint, answer)

    return write_rows(out, rows())


def check_output(out: Path) -> None:
    if out.exists() and not out.is_file():
        raise LiheError(f"{out} is not a plain file. Name a file to write, such as labels.jsonl.")
    if out.suffix.lower() in (".csv", ".tsv", ".xlsx", ".zip"):
        raise LiheError(f"{out} would hold JSON Lines. Name it .jsonl; for other formats, use `lihe export`.")


@contextmanager
def _spool_beside(out: Path) -> Iterator[Spool]:
    out.parent.mkdir(parents=True, exist_ok=True)
    spool = Spool(out.with_name(f"{out.name}.partial"))
    worth_keeping = True
    try:
        yield spool
        worth_keeping = False
    except LiheError:
        worth_keeping = spool.filled()
        raise
    finally:
        spool.close()
        if not worth_keeping:
            spool.file.unlink()


def _label(
    engine: Engine | Workers, file: Path, spool: Spool, one: bool, trace: bool, progress: Progress
) -> Iterator[Row]:
    spool.fill(_identity(file, engine.describe(), one, trace), (_spooled(entry, file) for entry in read_rows(file)))
    done, total = spool.counts()
    works = (
        Work(first, Path(photo), [json.loads(row)["expression"] for row in spool.waiting(first).values()])
        for first, photo in spool.photos()
    )
    given = 0
    engine.load(progress)
    progress("Labelling", done, total)
    for answered in answer_on(engine, works, one):
        waiting = {number: Row.model_validate_json(row) for number, row in spool.waiting(answered.key).items()}
        rows = {number: _with(row, answered, trace) for number, row in waiting.items()}
        spool.settle([(number, bool(row.error), row_line(row)) for number, row in rows.items()])
        done += len(rows)
        progress("Labelling", done, total)
        for line in spool.ended(given):
            given += 1
            yield Row.model_validate_json(line)
    yield from map(Row.model_validate_json, spool.ended(given))


def _identity(file: Path, *settings: object) -> str:
    """What must be the same for earlier answers to be kept."""
    try:
        with file.open("rb") as stream:
            content = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise LiheError(f"{file}: the file cannot be read ({error.strerror}).") from error
    return json.dumps([str(file.absolute()), content, *settings])


def _spooled(entry: Record | Refusal, file: Path) -> tuple[str | None, str]:
    """The photo's path and the question alone: whatever the row said, and who said it, is neither read nor kept."""
    fields = entry.fields if isinstance(entry, Refusal) else entry.row.as_dict()
    if fields:
        question = {key: value for key, value in fields.items() if key not in (*ANSWER_KEYS, *PROVENANCE_KEYS)}
        if isinstance(question.get("answer"), dict) and "trace" in question["answer"]:
            del question["answer"]
        entry = checked(entry.line, question, entry.unit)
    if isinstance(entry, Refusal):
        return None, row_line(entry.as_row())
    return str(photo_path(file, entry.row).absolute()), row_line(entry.row)


def _with(row: Row, answered: Answered, trace: bool) -> Row:
    said = answered.said[row.expression]
    if not isinstance(said, Answer):
        return row.failed(str(said))
    return _signed(row.answered(said), answered.provenance["checkpoint"], said if trace else None)


def _signed(row: Row, checkpoint: str | None, answer: Answer | None) -> Row:
    whole = {"answer": answer.model_dump(mode="json")} if answer else {}
    return row.model_copy(update={"checkpoint": checkpoint, **whole})
