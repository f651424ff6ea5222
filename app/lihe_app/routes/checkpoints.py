"""A checkpoint's file, for the Train tab's export."""

from fastapi import APIRouter
from fastapi.responses import FileResponse

from lihe.checkpoints.catalogue import SUFFIX, UNTRAINED, Catalogue
from lihe.settings import Settings
from lihe.workspace import NotFoundError
from lihe_app.routes.common import Who

router = APIRouter(prefix="/studio/checkpoints")


@router.get("/{name}")
def export(visitor: Who, name: str) -> FileResponse:
    catalogue = Catalogue(Settings(workspace=visitor.workspace.folder))
    # `path` would also take any file's own path.
    if name == UNTRAINED or name not in catalogue.names():
        raise NotFoundError("There is no such checkpoint to export.")
    return FileResponse(catalogue.path(name), filename=f"{name}{SUFFIX}")
