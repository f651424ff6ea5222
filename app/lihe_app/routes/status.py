"""Who is looking, and how far the models are."""

from fastapi import APIRouter

from lihe_app.routes.common import Calls, Who
from lihe_app.routes.views import View
from lihe_app.studio import ModelStatus

router = APIRouter(prefix="/studio/api")


@router.get("/visit")
async def visit(visitor: Who) -> View:
    return {"user": visitor.name, "scope": visitor.scope, "mode": visitor.mode, "max_bytes": visitor.max_bytes}


@router.get("/models")
async def status(calls: Calls) -> ModelStatus:
    return calls.models.status


@router.post("/models")
async def load_again(visitor: Who, calls: Calls) -> ModelStatus:
    visitor.before_model()
    calls.models.start()
    return calls.models.status
