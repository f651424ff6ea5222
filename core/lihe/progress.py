"""How long work reports its progress."""

from collections.abc import Callable

# Called with the stage's name, the steps done and the steps in all (None if unknown).
Progress = Callable[[str, int, int | None], None]


def quiet(stage: str, done: int, total: int | None) -> None:
    """Report to no one."""
