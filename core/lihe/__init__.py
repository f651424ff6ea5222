"""Label photos with language: `Engine().ground(photo, expression)`."""

import os
from typing import TYPE_CHECKING, Any

from lihe.answers import Answer, Candidate, Phrase, Target
from lihe.errors import LiheError
from lihe.settings import Settings

if TYPE_CHECKING:
    from lihe.engine import Engine

# By default, PyTorch's threads wait for each other by spinning for milliseconds. When another process, such as
# training, has one of the cores, that makes every answer many times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

__all__ = ["Answer", "Candidate", "Engine", "LiheError", "Phrase", "Settings", "Target"]


def __getattr__(name: str) -> Any:
    # The engine imports torch, which takes seconds that most commands need not spend.
    if name == "Engine":
        from lihe.engine import Engine

        return Engine
    raise AttributeError(f"module 'lihe' has no attribute {name!r}")
