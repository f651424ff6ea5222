"""What people add while analysing errors: tags and a note on an item, and the cause of a prediction's miss."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from lihe.workspace.database import Database, NotFoundError
from lihe.workspace.loading import no_item


@dataclass(frozen=True)
class Note:
    tags: tuple[str, ...] = ()
    text: str = ""


class Notes:
    def __init__(self, db: Database) -> None:
        self._db = db

    def set(self, item_id: int, *, tags: Iterable[str] = (), text: str = "") -> None:
        cleaned = list(dict.fromkeys(filter(None, map(str.strip, tags))))
        if not cleaned and not text:
            self._db.change("DELETE FROM notes WHERE item_id = ?", [item_id])
        elif not self._db.change(
            "REPLACE INTO notes SELECT id, ?, ? FROM items WHERE id = ? RETURNING 1",
            [json.dumps(cleaned), text, item_id],
        ):
            raise no_item(item_id)

    def get(self, item_id: int) -> Note:
        return self._select("item_id = ?", [item_id]).get(item_id, Note())

    def all(self) -> dict[int, Note]:
        """By item id."""
        return self._select("1", [])

    def set_cause(self, prediction_id: int, cause: str | None) -> None:
        """Overrule the cause that the analysis found; None goes back to it."""
        if cause is None:
            self._db.change("DELETE FROM causes WHERE prediction_id = ?", [prediction_id])
        elif not self._db.change(
            "REPLACE INTO causes SELECT id, ? FROM predictions WHERE id = ? RETURNING 1", [cause, prediction_id]
        ):
            raise NotFoundError(f"There is no prediction {prediction_id}. Its item may have been deleted.")

    def causes(self) -> dict[int, str]:
        """By prediction id."""
        return {row[0]: row[1] for row in self._db.rows("SELECT prediction_id, cause FROM causes")}

    def _select(self, where: str, parameters: list[int]) -> dict[int, Note]:
        rows = self._db.rows(f"SELECT * FROM notes WHERE {where}", parameters)
        return {row["item_id"]: Note(tuple(json.loads(row["tags"])), row["text"]) for row in rows}
