"""Set up LIHE Studio in .venv, then run it.

python launch.py [OPTIONS]      serve the page: `lihe serve OPTIONS`
python launch.py test [ARGS]    run the tests: `pytest ARGS`
python launch.py COMMAND ...    any other command: `lihe COMMAND ...`

LIHE_TORCH_INDEX chooses where PyTorch comes from: an index's URL, or "pypi".
"""

# An old Python must be able to read this file, to be told that it is too old.
from __future__ import annotations

import csv
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 14)
TORCH_INDEXES = "https://download.pytorch.org/whl"
PIP = ("-m", "pip", "install", "--disable-pip-version-check")


class Download(NamedTuple):
    name: str
    gigabytes: float
    unpacked: float


CPU_TORCH = Download("PyTorch", 0.2, 1.0)
CUDA_TORCH = Download("PyTorch with CUDA", 3.0, 5.6)
LIBRARIES = Download("the other libraries", 0.4, 1.5)
MODELS = Download("the models", 1.7, 1.7)


class SetupError(Exception):
    """Says what is in the way, and what to do."""


def check_machine(version: tuple[int, ...], system: str, machine: str, bits: int) -> None:
    if version < OLDEST_PYTHON:
        needed, found = (".".join(map(str, numbers)) for numbers in (OLDEST_PYTHON, version))
        raise SetupError(f"LIHE Studio needs Python {needed} or newer, and this is {found}. Install a newer one.")
    if bits < 64:
        raise SetupError("PyTorch needs a 64-bit Python, and this one is 32-bit.")
    if system == "Darwin" and machine != "arm64":
        raise SetupError("PyTorch has no build for Intel Macs. On Apple silicon, use an arm64 Python.")
    if system not in ("Linux", "Darwin", "Windows") or machine.lower() not in ("x86_64", "amd64", "arm64", "aarch64"):
        raise SetupError(f"PyTorch has no build for {system} on {machine}.")


def check_disk(downloads: list[Download], free: float) -> None:
    # The installers keep what they download, so that a second attempt need not fetch it again.
    needed = sum(part.gigabytes + part.unpacked for part in downloads) + MODELS.unpacked
    if free < needed:
        raise SetupError(f"Set-up needs {needed:.1f} GB of disk, and {ROOT} has {free:.1f} GB free. Free some space.")


def cuda_release() -> int:
    """The newest major release of CUDA that the NVIDIA driver runs, or 0 if there is no driver."""
    if not shutil.which("nvidia-smi"):
        return 0
    report = subprocess.run(["nvidia-smi"], capture_output=True, text=True, errors="replace").stdout
    found = re.search(r"CUDA.{0,8}Version: *(\d+)", report)
    return int(found[1]) if found else 0


def suitable_index(system: str, cuda: int) -> str | None:
    """The index with this machine's build. None is PyPI, which has CUDA 13 for Linux, MPS for Macs, else the CPU."""
    if cuda >= 13:
        return None if system == "Linux" else f"{TORCH_INDEXES}/cu130"
    if cuda == 12:
        return f"{TORCH_INDEXES}/cu126"
    return f"{TORCH_INDEXES}/cpu" if system == "Linux" else None


def choose_torch(system: str, cuda: int) -> tuple[str | None, Download]:
    from urllib.request import urlopen

    index = os.environ.get("LIHE_TORCH_INDEX") or suitable_index(system, cuda)
    if index and index.lower() != "pypi":
        try:
            urlopen(f"{index.rstrip('/')}/torch/", timeout=10).close()
            return index, CUDA_TORCH if cuda >= 12 else CPU_TORCH
        except (OSError, ValueError) as error:
            lost = " That build cannot use this GPU." if cuda and suitable_index(system, cuda) else ""
            say(f"{index} is out of reach ({error}), so PyTorch comes from PyPI.{lost}")
    return None, CUDA_TORCH if system == "Linux" else CPU_TORCH


def whole_packages(site: Path) -> dict[str, str]:
    """Each installed package's version. One left half-written is forgotten, so that it is installed again."""
    versions = {}
    for info in site.glob("*.dist-info"):
        if _is_whole(info):
            name, _, version = info.stem.partition("-")
            versions[name.lower()] = version
        else:
            shutil.rmtree(info)
    return versions


def _is_whole(info: Path) -> bool:
    try:
        files = list(csv.reader((info / "RECORD").read_text(encoding="utf-8").splitlines()))
        sizes_agree = all((info.parent / name).stat().st_size == int(size) for name, _, size in files if size)
    except (OSError, ValueError):
        return False
    return sizes_agree and (info / "METADATA").exists() and bool(files)


