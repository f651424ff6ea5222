"""Named data sets, and what their splits mean."""

import re
import time
from dataclasses import dataclass

from lihe.errors import LiheError
from lihe.workspace.database import Database, NotFoundError

_HELD_OUT = re.compile(r"(^|[^a-z])(mini)?(val|test|dev(?!ice)|eval|hold|held)")


def is_held_out(split: str | None) -> bool:
    """Whether a split is for validation or testing: "val", "testA", "dev", "refcoco_val" and the like."""
    return bool(split and _HELD_OUT.search(split.lower()))


@dataclass(frozen=True)
class Dataset:
    name: str
    created_at: float
    photos: int
    items: int


def dataset_id(db: Database, name: str) -> int:
    found: int | None = db.value("SELECT id FROM datasets WHERE name = ?", [name])
    if found is None:
        names = ", ".join(row[0] for row in db.rows("SELECT name FROM datasets ORDER BY name LIMIT 20"))
        raise NotFoundError(f'There is no data set "{name}". The workspace has: {names or "none"}.')
    return found


def ensure_dataset(db: Database, name: str) -> int:
    """The data set's id; it is made if it is new."""
    if not name.strip():
        raise LiheError("A data set needs a name.")
    with db.writing():
        found: int | None = db.value("SELECT id FROM datasets WHERE name = ?", [name])
        return found or int(
            db.value("INSERT INTO datasets (name, created_at) VALUES (?, ?) RETURNING id", [name, time.time()])
        )


class Datasets:
    """A data set is made by adding a photo or an item to it. `Workspace.delete_dataset` removes one."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[Dataset]:
        rows = self._db.rows(
            """SELECT name, created_at, photos,
            (SELECT coalesce(sum(total), 0) FROM tallies WHERE dataset_id = datasets.id) FROM datasets ORDER BY name"""
        )
        return [Dataset(*row) for row in rows]

    def splits(self, name: str) -> list[str]:
        rows = self._db.rows(
            "SELECT DISTINCT split FROM members WHERE dataset_id = ? AND split != '' ORDER BY split",
            [dataset_id(self._db, name)],
        )
        return [row[0] for row in rows]
