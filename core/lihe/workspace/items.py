"""Items: adding, finding and streaming them."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

from lihe.answers import clean_expression
from lihe.workspace import search
from lihe.workspace.database import Database
from lihe.workspace.datasets import ensure_dataset
from lihe.workspace.loading import AMONG, load_items, no_item
from lihe.workspace.photo_store import join
from lihe.workspace.predictions import run_id
from lihe.workspace.records import DEFAULT_DATASET, Item, Status, StoredPhoto
from lihe.workspace.search import EVERYTHING, Filter, Order

PAGE = 500


@dataclass(frozen=True, slots=True)
class NewItem:
    """Two items are the same if their data set, photo, expression and row id are."""

    photo: StoredPhoto
    expression: str
    dataset: str = DEFAULT_DATASET
    image: str | None = None  # the photo's name in the row, with its folders; else the photo's own
    row_id: str | int | None = None
    split: str | None = None
    v: Literal[0, 1] | None = None
    extras: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Added:
    id: int
    outcome: Literal["new", "same", "updated"]  # "updated": it was there, and now has this split, v or extra key


@dataclass(frozen=True)
class LabelCounts:
    """Every item is counted once, under the first of these that fits."""

    held_out: int = 0  # its photo is in a validation or test split somewhere
    person: int = 0
    imported: int = 0
    weak_positive: int = 0  # v = 1
    weak_negative: int = 0  # v = 0
    bulk: int = 0
    predicted: int = 0
    unlabelled: int = 0


class Items:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, photo: StoredPhoto, expression: str, dataset: str = DEFAULT_DATASET) -> Item:
        """The item for this photo and expression, made if it is new."""
        return self.get(self.add_many([NewItem(photo, expression, dataset)])[0].id)

    def add_many(self, items: Sequence[NewItem]) -> list[Added]:
        """One transaction, so give it hundreds at a time. `clean_expression` must accept every expression."""
        with self._db.writing() as connection:
            datasets = {name: ensure_dataset(self._db, name) for name in {item.dataset for item in items}}
            join(self._db, ((datasets[i.dataset], i.photo.id, i.image or i.photo.name, i.split) for i in items))
            newest = self._db.value("SELECT coalesce(max(id), 0) FROM items")
            added = [self._add(item, datasets[item.dataset]) for item in items]
            # In one statement: from a trigger, the word index would be flushed once for every item.
            connection.execute(
                "INSERT INTO item_words (rowid, words) SELECT id, words FROM items WHERE id > ?", [newest]
            )
            return added

    def _add(self, item: NewItem, dataset_id: int) -> Added:
        expression, image = clean_expression(item.expression), item.image or item.photo.name
        identity = [item.photo.id, dataset_id, expression, json.dumps(item.row_id)]
        known = self._db.rows(
            """SELECT id, split, v, extras FROM items
            WHERE photo_id = ? AND dataset_id = ? AND expression = ? AND row_id = ?""",
            identity,
        )
        if not known:
            words = search.fold(f"{expression} {image}")
            item_id = self._db.value(
                """INSERT INTO items (photo_id, dataset_id, expression, row_id, image, split, v, extras, words,
                changed_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
                [*identity, image, item.split, item.v, json.dumps(item.extras), words, time.time()],
            )
            return Added(item_id, "new")
        item_id, split, v, extras = known[0]
        merged = [item.split or split, v if item.v is None else item.v, json.dumps(json.loads(extras) | item.extras)]
        if merged == [split, v, extras]:
            return Added(item_id, "same")
        self._db.change("UPDATE items SET split = ?, v = ?, extras = ? WHERE id = ?", [*merged, item_id])
        return Added(item_id, "updated")

    def lookup(self, dataset: str, digest: str, expression: str, row_id: str | int | None = None) -> Item | None:
        """The item that `add_many` would take for the same one."""
        item_id = self._db.value(
            """SELECT id FROM items WHERE photo_id = (SELECT id FROM photos WHERE digest = ?)
            AND dataset_id = (SELECT id FROM datasets WHERE name = ?) AND expression = ? AND row_id = ?""",
            [digest, dataset, clean_expression(expression), json.dumps(row_id)],
        )
        return None if item_id is None else self.get(item_id)

    def get(self, item_id: int, *, run: str | None = None) -> Item:
        for item in self.get_many([item_id], run=run):
            return item
        raise no_item(item_id)

    def get_many(self, ids: Sequence[int], *, run: str | None = None) -> list[Item]:
        """Those that exist, in this order. With `run`, each has that run's prediction, or none."""
        return load_items(self._db, list(ids), None if run is None else run_id(self._db, run))

    def find(
        self, chosen: Filter = EVERYTHING, *, order: Order = "recent", offset: int = 0, limit: int = 50
    ) -> list[Item]:
        """One page, for browsing: last added or saved first, or likeliest mistakes first."""
        with self._db.reading():
            return self.get_many(search.first_ids(self._db, chosen, order, offset + limit)[offset:])

    def count(self, chosen: Filter = EVERYTHING, *, limit: int | None = None) -> int:
        """How many match. Words, confidence and split are not kept counted: `limit` stops counting those early."""
        return search.count(self._db, chosen, limit)

    def statuses(self, dataset: str | None = None) -> dict[Status, int]:
        return search.tally(self._db, Filter(dataset=dataset))

    def label_counts(self, dataset: str | None = None) -> LabelCounts:
        """What there is to train on. Unlike `statuses`, this reads every item."""
        condition = search.where(self._db, Filter(dataset=dataset))
        rows = self._db.rows(
            f"""SELECT CASE
                WHEN photo_id IN (SELECT photo_id FROM members WHERE held_out) THEN 'held_out'
                WHEN status = 'reviewed' THEN
                    (SELECT iif(source = 'person', 'person', 'imported') FROM reviews WHERE id = review_id)
                WHEN v = 1 THEN 'weak_positive' WHEN v = 0 THEN 'weak_negative'
                WHEN status = 'accepted' THEN 'bulk' WHEN status = 'predicted' THEN 'predicted'
                ELSE 'unlabelled' END, count(*)
            FROM items WHERE {condition.sql} GROUP BY 1""",
            condition.parameters,
        )
        return LabelCounts(**{row[0]: row[1] for row in rows})

    def stream(self, chosen: Filter = EVERYTHING, *, run: str | None = None) -> Iterator[Item]:
        """Every match, ordered by photo, in constant memory. It holds no lock, so write freely meanwhile."""
        condition = search.where(self._db, chosen)
        index = "items_by_photo" if chosen.dataset is None else "items_by_dataset"
        last = (0, 0)
        while rows := self._db.rows(
            f"""SELECT photo_id, id FROM items INDEXED BY {index}
            WHERE {condition.sql} AND (photo_id, id) > (?, ?) ORDER BY photo_id, id LIMIT {PAGE}""",
            [*condition.parameters, *last],
        ):
            yield from self.get_many([row["id"] for row in rows], run=run)
            last = tuple(rows[-1])

    def by_photo(self, chosen: Filter = EVERYTHING, *, run: str | None = None) -> Iterator[list[Item]]:
        """`stream`, one photo's items at a time."""
        return (list(items) for _, items in groupby(self.stream(chosen, run=run), lambda item: item.photo.id))

    def flag(self, item_id: int, flagged: bool = True) -> None:
        if not self._db.change("UPDATE items SET flagged = ? WHERE id = ? RETURNING id", [flagged, item_id]):
            raise no_item(item_id)

    def delete(self, ids: Iterable[int]) -> int:
        """Remove items with their predictions, reviews and notes, and say how many there were. Photos stay."""
        return len(self._db.change(f"DELETE FROM items WHERE id {AMONG} RETURNING id", [json.dumps(list(ids))]))
