"""Random audits, and the bulk accepts whose error rate they tell.

Every item has a random lot, and an audit draws in the order of the lots. So for any set of items, those that come
before its first undrawn one are a fair sample of it, however many audits, filters and imports came in between.
"""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from lihe.errors import LiheError
from lihe.workspace import search
from lihe.workspace.database import Database, NotFoundError
from lihe.workspace.loading import AMONG, load_items
from lihe.workspace.predictions import show
from lihe.workspace.records import Label
from lihe.workspace.reviews import inside, record
from lihe.workspace.search import EVERYTHING, Filter, Where

BATCH = 500
# The values of `items.audit`. An item that a person had already reviewed joins a sample at no cost.
DRAWN_OPEN, DRAWN_REVIEWED = 1, 2


@dataclass(frozen=True)
class Sample:
    """A random sample of the items that have a prediction."""

    population: int
    reviewed: list[int]  # item ids
    waiting: list[int]


@dataclass(frozen=True)
class Forecast:
    """What a bulk accept would take, and what this workspace's audit says of such answers."""

    items: int
    audited: int
    wrong: int
    waiting: int  # drawn for the audit, but not reviewed yet

    @property
    def error_rate(self) -> float | None:
        return self.wrong / self.audited if self.audited else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval for the error rate."""
        if not self.audited:
            return None
        n, z = self.audited, 1.96
        spread = z * math.sqrt(self.wrong * (n - self.wrong) / n + z * z / 4)
        low, high = ((self.wrong + z * z / 2 + side * spread) / (n + z * z) for side in (-1, 1))
        return max(low, 0.0), min(high, 1.0)

    def __str__(self) -> str:
        text = f"{self.items:,} answers would be accepted. "
        if self.error_rate is None or self.interval is None:
            text += "Their error rate is unknown, as no random audit covers them."
        else:
            low, high = self.interval
            text += (
                f"Expect {self.error_rate:.0%} to be wrong (95% interval {low:.0%} to {high:.0%}): "
                f"{self.wrong:,} of {self.audited:,} were in a random audit."
            )
        return text + (f" {self.waiting:,} drawn for the audit still wait for review." if self.waiting else "")


@dataclass(frozen=True)
class BulkAccept:
    id: int
    reviewer: str
    created_at: float
    min_confidence: float
    accepted: int


class Audits:
    def __init__(self, db: Database) -> None:
        self._db = db

    def draw(self, count: int, chosen: Filter = EVERYTHING) -> int:
        """Draw up to `count` more items for review, and say how many. `Filter(audit=True)` queues them."""
        condition = self._predicted(chosen).also("audit = 0")
        lots = self._db.rows(
            f"SELECT lot FROM items WHERE {condition.sql} AND status != 'reviewed' ORDER BY lot LIMIT ?",
            [*condition.parameters, max(count, 0)],
        )
        if len(lots) == count:
            condition = condition.also("lot <= ?", lots[-1][0] if lots else None)
        self._db.change(
            f"UPDATE items SET audit = iif(status = 'reviewed', {DRAWN_REVIEWED}, {DRAWN_OPEN}) WHERE {condition.sql}",
            condition.parameters,
        )
        return len(lots)

    def sample(self, dataset: str | None = None) -> Sample:
        """The audited items that give an unbiased figure for a data set, or for the whole workspace."""
        condition = self._predicted(Filter(dataset=dataset))
        with self._db.reading():
            population = self._db.value(f"SELECT count(*) FROM items WHERE {condition.sql}", condition.parameters)
            return Sample(population, *self._fair(condition))

    def forecast(self, min_confidence: float, dataset: str | None = None) -> Forecast:
        open_items = self._open(min_confidence, dataset)
        with self._db.reading():
            taken = open_items.also("audit = 0")
            items = self._db.value(f"SELECT count(*) FROM items WHERE {taken.sql}", taken.parameters)
            # An audit speaks only for the runs whose answers are at stake, and not for a model since replaced.
            runs = self._db.value(
                f"""SELECT json_group_array(DISTINCT (SELECT run_id FROM predictions WHERE id = prediction_id))
                FROM items WHERE {open_items.sql}""",
                open_items.parameters,
            )
            judged = search.where(self._db, Filter(dataset=dataset, status="reviewed")).also(
                f"""audit = {DRAWN_OPEN} AND EXISTS (
                    SELECT 1 FROM predictions WHERE id = (SELECT prediction_id FROM reviews WHERE id = review_id)
                    AND run_id {AMONG} AND json_extract(said, '$.confidence') >= ?
                    AND json_type(said, '$.boxes') = 'array' AND json_extract(said, '$.unplaced[0]') IS NULL
                )""",
                runs,
                min_confidence,
            )
            either = Where(f"({open_items.sql} OR {judged.sql})", open_items.parameters + judged.parameters)
            reviewed, waiting = self._fair(either)
            wrong = self._db.value(
                f"""SELECT count(*) FROM items
                WHERE id {AMONG} AND NOT (SELECT agreed FROM reviews WHERE id = review_id)""",
                [json.dumps(reviewed)],
            )
        return Forecast(items, len(reviewed), wrong, len(waiting))

    def accept(self, min_confidence: float, dataset: str | None = None, *, reviewer: str) -> BulkAccept | None:
        """Accept, as the model's, each complete answer this sure that is not flagged, skipped, audited or open.

        Gives None if there is no such answer.
        """
        free = self._open(min_confidence, dataset).also(
            "audit = 0 AND id NOT IN (SELECT item_id FROM leases WHERE expires_at >= ?)", time.time()
        )
        bulk_id = self._db.change(
            "INSERT INTO bulk_accepts (reviewer, created_at, min_confidence) VALUES (?, ?, ?) RETURNING id",
            [reviewer, time.time(), min_confidence],
        )[0][0]
        for batch in self._batches(free):
            with self._db.writing():
                accepted = self._accept(batch, bulk_id, reviewer)
                self._db.change("UPDATE bulk_accepts SET accepted = accepted + ? WHERE id = ?", [accepted, bulk_id])
        self._db.change("DELETE FROM bulk_accepts WHERE id = ? AND accepted = 0", [bulk_id])
        done = (bulk for bulk in self.accepts() if bulk.id == bulk_id)
        return next(done, None)

    def accepts(self) -> list[BulkAccept]:
        """Those that can be undone, newest first."""
        return [BulkAccept(*row) for row in self._db.rows("SELECT * FROM bulk_accepts ORDER BY id DESC")]

    def undo(self, bulk_id: int) -> int:
        """Send a bulk accept's items back to the queue, and say how many. What a person has saved since is kept."""
        if all(bulk.id != bulk_id for bulk in self.accepts()):
            raise NotFoundError(f"There is no bulk accept {bulk_id}. It may have been undone already.")
        undone = 0
        for batch in self._batches(Where("review_id IN (SELECT id FROM reviews WHERE bulk_id = ?)", [bulk_id])):
            with self._db.writing():
                rows = self._db.change(
                    f"""UPDATE items SET review_id = NULL, reviewer = '' WHERE id {AMONG} AND status = 'accepted'
                    RETURNING id""",
                    batch.parameters[-1:],
                )
                for item in load_items(self._db, [row[0] for row in rows]):
                    assert item.prediction
                    show(self._db, item.id, item.prediction.id, asdict(item.prediction))
                undone += len(rows)
        with self._db.writing():
            self._db.change("DELETE FROM reviews WHERE bulk_id = ?", [bulk_id])
            self._db.change("DELETE FROM bulk_accepts WHERE id = ?", [bulk_id])
        return undone

    def _accept(self, batch: Where, bulk_id: int, reviewer: str) -> int:
        ids = [row[0] for row in self._db.rows(f"SELECT id FROM items NOT INDEXED WHERE {batch.sql}", batch.parameters)]
        accepted = 0
        for item in load_items(self._db, ids):
            said = item.prediction
            assert said and said.boxes is not None
            try:
                label = inside(Label(boxes=said.boxes, phrases=said.phrases, rejected=[]), item.photo.size)
            except LiheError:  # an imported box outside its photo is left for a person
                continue
            record(
                self._db,
                item.id,
                label,
                reviewer=reviewer,
                source="bulk",
                picked="direct",
                prediction_id=said.id,
                bulk_id=bulk_id,
            )
            accepted += 1
        return accepted

    def _batches(self, condition: Where) -> Iterator[Where]:
        """The condition, narrowed to a few items at a time, so that people's saves get in between."""
        ids = [row[0] for row in self._db.rows(f"SELECT id FROM items WHERE {condition.sql}", condition.parameters)]
        for start in range(0, len(ids), BATCH):
            yield condition.also(f"id {AMONG}", json.dumps(ids[start : start + BATCH]))

    def _predicted(self, chosen: Filter) -> Where:
        return search.where(self._db, replace(chosen, audit=None)).also(
            "prediction_id IS NOT NULL AND status != 'failed'"
        )

    def _open(self, min_confidence: float, dataset: str | None) -> Where:
        if not 0 <= min_confidence <= 1:
            raise LiheError(f"A confidence is from 0 to 1, such as 0.9, but {min_confidence:g} was given.")
        chosen = Filter(dataset=dataset, status="predicted", min_confidence=min_confidence, flagged=False)
        return search.where(self._db, chosen).also(
            """skipped_at = 0 AND targets >= 0
            AND (SELECT json_extract(said, '$.unplaced[0]') FROM predictions WHERE id = prediction_id) IS NULL"""
        )

    def _fair(self, population: Where) -> tuple[list[int], list[int]]:
        """The reviewed and the waiting among the drawn items that come before the first undrawn one."""
        end = self._db.value(f"SELECT min(lot) FROM items WHERE {population.sql} AND audit = 0", population.parameters)
        rows = self._db.rows(
            f"""SELECT id, status = 'reviewed' FROM items INDEXED BY items_audited
            WHERE {population.sql} AND audit > 0 AND coalesce(lot < ?, 1)""",
            [*population.parameters, end],
        )
        return [row[0] for row in rows if row[1]], [row[0] for row in rows if not row[1]]
