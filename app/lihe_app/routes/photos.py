"""Adding and listing photos, and asking the models about one."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Body, Request
from fastapi.concurrency import run_in_threadpool

from lihe.answers import clean_expression
from lihe.errors import PhotoError
from lihe.photos import Photo
from lihe.rows import CheckedBox
from lihe.tasks import reviewing
from lihe.workspace import Filter, NotFoundError, StoredPhoto
from lihe_app.access.bodies import read_body
from lihe_app.routes.common import Calls, Name, Offset, Text, ThePhoto, Who
from lihe_app.routes.views import View, box_view, item_view, photo_view, phrase_view, sheet_view
from lihe_assets.examples import EXAMPLES

PAGE = 24
router = APIRouter(prefix="/studio/api")


@router.post("/photos")
async def upload(visitor: Who, request: Request, name: Name) -> View:
    photo = Photo(name, await read_body(request, visitor.max_bytes, f"{name}: the file"))
    return await run_in_threadpool(_add, visitor, photo)


@router.post("/examples/{name}")
def add_example(visitor: Who, name: str) -> View:
    for example in EXAMPLES:
        if example.name == name:
            return _add(visitor, Photo.open(example.path))
    raise NotFoundError("There is no such example.")


@router.get("/photos")
def recent(visitor: Who, offset: Offset = 0) -> View:
    photos = visitor.workspace.photos.recent(offset=offset, limit=PAGE)
    return {"photos": [_listed(visitor, photo) for photo in photos], "more": len(photos) == PAGE}


@router.get("/photos/{digest}")
def open_photo(visitor: Who, photo: ThePhoto) -> View:
    return sheet_view(visitor.workspace, photo, reviewing.items_of(visitor.workspace, photo))


@router.delete("/photos/{digest}")
def delete_photo(visitor: Who, photo: ThePhoto) -> None:
    visitor.workspace.photos.delete(photo.id)


@router.post("/photos/{digest}/items")
def add_item(
    visitor: Who, photo: ThePhoto, expression: Annotated[Text, Body()], suggested: Annotated[bool, Body()] = False
) -> View:
    return item_view(visitor.workspace, reviewing.item_for(visitor.workspace, photo, expression, suggested=suggested))


@router.post("/photos/{digest}/prepare")
def prepare(calls: Calls, photo: ThePhoto) -> None:
    calls.models.prepare(photo)


@router.post("/photos/{digest}/phrase")
async def ground_phrase(
    visitor: Who,
    calls: Calls,
    photo: ThePhoto,
    text: Annotated[Text, Body()],
    taken: Annotated[Sequence[CheckedBox], Body()],
) -> View:
    phrase = clean_expression(text)
    return phrase_view(await calls.run(visitor, lambda engine: engine.ground_phrase(photo.open(), phrase, taken)))


@router.post("/photos/{digest}/similar")
async def similar(
    visitor: Who, calls: Calls, photo: ThePhoto, box: Annotated[CheckedBox, Body(embed=True)]
) -> list[View]:
    return [box_view(found) for found in await calls.run(visitor, lambda engine: engine.similar(photo.open(), box))]


@router.post("/photos/{digest}/suggest")
async def suggest(visitor: Who, calls: Calls, photo: ThePhoto) -> list[str]:
    return await calls.run(visitor, lambda engine: engine.suggest(photo.open()))


def _add(visitor: Who, photo: Photo) -> View:
    if photo.size[0] * photo.size[1] > visitor.max_pixels:
        raise PhotoError(f"{photo.name}: the photo is over the limit of {visitor.max_pixels / 10**6:g} megapixels.")
    return _listed(visitor, visitor.workspace.photos.add(photo))


def _listed(visitor: Who, photo: StoredPhoto) -> View:
    saved = visitor.workspace.items.count(Filter(photo_id=photo.id, status="reviewed"), limit=1)
    return photo_view(photo) | {"saved": bool(saved)}
