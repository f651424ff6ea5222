import os

import pytest
from typer.testing import CliRunner

from generated import fill
from lihe.rows import Row
from lihe.workspace import Workspace
from lihe_app.cli import app

# Ray reads this once, and other libraries import Ray if it is there. It keeps Ray on loopback, on any system.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "workspace") as opened:
        yield opened


@pytest.fixture
def command():
    """Run a `lihe` command in this process."""
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def predicted(workspace):
    """`predicted([0.2, 0.9])` adds an item on a new photo for each confidence, predicted with one box."""

    def add(confidences, expression="the dog", dataset="default", run="first", boxes=((1, 1, 21, 21),)):
        start = workspace.photos.count()
        with workspace.transaction():
            items = fill(workspace, range(start, start + len(confidences)), [expression], dataset)
            said = [Row(image="", expression="", boxes=list(boxes), confidence=sure) for sure in confidences]
            ids = [item.id for item in items]
            workspace.predictions.add_many(workspace.runs.ensure(run), list(zip(ids, said, strict=True)))
        return workspace.items.get_many(ids)

    return add
