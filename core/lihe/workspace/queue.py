"""The review queue: likeliest mistakes first, and never the same item for two people."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace

from lihe.workspace import search
from lihe.workspace.database import Database
from lihe.workspace.loading import AMONG, load_items
from lihe.workspace.records import Item
from lihe.workspace.search import EVERYTHING, Filter, Where

LEASE_SECONDS = 600
WHOLE_PHOTO = 200


class Queue:
    """A `holder` is any name for one open page. Its leases end when it saves, skips or takes others, or expire."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def take(
        self, holder: str, chosen: Filter = EVERYTHING, *, count: int = 1, exclude: Sequence[int] = ()
    ) -> list[Item]:
        """Lease the next items; without a status in the filter, those that wait for review. Skipped ones come last.

        The holder keeps its leases on `exclude` (say, the item on screen while the next is loaded) and loses the rest.
        """
        if self._db.read_only:
            return load_items(self._db, self._next(holder, chosen, count, exclude))
        with self._db.writing():
            ids = self._next(holder, chosen, count, exclude)
            self._db.change(
                f"DELETE FROM leases WHERE expires_at < ? OR holder = ? AND item_id NOT {AMONG}",
                [time.time(), holder, json.dumps(list(exclude))],
            )
            self.hold(holder, ids)
        return load_items(self._db, ids)

    def take_photo(self, holder: str, chosen: Filter = EVERYTHING, *, exclude: Sequence[int] = ()) -> list[Item]:
        """Lease the matching items of the next item's photo, or of `chosen.photo_id`, in the order of their import."""
        first = self.take(holder, chosen, exclude=exclude)
        if not first:
            return []
        items = self.take(holder, replace(chosen, photo_id=first[0].photo.id), count=WHOLE_PHOTO, exclude=exclude)
        return sorted(items, key=lambda item: item.id)

    def hold(self, holder: str, ids: Sequence[int]) -> list[int]:
        """Lease or renew these items, and give the ids of those that the holder now has."""
        if self._db.read_only:
            return list(ids)
        now = time.time()
        rows = self._db.change(
            f"""INSERT INTO leases SELECT id, ?, ? FROM items WHERE id {AMONG}
            ON CONFLICT DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
            WHERE holder = excluded.holder OR expires_at < ? RETURNING item_id""",
            [holder, now + LEASE_SECONDS, json.dumps(list(ids)), now],
        )
        return [row[0] for row in rows]

    def release(self, holder: str) -> None:
        if not self._db.read_only:
            self._db.change("DELETE FROM leases WHERE holder = ?", [holder])

    def skip(self, item_id: int) -> None:
        """Send an item to the back of the queue."""
        with self._db.writing():
            self._db.change("UPDATE items SET skipped_at = ? WHERE id = ?", [time.time(), item_id])
            self._db.change("DELETE FROM leases WHERE item_id = ?", [item_id])

    def _next(self, holder: str, chosen: Filter, count: int, exclude: Sequence[int]) -> list[int]:
        free = Where(
            f"id NOT {AMONG} AND id NOT IN (SELECT item_id FROM leases WHERE holder != ? AND expires_at >= ?)",
            [json.dumps(list(exclude)), holder, time.time()],
        )
        return search.first_ids(self._db, waiting(chosen), "doubtful", count, free)


def waiting(chosen: Filter) -> Filter:
    """The filter as the queue reads it. An audit also checks what was accepted in bulk."""
    if chosen.status:
        return chosen
    if chosen.reviewer is not None:
        return replace(chosen, status=("accepted", "reviewed"))
    return replace(chosen, status=("predicted", "accepted") if chosen.audit else "predicted")
