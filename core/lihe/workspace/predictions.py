"""Runs and their predictions. A prediction is never edited, and never replaces a review."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lihe.answers import Answer, Phrase, Target
from lihe.errors import LiheError
from lihe.rows import Row
from lihe.workspace.database import Database, NotFoundError
from lihe.workspace.loading import AMONG, SELECT_PREDICTIONS, prediction_from
from lihe.workspace.records import PREDICTED_KEYS, Prediction

# The engine's answer, another system's row, or the reason why there is neither.
Said = Answer | Row | LiheError
_BLANK = Row(image="", expression="")


@dataclass(frozen=True)
class Run:
    id: int
    name: str
    created_at: float
    provenance: dict[str, Any]  # as from `Engine.describe`
    predictions: int


def run_id(db: Database, name: str) -> int:
    return Runs(db).get(name).id


class Runs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[Run]:
        """Newest first."""
        return self._select("1", [])

    def get(self, name: str) -> Run:
        for run in self._select("name = ?", [name]):
            return run
        names = ", ".join(run.name for run in self.all()[:20])
        raise NotFoundError(f'There is no run "{name}". The workspace has: {names or "none"}.')

    def ensure(self, name: str, provenance: Mapping[str, Any] | None = None) -> Run:
        """The run of this name and provenance, made if new. Other provenance gets "name (2)": runs never mix."""
        wanted = json.loads(json.dumps(dict(provenance or {})))
        with self._db.writing():
            candidate, number = name, 1
            while known := self._select("name = ?", [candidate]):
                if known[0].provenance == wanted:
                    return known[0]
                number += 1
                candidate = f"{name} ({number})"
            self._db.change(
                "INSERT INTO runs (name, created_at, provenance) VALUES (?, ?, ?)",
                [candidate, time.time(), json.dumps(wanted)],
            )
            return self.get(candidate)

    def _select(self, where: str, parameters: list[str]) -> list[Run]:
        rows = self._db.rows(f"SELECT * FROM runs WHERE {where} ORDER BY id DESC", parameters)
        return [Run(**dict(row) | {"provenance": json.loads(row["provenance"])}) for row in rows]


class Predictions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, run: Run, item_id: int, said: Said) -> int | None:
        return self.add_many(run, [(item_id, said)])[0]

    def add_many(
        self, run: Run, results: Sequence[tuple[int, Said]], *, current: bool | None = None
    ) -> list[int | None]:
        """Store (item id, what was said) in one transaction, and give the new predictions' ids.

        None stands for one that was not stored: the run has said just this already, or the item has been deleted.
        A new prediction becomes its item's current one, unless `current` is False. If it is True, so does one that the
        run has made before, as after going back to a checkpoint.
        """
        prepared = [
            (item_id, _summary(said), said.model_dump_json() if isinstance(said, Answer) else None)
            for item_id, said in results
        ]
        with self._db.writing():
            return [self._add(run, *result, current) for result in prepared]

    def _add(
        self, run: Run, item_id: int, summary: dict[str, Any], answer: str | None, current: bool | None
    ) -> int | None:
        said, failed = json.dumps(summary), "error" in summary
        status = self._db.value("SELECT status FROM items WHERE id = ?", [item_id])
        known = self._db.value(
            "SELECT id FROM predictions WHERE item_id = ? AND run_id = ? AND said = ?", [item_id, run.id, said]
        )
        if status is None or (known and not current):
            return None
        prediction_id: int = known or self._db.value(
            "INSERT INTO predictions (item_id, run_id, created_at, failed, said) VALUES (?, ?, ?, ?, ?) RETURNING id",
            [item_id, run.id, time.time(), failed, said],
        )
        if answer and not known:
            self._db.rows("INSERT INTO answers VALUES (?, ?)", [prediction_id, answer])
        # A failure does not hide an earlier answer.
        if current is not False and (not failed or status in ("pending", "failed")):
            show(self._db, item_id, prediction_id, summary)
        return None if known else prediction_id

    def get(self, prediction_id: int) -> Prediction:
        for row in self._db.rows(f"{SELECT_PREDICTIONS} WHERE predictions.id = ?", [prediction_id]):
            return prediction_from(row)
        raise NotFoundError(f"There is no prediction {prediction_id}. Its item may have been deleted.")

    def history(self, item_id: int) -> list[Prediction]:
        """Every run's predictions for an item, oldest first."""
        rows = self._db.rows(f"{SELECT_PREDICTIONS} WHERE item_id = ? ORDER BY predictions.id", [item_id])
        return [prediction_from(row) for row in rows]

    def answers_json(self, prediction_ids: Sequence[int]) -> dict[int, str]:
        """The engine's whole answers, unparsed. An imported or failed prediction has none."""
        rows = self._db.rows(f"SELECT * FROM answers WHERE prediction_id {AMONG}", [json.dumps(list(prediction_ids))])
        return {row["prediction_id"]: row["answer"] for row in rows}

    def answer(self, prediction_id: int) -> Answer | None:
        """The whole answer; for an imported prediction, one made of its boxes; None if it has nothing to show."""
        if stored := self.answers_json([prediction_id]):
            return Answer.model_validate_json(stored[prediction_id])
        said = self.get(prediction_id)
        if said.error or (said.boxes is None and not said.unplaced):
            return None
        expression = self._db.value(
            "SELECT expression FROM items WHERE id = (SELECT item_id FROM predictions WHERE id = ?)", [prediction_id]
        )
        phrases: dict[str, Phrase] = {}
        for index, box in enumerate(said.boxes or []):
            text = said.phrases[index] if said.phrases else expression
            phrase = phrases.setdefault(text, Phrase(text=text))
            phrase.targets.append(Target(phrase=text, box=box, score=said.scores[index] if said.scores else 1.0))
            phrase.count = len(phrase.targets)
        unplaced = [Phrase(text=text) for text in said.unplaced or []]
        return Answer(expression=expression, phrases=[*phrases.values(), *unplaced], confidence=said.confidence or 0.0)


def show(db: Database, item_id: int, prediction_id: int, summary: Mapping[str, Any]) -> None:
    """Make this the item's current prediction. A review keeps deciding the status and the number of targets."""
    boxes, confidence = summary.get("boxes"), summary.get("confidence")
    db.rows(
        """UPDATE items SET prediction_id = ?, confidence = ?,
        status = iif(review_id IS NULL, ?, status), targets = iif(review_id IS NULL, ?, targets) WHERE id = ?""",
        [
            prediction_id,
            -1 if confidence is None else confidence,
            "failed" if summary.get("error") else "predicted",
            -1 if boxes is None else min(len(boxes), 2),
            item_id,
        ],
    )


def _summary(said: Said) -> dict[str, Any]:
    if isinstance(said, LiheError):
        return {"error": str(said)}
    row = _BLANK.answered(said) if isinstance(said, Answer) else said
    if row.error:
        return {"error": row.error}
    return {key: value for key in PREDICTED_KEYS[:-1] if (value := getattr(row, key)) is not None}
