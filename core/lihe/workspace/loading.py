"""From the database's rows to records."""

import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lihe.boxes import Box
from lihe.workspace.database import Database, NotFoundError
from lihe.workspace.records import Item, Prediction, Rejected, Review, StoredPhoto

# Takes one parameter, a JSON list, so that the number of ids has no limit.
AMONG = "IN (SELECT value FROM json_each(?))"
PHOTO_COLUMNS = """photos.id AS photo_id, digest, width, height, photos.name, file, in_place,
    EXISTS (SELECT 1 FROM members m WHERE m.photo_id = photos.id AND m.held_out = 1) AS held_out"""
SELECT_PREDICTIONS = """SELECT predictions.id, item_id, runs.name, predictions.created_at, said
    FROM predictions CROSS JOIN runs ON runs.id = run_id"""


def photo_from(row: sqlite3.Row, folder: Path) -> StoredPhoto:
    return StoredPhoto(
        id=row["photo_id"],
        digest=row["digest"],
        size=(row["width"], row["height"]),
        name=row["name"],
        path=folder / row["file"],
        in_place=bool(row["in_place"]),
        held_out=bool(row["held_out"]),
    )


def prediction_from(row: sqlite3.Row) -> Prediction:
    said = json.loads(row["said"])
    if "boxes" in said:
        said["boxes"] = _boxes(said["boxes"])
    return Prediction(row["id"], row["name"], row["created_at"], **said)


def review_from(row: sqlite3.Row) -> Review:
    label = json.loads(row["label"])
    return Review(
        id=row["id"],
        version=row["version"],
        reviewer=row["reviewer"],
        created_at=row["created_at"],
        source=row["source"],
        picked=row["picked"],
        prediction_id=row["prediction_id"],
        agreed=None if row["agreed"] is None else bool(row["agreed"]),
        boxes=_boxes(label["boxes"]),
        phrases=label["phrases"],
        rejected=[Rejected(**rejected) for rejected in label["rejected"]],
    )


def load_items(db: Database, ids: Sequence[int], run_id: int | None = None) -> list[Item]:
    """The items that still exist, in this order. With a run, each has that run's prediction or none."""
    with db.reading():
        rows = db.rows(
            f"""SELECT items.*, datasets.name AS dataset, {PHOTO_COLUMNS} FROM items
            CROSS JOIN datasets ON datasets.id = dataset_id CROSS JOIN photos ON photos.id = items.photo_id
            WHERE items.id {AMONG}""",
            [json.dumps(ids)],
        )
        if run_id is None:
            said = db.rows(f"{SELECT_PREDICTIONS} WHERE predictions.id {AMONG}", [_column(rows, "prediction_id")])
        else:
            said = db.rows(
                f"{SELECT_PREDICTIONS} WHERE item_id {AMONG} AND run_id = ? ORDER BY failed DESC, predictions.id",
                [json.dumps(ids), run_id],
            )
        saved = db.rows(f"SELECT * FROM reviews WHERE id {AMONG}", [_column(rows, "review_id")])
    photos = {key: photo_from(row, db.file.parent) for key, row in {row["photo_id"]: row for row in rows}.items()}
    predictions = {row["item_id"]: prediction_from(row) for row in said}
    reviews = {row["item_id"]: review_from(row) for row in saved}
    items = {
        row["id"]: _item_from(row, photos[row["photo_id"]], predictions.get(row["id"]), reviews.get(row["id"]))
        for row in rows
    }
    return [items[item_id] for item_id in ids if item_id in items]


def no_item(item_id: int) -> NotFoundError:
    return NotFoundError(f"There is no item {item_id}. It may have been deleted.")


def _item_from(row: sqlite3.Row, photo: StoredPhoto, prediction: Prediction | None, review: Review | None) -> Item:
    return Item(
        id=row["id"],
        dataset=row["dataset"],
        photo=photo,
        image=row["image"],
        expression=row["expression"],
        row_id=json.loads(row["row_id"]),
        split=row["split"],
        v=row["v"],
        extras=json.loads(row["extras"]),
        status=row["status"],
        version=row["version"],
        flagged=bool(row["flagged"]),
        skipped=bool(row["skipped_at"]),
        audit=bool(row["audit"]),
        changed_at=row["changed_at"],
        prediction=prediction,
        review=review,
    )


def _column(rows: list[sqlite3.Row], name: str) -> str:
    return json.dumps([row[name] for row in rows if row[name] is not None])


def _boxes(lists: list[Any]) -> list[Box]:
    return [tuple(box) for box in lists]
