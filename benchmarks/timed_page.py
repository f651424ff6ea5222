"""A real `lihe serve`, Chromium, and a clock that runs in the page from an input to the frame that answers it."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
from playwright.sync_api import Browser, Page, sync_playwright

PHOTO = "#review .frame img"
_START = """(selector) => {
    const shown = () => [...document.querySelectorAll(selector)];
    const content = () => shown().map((element) => element.src ?? element.textContent).join();
    const whole = (element) => (element.src ? element.complete && element.naturalWidth : element.textContent);
    const before = content();
    let start = 0;
    for (const kind of ["keydown", "change"])
        addEventListener(kind, (event) => (start = event.timeStamp), { capture: true });
    window.clock = new Promise(function look(resolve) {
        if (content() === before || !shown().length || !shown().every(whole))
            return requestAnimationFrame(() => look(resolve));
        setTimeout(() => resolve(performance.now() - start));  // a task runs after the frame has been painted
    });
}"""


def milliseconds(page: Page, selector: str, act: Callable[[], object]) -> float:
    """From the key or change that `act` makes, else from the navigation, until `selector` shows something new."""
    page.evaluate(_START, selector)
    act()
    return float(page.evaluate("clock"))


@contextmanager
def chromium() -> Iterator[Browser]:
    """It can reach this machine and no other."""
    program = os.environ.get("LIHE_CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[rules])


def laptop(browser: Browser, url: str) -> Page:
    page = browser.new_page(viewport={"width": 1366, "height": 650})
    page.set_default_timeout(300_000)
    page.goto(url)
    return page


def open_review(page: Page) -> float:
    return milliseconds(page, PHOTO, page.get_by_role("tab", name="Review").click)


@contextmanager
def served(workspace: Path) -> Iterator[str]:
    """The server's address, once its models have loaded and it is idle."""
    command = [sys.executable, "-m", "lihe_app", "serve", "--port", "0", "--no-browser", "--workspace", str(workspace)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            while httpx.get(f"{url}/studio/api/models", timeout=300, trust_env=False).json()["state"] == "loading":
                time.sleep(1)
            yield url
        finally:
            server.terminate()


def machine() -> str:
    return f"{os.cpu_count()} processors, load {psutil.getloadavg()[0]:.1f}"
