"""Photos and items as the page's scripts read them."""

from collections.abc import Sequence
from typing import Any

from lihe.answers import Candidate, Phrase, Target
from lihe.tasks.reviewing import is_suggested
from lihe.workspace import Item, StoredPhoto, Workspace

CANDIDATES = 16  # for each phrase; the editor never shows more
View = dict[str, Any]


def photo_view(photo: StoredPhoto) -> View:
    return {"digest": photo.digest, "name": photo.name, "width": photo.size[0], "height": photo.size[1]}


def box_view(found: Candidate | Target) -> View:
    return {"box": found.box, "score": found.score}


def phrase_view(phrase: Phrase) -> View:
    targets = [
        box_view(target) | {"runners_up": [box_view(other) for other in target.runners_up]} for target in phrase.targets
    ]
    candidates = [box_view(found) for found in phrase.candidates[: CANDIDATES + len(targets)]]
    modules = [module.model_dump() for module in phrase.modules]
    return {"text": phrase.text, "targets": targets, "candidates": candidates, "modules": modules}


def card_view(item: Item) -> View:
    """Enough to list an item: no candidates."""
    said, review = item.prediction, item.review
    view = {
        "id": item.id,
        "expression": item.expression,
        "photo": photo_view(item.photo),
        "status": item.status,
        "version": item.version,
        "flagged": item.flagged,
        "suggested": is_suggested(item),
        "error": said.error if said else None,
        "prediction": None,
        "review": None,
    }
    if said and not said.error:
        view["prediction"] = {"id": said.id, "confidence": said.confidence, "boxes": said.boxes}
    if review:
        phrases = review.phrases or [item.expression] * len(review.boxes)
        boxes = [{"phrase": phrase, "box": box} for phrase, box in zip(phrases, review.boxes, strict=True)]
        view["review"] = {"source": review.source, "reviewer": review.reviewer, "boxes": boxes}
    return view


def item_view(workspace: Workspace, item: Item) -> View:
    view = card_view(item)
    answer = view["prediction"] and workspace.predictions.answer(view["prediction"]["id"])
    view["prediction"] = answer and view["prediction"] | {
        "phrases": [phrase_view(phrase) for phrase in answer.phrases],
        "dismissed": [phrase_view(phrase) for phrase in answer.trace.dismissed],
    }
    return view


def sheet_view(workspace: Workspace, photo: StoredPhoto, items: Sequence[Item]) -> View:
    return {"photo": photo_view(photo), "items": [item_view(workspace, item) for item in items]}
