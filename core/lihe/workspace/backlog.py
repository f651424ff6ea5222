"""What a batch has yet to label. It is worked out from the items, so a batch can stop and go on anywhere."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from lihe.workspace import search
from lihe.workspace.database import Database
from lihe.workspace.items import NewItem
from lihe.workspace.loading import AMONG
from lihe.workspace.photo_store import Photos
from lihe.workspace.records import Status
from lihe.workspace.search import Filter, Where


@dataclass(frozen=True)
class Wanted:
    statuses: Sequence[Status]
    dataset: str | None = None
    expressions: Sequence[str] = ()  # only these, and of every photo
    run_id: int | None = None  # not what shows this run's answer already


@dataclass(frozen=True)
class Due:
    """One photo's part of the backlog."""

    items: dict[int, str]  # expressions by item id
    new: list[NewItem]

    @property
    def expressions(self) -> list[str]:
        return [*self.items.values(), *(item.expression for item in self.new)]


class Backlog:
    def __init__(self, db: Database) -> None:
        self._db = db

    def photos(self, wanted: Wanted) -> tuple[list[int], int]:
        """The ids of the photos with something to label, and how many items that is."""
        due, inside = self._due(wanted), search.where(self._db, Filter(dataset=wanted.dataset))
        sql, parameters = f"SELECT photo_id, 1 AS n FROM items WHERE {due.sql}", due.parameters
        if wanted.expressions:
            sql += f""" UNION ALL SELECT photo_id, ? - (
                SELECT count(DISTINCT expression) FROM items
                WHERE photo_id = m.photo_id AND dataset_id = m.dataset_id AND expression {AMONG}
            ) FROM (SELECT DISTINCT dataset_id, photo_id FROM members WHERE {inside.sql}) m"""
            parameters = [*parameters, len(wanted.expressions), json.dumps(wanted.expressions), *inside.parameters]
        ids, total = self._db.rows(
            f"""SELECT json_group_array(photo_id), coalesce(sum(n), 0)
            FROM (SELECT photo_id, sum(n) AS n FROM ({sql}) GROUP BY photo_id) WHERE n > 0""",
            parameters,
        )[0]
        return json.loads(ids), total

    def of_photo(self, wanted: Wanted, photo_id: int) -> Due:
        due = self._due(wanted)
        with self._db.reading():
            rows = self._db.rows(
                f"SELECT id, expression FROM items INDEXED BY items_by_photo WHERE photo_id = ? AND {due.sql}",
                [photo_id, *due.parameters],
            )
            return Due({row[0]: row[1] for row in rows}, self._new(wanted, photo_id) if wanted.expressions else [])

    def _new(self, wanted: Wanted, photo_id: int) -> list[NewItem]:
        rows = self._db.rows(
            "SELECT name, expression FROM items CROSS JOIN datasets ON datasets.id = dataset_id WHERE photo_id = ?",
            [photo_id],
        )
        known = set(map(tuple, rows))
        return [
            NewItem(member.photo, expression, member.dataset, member.name, split=member.split)
            for member in Photos(self._db).standing(photo_id)
            for expression in wanted.expressions
            if wanted.dataset in (None, member.dataset) and (member.dataset, expression) not in known
        ]

    def _due(self, wanted: Wanted) -> Where:
        due = search.where(self._db, Filter(dataset=wanted.dataset, status=wanted.statuses))
        if wanted.expressions:
            due = due.also(f"expression {AMONG}", json.dumps(wanted.expressions))
        return due.also(
            "NOT EXISTS (SELECT 1 FROM predictions WHERE id = prediction_id AND run_id = ? AND NOT failed)",
            wanted.run_id,
        )
