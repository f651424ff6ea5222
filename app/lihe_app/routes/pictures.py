"""Upright JPEG copies of the workspace's photos. No file is ever served as it is on disk."""

import io
import threading
from typing import Literal

from cachetools import LRUCache, cached
from fastapi import APIRouter, Response

from lihe.workspace import StoredPhoto
from lihe_app.routes.common import ThePhoto

SIDES = {"small": 400, "large": 1600, "full": 8192}
router = APIRouter()
_decoding = threading.Semaphore(3)  # a large photo takes hundreds of megabytes while it is open


@router.get("/studio/photos/{size}/{digest}")
def picture(size: Literal["small", "large", "full"], photo: ThePhoto) -> Response:
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(_copy(photo, SIDES[size]), media_type="image/jpeg", headers=headers)


@cached(LRUCache(64 * 10**6, getsizeof=len), lock=threading.Lock())
def _copy(photo: StoredPhoto, side: int) -> bytes:
    file = io.BytesIO()
    with _decoding:
        photo.open().pixels(side).save(file, "JPEG", quality=88, comment=b"")
    return file.getvalue()
