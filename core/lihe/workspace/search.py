"""Filters, and the index walks that answer them in the same time however large the workspace is."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lihe.workspace.database import Database
from lihe.workspace.datasets import dataset_id
from lihe.workspace.loading import AMONG
from lihe.workspace.records import STATUSES, Status

Order = Literal["recent", "doubtful"]

# Words with at most this many matches are looked up; commoner ones are soon met along the ordered index.
FEW = 200
_TARGETS = {"none": 0, "one": 1, "many": 2}
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+|[^\w\s!-~]")


@dataclass(frozen=True)
class Filter:
    """Which items. What is left out does not narrow them."""

    dataset: str | None = None
    status: Status | Sequence[Status] | None = None
    words: str = ""  # each must begin a word of the expression or of the photo's name
    targets: Literal["none", "one", "many"] | None = None  # by the review, else by the prediction
    min_confidence: float | None = None
    max_confidence: float | None = None
    reviewer: str | None = None
    flagged: bool | None = None
    audit: bool | None = None
    split: str | None = None
    photo_id: int | None = None

    @property
    def statuses(self) -> Sequence[Status]:
        return (self.status,) if isinstance(self.status, str) else self.status or STATUSES

    @property
    def tallied(self) -> bool:
        """Whether the kept counters can count it."""
        rest = (self.min_confidence, self.max_confidence, self.split, self.photo_id)
        return not self.words.strip() and all(value is None for value in rest)


EVERYTHING = Filter()


@dataclass(frozen=True)
class Where:
    """A condition on the `items` table."""

    sql: str = "1"
    parameters: list[Any] = field(default_factory=list)
    few: bool = False  # it names its items outright

    def also(self, sql: str, *parameters: Any) -> Where:
        return Where(f"{self.sql} AND {sql}", [*self.parameters, *parameters], self.few)


def fold(text: str) -> str:
    """Words in lower case and without accents, each between spaces."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return f" {' '.join(_WORD.findall(plain))} "


def where(db: Database, chosen: Filter) -> Where:
    condition = Where()
    for sql, value in (
        ("dataset_id = ?", None if chosen.dataset is None else dataset_id(db, chosen.dataset)),
        ("targets = ?", _TARGETS[chosen.targets] if chosen.targets else None),
        ("reviewer != '' AND reviewer = ?", chosen.reviewer),
        ("confidence >= ?", chosen.min_confidence),
        ("confidence BETWEEN 0 AND ?", chosen.max_confidence),
        ("split = ?", chosen.split),
        ("photo_id = ?", chosen.photo_id),
    ):
        if value is not None:
            condition = condition.also(sql, value)
    if chosen.status:
        condition = condition.also(f"status IN ({', '.join('?' * len(chosen.statuses))})", *chosen.statuses)
    # Spelt out, because a partial index serves only a condition that reads as its own does.
    if chosen.flagged is not None:
        condition = condition.also("flagged = 1" if chosen.flagged else "flagged = 0")
    if chosen.audit is not None:
        condition = condition.also("audit > 0" if chosen.audit else "audit = 0")
    return _with_words(db, condition, chosen.words) if chosen.words.strip() else condition


def _with_words(db: Database, condition: Where, words: str) -> Where:
    # The index holds runs of three characters, so a single letter is sought as a whole word.
    terms = [term if len(term) == 3 else term.rstrip() for term in map(fold, words.split()) if term.strip()]
    if not terms:
        return condition.also("0")
    query = " ".join(f'"{term}"' for term in terms)
    ids = [row[0] for row in db.rows("SELECT rowid FROM item_words(?) LIMIT ?", [query, FEW + 1])]
    if len(ids) <= FEW:
        return replace(condition.also(f"id {AMONG}", json.dumps(ids)), few=True)
    return condition.also("NOT EXISTS (SELECT 1 FROM json_each(?) WHERE NOT instr(words, value))", json.dumps(terms))


def table(chosen: Filter, condition: Where, order: Order) -> str:
    """The items table through its best index. SQLite cannot tell which that is without fresh statistics."""
    if condition.few:
        return "items NOT INDEXED"
    for index, wanted in (
        ("items_by_photo", chosen.photo_id is not None),
        ("items_flagged", chosen.flagged),
        ("items_audited", chosen.audit),
        (f"{order}_reviewer", chosen.reviewer is not None),
        (f"{order}_dataset_id", chosen.dataset is not None),
        (f"{order}_targets", chosen.targets),
    ):
        if wanted:
            return f"items INDEXED BY {index}"
    return f"items INDEXED BY {order}"


def first_ids(db: Database, chosen: Filter, order: Order, limit: int, extra: Where | None = None) -> list[int]:
    """The first items in this order. Each status is one stretch of an index, and the stretches are merged."""
    condition = where(db, replace(chosen, status=None))
    if extra:
        condition = condition.also(extra.sql, *extra.parameters)
    if order == "recent":
        columns, sort, parts = "-changed_at, -id", "changed_at DESC, id DESC", ["1"]
    else:
        # Apart, so that a range of confidence is a range of the index for all that were never skipped.
        columns = sort = "skipped_at, confidence, id"
        parts = ["skipped_at = 0", "skipped_at > 0"]
    found: list[tuple[Any, ...]] = []
    for status in _present(db, chosen):
        for part in parts:
            rows = db.rows(
                f"""SELECT {columns}, id FROM {table(chosen, condition, order)}
                WHERE {condition.sql} AND status = ? AND {part} ORDER BY {sort} LIMIT ?""",
                [*condition.parameters, status, limit],
            )
            found += map(tuple, rows)
    return [row[-1] for row in sorted(found)[:limit]]


def tally(db: Database, chosen: Filter) -> dict[Status, int]:
    """The kept count for each status, for as much of the filter as the counters know."""
    condition = where(
        db, replace(chosen, words="", min_confidence=None, max_confidence=None, split=None, photo_id=None)
    )
    rows = db.rows(f"SELECT status, sum(total) FROM tallies WHERE {condition.sql} GROUP BY 1", condition.parameters)
    return dict.fromkeys(STATUSES, 0) | {row[0]: row[1] for row in rows}


def count(db: Database, chosen: Filter, limit: int | None) -> int:
    if chosen.tallied:
        return sum(tally(db, chosen).values())
    if limit is not None:
        return len(first_ids(db, chosen, "doubtful", limit))
    condition = where(db, chosen)
    return int(db.value(f"SELECT count(*) FROM items WHERE {condition.sql}", condition.parameters))


def _present(db: Database, chosen: Filter) -> list[Status]:
    return [status for status, total in tally(db, chosen).items() if total]
