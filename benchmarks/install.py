"""Install the last commit in each way, into fresh environments whose paths have spaces, and use it there.

python benchmarks/install.py [wheel] [git] [launch]

It needs Linux and root, to take away the network and libGL. PyTorch is hard-linked from this environment,
so TMPDIR must be on the same disk.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from lihe_assets import examples

ROOT = Path(__file__).parents[1]
SITE = Path(sysconfig.get_path("purelib"))
TORCH = ("torch*", "functorch", "triton*", "nvidia*", "cuda*")
PHOTO = examples.FOLDER / "coffee.jpg"
PATIENCE_SECONDS = 900
# In new namespaces: only loopback, and an empty file in the place of each libGL.
BARE = """ip link set lo up
for library in $(ldconfig -p | awk '/libGL\\.so/ {print $NF}'); do mount --bind /dev/null "$library"; done
exec "$@"
"""


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def environment(folder: Path) -> Path:
    """An environment that has PyTorch's files and nothing else. Gives its folder of packages."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    site = folder / SITE.relative_to(sys.prefix)
    for entry in (entry for pattern in TORCH for entry in SITE.glob(pattern)):
        shutil.copytree(entry, site / entry.name, copy_function=os.link)
    shutil.copytree(Path(sys.prefix, "bin"), folder / "bin", dirs_exist_ok=True, ignore=_but_torch_scripts)
    return site


def _but_torch_scripts(_: str, names: list[str]) -> list[str]:
    return [name for name in names if not name.startswith(("torch", "proton"))]


def install(requirement: str, folder: Path) -> Path:
    environment(folder)
    run(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", folder / "bin/python", requirement)
    return folder / "bin/lihe"


def use_bare(*command: str | Path) -> str:
    bare = ("unshare", "--net", "--mount", "sh", "-ec", BARE, "sh")
    return run(*bare, sys.executable, __file__, "--serve-by", *command).strip()


def use(command: list[str]) -> None:
    """Serve the page, fetch every file of it, and ground a photo through it."""
    assert subprocess.run([sys.executable, "-c", "import cv2"], capture_output=True).returncode, "libGL is still there"
    since = time.monotonic()
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().split()[-1]
            client = httpx.Client(base_url=address, timeout=PATIENCE_SECONDS, trust_env=False)
            client.get("/").raise_for_status()
            page, state = time.monotonic() - since, client.get("/studio/api/models").json()["state"]
            for file in Path("a clone/app/lihe_app/editor").iterdir():
                client.get(f"/studio/static/{file.name}").raise_for_status()
            client.post("/studio/api/examples/coffee").raise_for_status()
            digest = client.get("/studio/api/photos").json()["photos"][0]["digest"]
            found = client.post(f"/studio/api/photos/{digest}/phrase", json={"text": "the cup", "taken": []})
            assert '"box"' in found.raise_for_status().text
            device = client.get("/studio/api/models").json()["text"]
        finally:
            server.terminate()
    answered = time.monotonic() - since
    print(f'the page was up in {page:.0f} s, with the models "{state}", and answered in {answered:.0f} s on {device}')


def from_wheel(clone: Path) -> str:
    run(sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "--out-dir", "wheels", clone)
    (wheel,) = Path("wheels").glob("*.whl")
    lihe = install(f"lihe-studio @ {wheel.absolute().as_uri()}", Path("for the wheel").absolute())
    os.environ["HF_HOME"] = str(Path("the models").absolute())
    run(lihe, "download")
    row = json.loads(run("unshare", "--net", lihe, "ground", PHOTO, "the cup", "--json"))
    assert len(row["boxes"]) == 1
    return use_bare(lihe, "serve")


def from_git(clone: Path) -> str:
    return use_bare(install(f"git+{clone.as_uri()}", Path("for the URL").absolute()), "serve")


def from_launch(clone: Path) -> str:
    """Killed while it installs pip, while it installs the libraries, and once more further on."""
    site = environment(clone / ".venv")
    launch = [str(Path(sys.base_prefix, "bin/python3")), str(clone / "launch.py")]
    for sign in ("pip", "gradio", "transformers/models/[m-z]*"):
        with subprocess.Popen([*launch, "download"], start_new_session=True) as process:
            while process.poll() is None and not any(site.glob(sign)):
                time.sleep(0.005)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        assert not (clone / ".venv/lihe-ready.txt").exists()
    assert "lihe export" in run(*launch, "export", "--help")
    return use_bare(*launch)


def main() -> None:
    ways = {"wheel": from_wheel, "git": from_git, "launch": from_launch}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", default=list(ways))
    parser.add_argument("--serve-by", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve_by:
        use(options.serve_by)
        return
    with tempfile.TemporaryDirectory(prefix="lihe install ") as scratch:
        os.chdir(scratch)
        os.environ.pop("PYTHONPATH", None)
        os.environ.update(LIHE_WORKSPACE=f"{scratch}/a workspace", UV_COMPILE_BYTECODE="0")
        run("git", "clone", "--quiet", ROOT, "a clone")
        for way in options.ways:
            print(f"{way}: {ways[way](Path(scratch, 'a clone'))}", flush=True)


if __name__ == "__main__":
    main()
