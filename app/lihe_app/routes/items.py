"""Opening, predicting, saving, finding and deleting items."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from lihe.answers import clean_expression
from lihe.rows import CheckedBox
from lihe.tasks import reviewing
from lihe.workspace import ConflictError, Label
from lihe_app.routes.common import Calls, Chosen, Id, Offset, PathId, Text, Who, counted
from lihe_app.routes.views import View, card_view, item_view, sheet_view

PAGE = 18
MAX_BOXES = 5000
router = APIRouter(prefix="/studio/api")


class PlacedBox(BaseModel):
    phrase: Text
    box: CheckedBox


class Save(BaseModel):
    version: Id
    boxes: list[PlacedBox] = Field(max_length=MAX_BOXES)
    prediction: Id | None = None
    picked: Literal["direct", "queue"] = "direct"


@router.get("/items/{item_id}")
def open_item(visitor: Who, item_id: PathId) -> View:
    """The item's photo, with that item among its others."""
    workspace = visitor.workspace
    item = workspace.items.get(item_id)
    items = reviewing.items_of(workspace, item.photo)
    return sheet_view(workspace, item.photo, items if any(other.id == item_id for other in items) else [item, *items])


@router.post("/items/{item_id}/predict")
async def predict(visitor: Who, calls: Calls, item_id: PathId) -> View:
    workspace = visitor.workspace
    return await calls.run(visitor, lambda engine: item_view(workspace, reviewing.ask(workspace, engine, item_id)))


@router.post("/items/{item_id}/review")
def review(visitor: Who, item_id: PathId, save: Save) -> View:
    workspace, conflict = visitor.workspace, False
    label = Label(
        boxes=[placed.box for placed in save.boxes], phrases=[clean_expression(placed.phrase) for placed in save.boxes]
    )
    try:
        reviewing.accept(
            workspace,
            item_id,
            label,
            version=save.version,
            reviewer=visitor.name,
            prediction_id=save.prediction,
            picked=save.picked,
        )
    except ConflictError:
        conflict = True
    return {"conflict": conflict, "item": item_view(workspace, workspace.items.get(item_id))}


@router.post("/items/{item_id}/flag")
def flag(visitor: Who, item_id: PathId, flagged: Annotated[bool, Body(embed=True)]) -> None:
    visitor.workspace.items.flag(item_id, flagged)


@router.delete("/items/{item_id}")
def delete(visitor: Who, item_id: PathId) -> None:
    visitor.workspace.items.delete([item_id])


@router.post("/search")
def search(visitor: Who, chosen: Chosen, offset: Annotated[Offset, Body()] = 0) -> View:
    items = visitor.workspace.items.find(chosen.filter, offset=offset, limit=PAGE + 1)
    page = {"items": [card_view(item) for item in items[:PAGE]], "page": PAGE, "more": len(items) > PAGE}
    return page | counted(visitor, chosen.filter)


@router.get("/choices")
def choices(visitor: Who) -> View:
    """What the filters can name."""
    workspace = visitor.workspace
    return {
        "dataset": [dataset.name for dataset in workspace.datasets.all()],
        "reviewer": workspace.reviews.reviewers(),
    }