def missing_torch(installed: dict[str, str]) -> list[str]:
    """The requirements on PyTorch, if any of them is not met."""
    floors = re.findall(r"^(torch|torchvision)>=([\d.]+)", (ROOT / "requirements.txt").read_text("utf-8"), re.MULTILINE)
    if all(_numbers(installed.get(name, "0")) >= _numbers(floor) for name, floor in floors):
        return []
    return [f"{name}>={floor}" for name, floor in floors]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def site_packages() -> Path:
    """Makes the environment, unless there is one that runs."""
    command = [str(PYTHON), "-c", "import sysconfig; print(sysconfig.get_path('purelib', vars={'base': '.'}))"]
    if not (PYTHON.exists() and (VENV / "pyvenv.cfg").exists()) or subprocess.call(command, stdout=subprocess.DEVNULL):
        say(f"Making {VENV}")
        subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", str(VENV)], check=True)
    return VENV / subprocess.check_output(command, text=True).strip()


def install(project: str) -> None:
    installed = whole_packages(site_packages())
    if "pip" not in installed and not python("-m", "ensurepip"):
        raise SetupError("This Python cannot install pip. On Debian or Ubuntu, run `sudo apt install python3-venv`.")
    torch, index = missing_torch(installed), None
    downloads = [] if "lihe_studio" in installed else [LIBRARIES]
    if torch:
        index, build = choose_torch(platform.system(), cuda_release())
        downloads.insert(0, build)
    if downloads:
        check_disk(downloads, shutil.disk_usage(ROOT).free / 1e9)
        sizes = ", ".join(f"{part.name} (about {part.gigabytes} GB)" for part in downloads)
        say(f"Downloading {sizes}. On their first use, {MODELS.name} add {MODELS.gigabytes} GB.")
    if index and not python(*PIP, "--no-compile", *torch, "--index-url", index):
        raise SetupError(
            "PyTorch could not be installed; the cause is above. Run this again to carry on. "
            "To take it from PyPI, set LIHE_TORCH_INDEX=pypi."
        )
    say("Installing LIHE Studio and its libraries")
    # uv is many times faster, and compiles PyTorch too, but only pip knows of a mirror named in its own settings.
    os.environ.setdefault("UV_COMPILE_BYTECODE", "1")
    by_uv = ("-m", "uv", "pip", "install", "--python", str(PYTHON), "--editable", project)
    if not (python(*PIP, "--quiet", "uv") and python(*by_uv)) and not python(*PIP, "--editable", project):
        raise SetupError("The libraries could not be installed; the cause is above. Run this again to carry on.")


def set_up(testing: bool) -> None:
    """Install what is missing. The stamp is written last, so a run that was cut short is carried on by the next."""
    recipe = [bytes(ROOT), *((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))]
    ready = hashlib.sha256(b"\0".join(recipe)).hexdigest()
    wanted = f"{ready} test" if testing else ready
    stamp = VENV / "lihe-ready.txt"
    if PYTHON.exists() and stamp.exists() and stamp.read_text().startswith(wanted):
        return
    stamp.unlink(missing_ok=True)
    install(".[test]" if testing else ".")
    stamp.write_text(wanted)


def provide_browser() -> None:
    if os.environ.get("LIHE_CHROMIUM") or any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        return
    if not python("-m", "playwright", "install", "chromium"):
        say("The browser tests need Chromium. Install it (`sudo apt install chromium`), or name it in LIHE_CHROMIUM.")


def command_for(arguments: list[str]) -> list[str]:
    if arguments[:1] == ["test"]:
        return ["-m", "pytest", *arguments[1:]]
    named = arguments and not arguments[0].startswith("-")
    return ["-m", "lihe_app", *([] if named else ["serve"]), *arguments]


def python(*arguments: str) -> bool:
    """Run a step of set-up. Standard output is kept for the command that follows, which may be piped."""
    return subprocess.call([str(PYTHON), *arguments], cwd=ROOT, stdout=2) == 0


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main(arguments: list[str]) -> int:
    if arguments in (["--help"], ["-h"]):
        print(__doc__)
        return 0
    testing = arguments[:1] == ["test"]
    check_machine(sys.version_info[:3], platform.system(), platform.machine(), sys.maxsize.bit_length() + 1)
    set_up(testing)
    if testing:
        provide_browser()
        os.chdir(ROOT)
    os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), *os.get_exec_path()])
    command = [str(PYTHON), *command_for(arguments)]
    if os.name != "nt":  # on Windows, exec would give the prompt back at once
        os.execv(PYTHON, command)
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except (SetupError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. Run this again to carry on.")
