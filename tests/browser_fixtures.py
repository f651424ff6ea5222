"""Fixtures for tests in Chromium, against a real server on loopback."""

import os
import shutil
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from lihe import Settings

LAPTOP = {"width": 1366, "height": 650}
PATIENCE = 120_000  # milliseconds; a busy machine is slow, and only a failing test waits this long


@dataclass
class Site:
    url: str
    studio: object

    @property
    def workspace(self):
        return self.studio.workspace


@contextmanager
def serving(workspace, engine=None, port=0, **options):
    """Serve a workspace folder. Without `engine`, no model loads until something asks for one."""
    from lihe_app.server import create_app, listen, web_server
    from lihe_app.studio import Studio

    studio = Studio(Settings(workspace=workspace), engine)
    if engine:
        studio.models.start()
    server, listener = web_server(create_app(studio, **options)), listen("127.0.0.1", [port])
    site = Site(f"http://127.0.0.1:{listener.getsockname()[1]}", studio)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.02)
    try:
        yield site
    finally:
        server.should_exit = True
        thread.join()


def launch_chromium(playwright):
    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    return playwright.chromium.launch(
        executable_path=os.environ.get("LIHE_CHROMIUM") or next(filter(None, found), None)
    )


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch_chromium(playwright)
        except Error as error:
            pytest.fail(
                "The browser tests need Chromium. Install it with your package manager or with "
                f"`python -m playwright install --with-deps chromium`, or name it in LIHE_CHROMIUM.\n{error.message}",
                pytrace=False,
            )
        expect.set_options(timeout=PATIENCE)
        yield chromium
        chromium.close()


@pytest.fixture
def serve(tmp_path):
    """`serve()` or `serve(engine)` starts a server on this test's own workspace."""
    with ExitStack() as stack:
        yield lambda engine=None, **options: stack.enter_context(serving(tmp_path / "workspace", engine, **options))


@contextmanager
def visiting(browser):
    """Gives a function that opens the page. A script error or an outside request fails the test."""
    contexts, faults = [], []

    def open_page(site, tab=None, *, dark=False):
        context = browser.new_context(viewport=LAPTOP, color_scheme="dark" if dark else "light")
        contexts.append(context)
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda fault: faults.append(str(fault.error)))
        local = (site.url, "data:", "blob:")
        context.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        page = context.new_page()
        page.goto(site.url)
        if tab:
            page.get_by_role("tab", name=tab, exact=True).click()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def visit(browser):
    """`visit(site, "Data")` opens a tab as a new visitor."""
    with visiting(browser) as open_page:
        yield open_page
