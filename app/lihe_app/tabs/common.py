"""What tabs use to show photos, progress, errors and links into the editor."""

import html
from collections.abc import Iterator
from contextlib import contextmanager

import gradio as gr

from lihe.errors import LiheError
from lihe.progress import Progress

BAR = gr.Progress()  # as a parameter's default, it has Gradio pass a progress bar


def photo_url(digest: str, *, small: bool = True) -> str:
    """Where the page finds an upright copy of a workspace photo: a thumbnail, or one for the whole screen."""
    return f"/studio/photos/{'small' if small else 'large'}/{digest}"


def item_url(item: int) -> str:
    """A link that opens an item in the editor. A script can call `lihe.openItem(id)` instead."""
    return f"#item={item}"


def steps_on(bar: gr.Progress) -> Progress:
    def report(stage: str, done: int, total: int | None) -> None:
        bar((done, total), desc=stage)

    return report


@contextmanager
def shown_errors() -> Iterator[None]:
    """Show a LiheError or OSError as a message on the page. Gradio reads messages as HTML."""
    try:
        yield
    except (LiheError, OSError) as error:
        raise gr.Error(
            html.escape(str(error)), title="That did not work", duration=None, print_exception=False
        ) from error
