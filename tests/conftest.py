import os
import subprocess
import sys

import pytest
from PIL import Image
from skimage import data

pytest_plugins = ["browser_fixtures"]


@pytest.fixture(autouse=True)
def own_workspace(tmp_path, monkeypatch):
    """No test sees the user's workspace or settings."""
    for name in [name for name in os.environ if name.startswith("LIHE_") and name != "LIHE_CHROMIUM"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("LIHE_WORKSPACE", str(tmp_path / "workspace"))


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Real photos by name: astronaut (512x512), cat (451x300) and coffee (600x400)."""
    folder = tmp_path_factory.mktemp("photos")
    pictures = {"astronaut": data.astronaut(), "cat": data.chelsea(), "coffee": data.coffee()}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / f"{name}.jpg", quality=92)
    return {name: folder / f"{name}.jpg" for name in pictures}


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    """The default pretrained models, loaded once. Each photo's features are computed once for all tests."""
    from lihe import Engine, Settings

    return Engine(Settings(workspace=tmp_path_factory.mktemp("engine")))


@pytest.fixture
def lihe():
    """Run the real program."""

    def run(*arguments):
        command = [sys.executable, "-m", "lihe_app", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    return run


@pytest.fixture
def variant(engine):
    """An engine with other settings, on this test's workspace, that shares the loaded networks and their features."""
    from lihe import Engine, Settings

    def make(**settings):
        made = Engine(Settings(**settings))
        for part in ("owl", "detector", "vlm", "cache"):
            setattr(made.models, part, getattr(engine.models, part))
        return made

    return make
