"""The review queue, audits and bulk accepts."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from lihe.workspace import Filter, waiting
from lihe_app.routes.common import Chosen, Id, Name, PathId, Share, Who, counted
from lihe_app.routes.views import View, sheet_view

router = APIRouter(prefix="/studio/api")


class Holding(BaseModel):
    holder: Name
    ids: list[Id] = []


class Taking(Holding):
    """`ids` are the items that the page has already, and keeps."""

    chosen: Chosen
    count: int = Field(ge=0, le=10)
    together: bool = False


class Bulk(BaseModel):
    min_confidence: Share
    dataset: Name | None = None


@router.post("/queue/take")
def take(visitor: Who, taking: Taking) -> View:
    workspace, chosen, groups = visitor.workspace, taking.chosen.filter, []
    if taking.together:
        for _ in range(taking.count):
            groups.append(workspace.queue.take_photo(taking.holder, chosen, exclude=taking.ids))
            taking.ids += [item.id for item in groups[-1]]
    elif taking.count:
        items = workspace.queue.take(taking.holder, chosen, count=taking.count, exclude=taking.ids)
        groups = [[item] for item in items]
    sheets = [sheet_view(workspace, items[0].photo, items) for items in groups if items]
    return {"sheets": sheets, **counted(visitor, waiting(chosen))}


@router.post("/queue/hold")
def hold(visitor: Who, holding: Holding) -> list[int]:
    return visitor.workspace.queue.hold(holding.holder, holding.ids)


@router.post("/queue/release")
def release(visitor: Who, holding: Holding) -> None:
    visitor.workspace.queue.release(holding.holder)


@router.post("/queue/skip")
def skip(visitor: Who, ids: Annotated[list[Id], Body(embed=True)]) -> None:
    with visitor.workspace.transaction():
        for item_id in ids:
            visitor.workspace.queue.skip(item_id)


@router.post("/bulk/forecast")
def forecast(visitor: Who, bulk: Bulk) -> View:
    audits = visitor.workspace.audits
    expected = audits.forecast(bulk.min_confidence, bulk.dataset)
    rates = {"error_rate": expected.error_rate, "interval": expected.interval}
    return asdict(expected) | rates | {"earlier": [asdict(accepted) for accepted in audits.accepts()]}


@router.post("/bulk/audit")
def audit(visitor: Who, bulk: Bulk, count: Annotated[int, Body(ge=1, le=10_000)]) -> int:
    return visitor.workspace.audits.draw(count, Filter(dataset=bulk.dataset, min_confidence=bulk.min_confidence))


@router.post("/bulk")
def accept(visitor: Who, bulk: Bulk) -> int:
    accepted = visitor.workspace.audits.accept(bulk.min_confidence, bulk.dataset, reviewer=visitor.name)
    return accepted.accepted if accepted else 0


@router.delete("/bulk/{bulk_id}")
def undo(visitor: Who, bulk_id: PathId) -> int:
    return visitor.workspace.audits.undo(bulk_id)
