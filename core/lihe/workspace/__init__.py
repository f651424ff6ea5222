"""The workspace: one folder with the database, the photos, the checkpoints and the cache. All SQL is in here."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Self

from lihe.progress import Progress, quiet
from lihe.settings import Settings
from lihe.workspace.audits import Audits, BulkAccept, Forecast, Sample
from lihe.workspace.backlog import Backlog, Wanted
from lihe.workspace.backup import Backup, back_up
from lihe.workspace.database import Database, NotFoundError, WorkspaceError
from lihe.workspace.datasets import Dataset, Datasets, dataset_id, is_held_out
from lihe.workspace.items import Added, Items, LabelCounts, NewItem
from lihe.workspace.jobs import Job, JobCancelledError, Jobs, RunningJob
from lihe.workspace.notes import Note, Notes
from lihe.workspace.photo_store import Member, Photos, StagedPhoto
from lihe.workspace.predictions import Predictions, Run, Runs
from lihe.workspace.queue import Queue, waiting
from lihe.workspace.records import (
    DEFAULT_DATASET,
    STATUSES,
    Item,
    Label,
    Picked,
    Prediction,
    Rejected,
    Review,
    Source,
    Status,
    StoredPhoto,
)
from lihe.workspace.reviews import ConflictError, Reviews, local_user
from lihe.workspace.search import Filter

__all__ = [
    "DEFAULT_DATASET", "STATUSES", "Added", "Backup", "BulkAccept", "ConflictError", "Dataset", "Filter", "Forecast",
    "Item", "Job", "JobCancelledError", "Label", "LabelCounts", "Member", "NewItem", "NotFoundError", "Note", "Picked",
    "Prediction", "Rejected", "Review", "Run", "RunningJob", "Sample", "Source", "StagedPhoto", "Status", "StoredPhoto",
    "Wanted", "Workspace", "WorkspaceError", "is_held_out", "local_user", "waiting",
]  # fmt: skip


class Workspace:
    """Opens the folder, and makes it if it is new. Threads can share one Workspace, and processes one folder."""

    def __init__(self, folder: str | PathLike[str] | None = None) -> None:
        self.folder = Settings().workspace if folder is None else Path(folder).expanduser().absolute()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WorkspaceError(
                f"The workspace folder {self.folder} cannot be made ({error.strerror}). Choose one with --workspace."
            ) from error
        self._db = Database(self.folder / "lihe.db")
        self.datasets = Datasets(self._db)
        self.photos = Photos(self._db)
        self.items = Items(self._db)
        self.runs = Runs(self._db)
        self.predictions = Predictions(self._db)
        self.reviews = Reviews(self._db)
        self.queue = Queue(self._db)
        self.audits = Audits(self._db)
        self.notes = Notes(self._db)
        self.jobs = Jobs(self._db)
        self.backlog = Backlog(self._db)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make this thread's writes all or nothing, with one wait for the disk. Others wait, so keep it short."""
        with self._db.writing():
            yield

    def delete_dataset(self, name: str) -> None:
        """Remove a data set, its items, and the photos that no other data set has."""
        number = dataset_id(self._db, name)
        for member in self.photos.stream(name):
            if {other.dataset for other in self.photos.members(member.photo.id)} == {name}:
                self.photos.delete(member.photo.id)
        self._db.change("DELETE FROM datasets WHERE id = ?", [number])

    def backup(self, out: str | PathLike[str], progress: Progress = quiet) -> Backup:
        """Copy the workspace as it is at one moment into a new folder or .zip, while others go on working in it."""
        return back_up(self._db, Path(out).expanduser().absolute(), progress)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
