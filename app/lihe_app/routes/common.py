"""What the routes share: who is asking, and the way to the models."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, HTTPException, Path, Request
from pydantic import BaseModel, Field

from lihe.workspace import Filter, NotFoundError, Status, StoredPhoto
from lihe_app.access.visitors import Visitor
from lihe_app.studio import Models

if TYPE_CHECKING:
    from lihe.engine import Engine

MAX_WAITING = 64  # calls to the models
COUNT_LIMIT = 200  # where a count would mean reading every match


async def _visitor(request: Request) -> Visitor:
    visitor: Visitor = request.state.visitor
    return visitor


Who = Annotated[Visitor, Depends(_visitor)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
PathId = Annotated[int, Path(ge=0, lt=2**63)]
Offset = Annotated[int, Field(ge=0, le=10**7)]
Share = Annotated[float, Field(ge=0, le=1)]
# Its own limit lets `clean_expression` explain one that is merely long.
Text = Annotated[str, Field(max_length=10**6)]
Name = Annotated[str, Field(max_length=1000)]


def _photo(visitor: Who, digest: str) -> StoredPhoto:
    if photo := visitor.workspace.photos.by_digest(digest):
        return photo
    raise NotFoundError("There is no such photo. It may have been deleted.")


ThePhoto = Annotated[StoredPhoto, Depends(_photo)]


class ModelCalls:
    """Calls wait on threads of their own, so that saves never queue behind the models."""

    def __init__(self, models: Models) -> None:
        self.models = models
        self._threads = CapacityLimiter(MAX_WAITING)

    async def run[T](self, visitor: Visitor, work: Callable[[Engine], T]) -> T:
        visitor.before_model()
        if not self._threads.available_tokens:
            raise HTTPException(503, "The models are busy. Try again in a moment.")
        return await to_thread.run_sync(lambda: work(self.models.wait()), limiter=self._threads)


async def _model_calls(request: Request) -> ModelCalls:
    calls: ModelCalls = request.app.state.model_calls
    return calls


Calls = Annotated[ModelCalls, Depends(_model_calls)]


class Chosen(BaseModel):
    """The page's filters."""

    dataset: Name | None = None
    status: list[Status] | None = None
    words: Name = ""
    targets: Literal["none", "one", "many"] | None = None
    min_confidence: Share | None = None
    max_confidence: Share | None = None
    reviewer: Name | None = None
    flagged: bool | None = None
    audit: bool | None = None

    @property
    def filter(self) -> Filter:
        return Filter(**self.model_dump())


def counted(visitor: Visitor, chosen: Filter) -> dict[str, int | bool]:
    count = visitor.workspace.items.count(chosen, limit=COUNT_LIMIT)
    return {"count": count, "at_least": count == COUNT_LIMIT and not chosen.tallied}
