"""Errors whose message is written for the user, and shown without a traceback."""

from pydantic import ValidationError


class LiheError(Exception):
    """Says what was wrong, where, and what to do."""


class PhotoError(LiheError):
    """A file that cannot be used as a photo."""


class ModelError(LiheError):
    """A model or checkpoint that cannot be loaded. Every later request would fail the same way."""


def explain(error: ValidationError) -> str:
    """One line that names each bad field, without echoing its value."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")]))
        for fault in error.errors()[:3]
    )
