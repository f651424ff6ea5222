import ast
import importlib.util
import re
import subprocess
import sys
import threading
import tomllib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def launch(tmp_path):
    """A copy of launch.py in a checkout of its own."""
    folder = tmp_path / "a checkout"
    folder.mkdir()
    for name in ("launch.py", "requirements.txt", "pyproject.toml"):
        (folder / name).write_bytes((ROOT / name).read_bytes())
    spec = importlib.util.spec_from_file_location("launch", folder / "launch.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    ("arguments", "command"),
    [
        ([], "lihe_app serve"),
        (["--port", "9000"], "lihe_app serve --port 9000"),
        (["test", "-k", "boxes"], "pytest -k boxes"),
        (["label", "test"], "lihe_app label test"),
    ],
)
def test_arguments_choose_the_command(launch, arguments, command):
    assert launch.command_for(arguments) == ["-m", *command.split()]


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        (((3, 9, 2), "Linux", "x86_64", 64), "3.14 or newer, and this is 3.9.2"),
        (((3, 15, 1), "Windows", "AMD64", 32), "64-bit"),
        (((3, 15, 1), "Darwin", "x86_64", 64), "Intel Macs"),
        (((3, 15, 1), "Linux", "riscv64", 64), "Linux on riscv64"),
    ],
)
def test_an_unfit_machine_is_told_why(launch, machine, message):
    with pytest.raises(launch.SetupError, match=message):
        launch.check_machine(*machine)


def test_an_old_python_can_read_the_launcher():
    assert ast.parse((ROOT / "launch.py").read_text(), feature_version=(3, 7)).body


def test_the_disk_must_hold_the_downloads_and_the_models(launch):
    launch.check_disk([launch.CPU_TORCH], free=3.0)
    with pytest.raises(launch.SetupError, match=r"needs 10\.3 GB .* has 3\.0 GB free"):
        launch.check_disk([launch.CUDA_TORCH], free=3.0)


@pytest.mark.parametrize(
    ("system", "cuda", "build"),
    [("Linux", 0, "cpu"), ("Linux", 11, "cpu"), ("Linux", 12, "cu126"), ("Linux", 13, None),
     ("Windows", 0, None), ("Windows", 13, "cu130"), ("Darwin", 0, None)],
)  # fmt: skip
def test_the_torch_build_suits_the_machine(launch, system, cuda, build):
    assert launch.suitable_index(system, cuda) == (build and f"{launch.TORCH_INDEXES}/{build}")


def test_torch_comes_from_pypi_when_its_index_is_out_of_reach(launch, tmp_path, monkeypatch, capsys):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        index = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("LIHE_TORCH_INDEX", index)
        assert launch.choose_torch("Linux", 0) == (None, launch.CUDA_TORCH)
        assert "comes from PyPI" in capsys.readouterr().err
        (tmp_path / "torch").mkdir()
        assert launch.choose_torch("Linux", 0) == (index, launch.CPU_TORCH)
        server.shutdown()


def test_an_installed_torch_is_kept_unless_it_is_too_old(launch):
    assert launch.missing_torch({"torch": "9.0.1+cpu", "torchvision": "9.0.1+cpu"}) == []
    assert len(launch.missing_torch({"torch": "2.9.1", "torchvision": "9.0.1"})) == 2
    assert len(launch.missing_torch({"torch": "9.0.1"})) == 2


def test_half_written_packages_are_installed_again(launch, tmp_path):
    for name, content in {"whole": "12345", "cut": "12", "lost": None, "unrecorded": "12345"}.items():
        info = tmp_path / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").touch()
        if name != "unrecorded":
            (info / "RECORD").write_text(f"{name}.py,sha256=x,5\n{info.name}/RECORD,,\n")
        if content:
            (tmp_path / f"{name}.py").write_text(content)
    assert launch.whole_packages(tmp_path) == {"whole": "1.0"}
    assert [info.name for info in tmp_path.glob("*.dist-info")] == ["whole-1.0.dist-info"]


def test_an_environment_is_adopted_and_a_broken_one_is_made_again(launch):
    (launch.VENV / "left over").mkdir(parents=True)
    site = launch.site_packages()
    assert site.is_dir()
    assert not (launch.VENV / "left over").exists()
    (site / "kept.py").touch()
    assert (launch.site_packages() / "kept.py").exists()


def test_set_up_runs_until_it_has_ended_once_and_again_after_a_change(launch, monkeypatch):
    launch.site_packages()
    installed = []

    def install(project):
        installed.append(project)
        if len(installed) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(launch, "install", install)
    with pytest.raises(KeyboardInterrupt):
        launch.set_up(testing=False)
    for testing in (False, False, True, False, True):
        launch.set_up(testing)
    assert installed == [".", ".", ".[test]"]
    (launch.ROOT / "requirements.txt").write_text("torch>=3\n")
    launch.set_up(testing=False)
    assert len(installed) == 4


def test_help_installs_nothing(launch):
    shown = subprocess.check_output([sys.executable, launch.__file__, "--help"], text=True)
    assert "launch.py test" in shown
    assert not launch.VENV.exists()


def test_every_file_beside_the_code_goes_into_the_wheel():
    patterns = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-data"]["*"]
    files = [file for folder in ("core", "app", "assets") for file in (ROOT / folder).rglob("[!.]*") if file.is_file()]
    assert [file for file in files if not any(map(file.match, [*patterns, "*.py", "__pycache__/*"]))] == []


def test_no_help_page_imports_torch_or_gradio():
    script = """
import sys, typer.main
from typer.testing import CliRunner
from lihe_app.cli import app
for words in [[], *([name] for name in typer.main.get_command(app).commands)]:
    assert CliRunner().invoke(app, [*words, "--help"]).exit_code == 0
print(sorted({"torch", "transformers", "gradio", "ray"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_whatever_the_source_imports_is_a_stated_requirement():
    def plain(name):
        return re.sub(r"[-_.]+", "-", name).lower()

    stated = {plain(name) for name in re.findall(r"^[\w.-]+", (ROOT / "requirements.txt").read_text(), re.MULTILINE)}
    stated |= {"ray", "pydantic-core", "starlette", "markupsafe"}  # an extra, and parts of pydantic, FastAPI and Jinja
    imported = set()
    for file in (file for folder in ("core", "app") for file in (ROOT / folder).rglob("*.py")):
        imported |= set(
            re.findall(r"^ *(?:import (\w+)(?=[.\n]| as )|from (\w+)[\w.]* import )", file.read_text("utf-8"), re.M)
        )
    names = {"".join(found) for found in imported} - sys.stdlib_module_names - {"lihe", "lihe_app", "lihe_assets"}
    providers = packages_distributions()
    assert {name for name in names if stated.isdisjoint(map(plain, providers.get(name, [name])))} == set()
