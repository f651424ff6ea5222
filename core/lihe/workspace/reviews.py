"""Reviews. A save adds a version, and one based on an old version is refused."""

import getpass
import time

from lihe.boxes import clip
from lihe.errors import LiheError
from lihe.metrics import match
from lihe.workspace.database import Database, NotFoundError
from lihe.workspace.loading import no_item, review_from
from lihe.workspace.predictions import Predictions
from lihe.workspace.records import Label, Picked, Prediction, Rejected, Review, Source


class ConflictError(LiheError):
    """Someone else saved first. To save over `theirs`, save again with `version=theirs.version`."""

    def __init__(self, theirs: Review) -> None:
        super().__init__(f"{theirs.reviewer} saved this item after you opened it, so your version was not saved.")
        self.theirs = theirs


def local_user() -> str:
    """The reviewer's name where nobody has signed in."""
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a container's user may have no name
        return "local"


class Reviews:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(
        self,
        item_id: int,
        label: Label,
        *,
        version: int,
        reviewer: str,
        prediction_id: int | None = None,
        picked: Picked = "direct",
        source: Source = "person",
    ) -> Review:
        """Add a review; it is on disk when this returns. `version` is the item's when it was opened.

        Boxes are clipped to the photo. Saving the same thing again adds nothing, so a retry is safe.
        A refusal writes nothing, so an enclosing transaction can go on.
        """
        with self._db.writing():
            found = self._db.rows(
                """SELECT version, review_id, audit, width, height
                FROM items CROSS JOIN photos ON photos.id = photo_id WHERE items.id = ?""",
                [item_id],
            )
            if not found:
                raise no_item(item_id)
            item = found[0]
            label = inside(label, (item["width"], item["height"]))
            latest = self._get(item["review_id"]) if item["review_id"] else None
            if latest and _repeats(latest, label, reviewer, source):
                return latest
            # A bulk accept is the model's word, so it never stands in a person's way.
            if latest and latest.source != "bulk" and latest.version > version:
                raise ConflictError(latest)
            made = {said.id: said for said in Predictions(self._db).history(item_id)} if prediction_id else {}
            if prediction_id and prediction_id not in made:
                raise NotFoundError(f"Item {item_id} has no prediction {prediction_id}.")
            prediction = made[prediction_id] if prediction_id else None
            agreed, rejected = _compare(label, prediction)
            if label.rejected is None:
                label = label.model_copy(update={"rejected": rejected})
            review_id = record(
                self._db,
                item_id,
                label,
                reviewer=reviewer,
                source=source,
                picked="audit" if item["audit"] and source == "person" else picked,
                prediction_id=prediction_id,
                agreed=agreed,
            )
            return self._get(review_id)

    def import_first(self, item_id: int, label: Label, reviewer: str) -> None:
        """A quicker `save` for an item made in this transaction, which has no review or prediction to weigh."""
        label = label.model_copy(update={"rejected": []})
        record(self._db, item_id, label, reviewer=reviewer, source="import", picked="direct", prediction_id=None)

    def history(self, item_id: int) -> list[Review]:
        """Every version, oldest first."""
        rows = self._db.rows("SELECT * FROM reviews WHERE item_id = ? ORDER BY version", [item_id])
        return [review_from(row) for row in rows]

    def reviewers(self) -> list[str]:
        rows = self._db.rows("SELECT DISTINCT reviewer FROM tallies WHERE total AND reviewer != '' ORDER BY 1")
        return [row[0] for row in rows]

    def by_several(self) -> dict[int, list[Review]]:
        """For each item that more than one person or import has reviewed, each one's last review, oldest first."""
        rows = self._db.rows(
            """SELECT * FROM reviews WHERE id IN (
                SELECT max(id) FROM reviews WHERE source != 'bulk' AND item_id IN (
                    SELECT item_id FROM reviews WHERE source != 'bulk'
                    GROUP BY item_id HAVING count(DISTINCT reviewer) > 1
                ) GROUP BY item_id, reviewer
            ) ORDER BY id"""
        )
        reviews: dict[int, list[Review]] = {}
        for row in rows:
            reviews.setdefault(row["item_id"], []).append(review_from(row))
        return reviews

    def _get(self, review_id: int) -> Review:
        return review_from(self._db.rows("SELECT * FROM reviews WHERE id = ?", [review_id])[0])


def record(
    db: Database,
    item_id: int,
    label: Label,
    *,
    reviewer: str,
    source: Source,
    picked: Picked,
    prediction_id: int | None,
    agreed: bool | None = None,
    bulk_id: int | None = None,
) -> int:
    """Write an item's next review, inside the caller's transaction."""
    now = time.time()
    review_id: int = db.value(
        """INSERT INTO reviews (item_id, version, reviewer, created_at, source, picked, prediction_id, agreed, bulk_id,
        label) VALUES (?1, (SELECT version + 1 FROM items WHERE id = ?1), ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
        [item_id, reviewer, now, source, picked, prediction_id, agreed, bulk_id, label.model_dump_json()],
    )
    db.rows(
        """UPDATE items SET review_id = ?, version = version + 1, status = ?, targets = ?, reviewer = ?,
        changed_at = ?, skipped_at = 0 WHERE id = ?""",
        [review_id, "accepted" if source == "bulk" else "reviewed", min(len(label.boxes), 2), reviewer, now, item_id],
    )
    db.rows("DELETE FROM leases WHERE item_id = ?", [item_id])
    return review_id


def inside(label: Label, size: tuple[int, int]) -> Label:
    boxes = [clip(box, size) for box in label.boxes]
    if None in boxes:
        box = ", ".join(f"{x:g}" for x in label.boxes[boxes.index(None)])
        raise LiheError(f"The box [{box}] lies outside the photo, which is {size[0]} by {size[1]} pixels.")
    return label.model_copy(update={"boxes": boxes})


def _repeats(latest: Review, label: Label, reviewer: str, source: Source) -> bool:
    same = (latest.reviewer, latest.source, latest.boxes, latest.phrases) == (
        reviewer,
        source,
        label.boxes,
        label.phrases,
    )
    return same and label.rejected in (None, latest.rejected)


def _compare(label: Label, prediction: Prediction | None) -> tuple[bool | None, list[Rejected]]:
    """Whether the prediction was right, and which of its boxes were not kept."""
    if prediction is None or prediction.error:
        return None, []
    if prediction.boxes is None:
        return False, []
    kept = {index for _, index in match(label.boxes, prediction.boxes)}
    rejected = [
        Rejected(box=box, phrase=prediction.phrases[index] if prediction.phrases else None)
        for index, box in enumerate(prediction.boxes)
        if index not in kept
    ]
    return len(kept) == len(label.boxes) and not rejected, rejected
