import pytest
from playwright.sync_api import expect

from browser_fixtures import serving, visiting
from editor_driver import Editor
from lihe import Engine, Settings


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One server for most tests. Its models are missing, as correcting and reviewing must work without them."""
    folder = tmp_path_factory.mktemp("page")
    with serving(folder, Engine(Settings(workspace=folder, owl=str(folder / "no-model-here")))) as served:
        yield served


@pytest.fixture(scope="session")
def shared_page(browser, site):
    """Opening the page costs more than most tests, so they share it."""
    with visiting(browser) as open_page:
        page = open_page(site)
        expect(page.get_by_role("alert")).to_contain_text("You can still draw and save boxes")
        yield page


@pytest.fixture
def workspace(site):
    yield site.workspace
    for dataset in site.workspace.datasets.all():
        site.workspace.delete_dataset(dataset.name)


@pytest.fixture
def page(shared_page, workspace):
    shared_page.evaluate(
        """() => {
            localStorage.clear();
            dispatchEvent(new Event("storage"));
            for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
            for (const button of document.querySelectorAll(".notice [aria-label=Dismiss]")) button.click();
        }"""
    )
    return shared_page


@pytest.fixture
def editor(page, site):
    page.evaluate("document.querySelector('[role=tab][aria-controls=label]').click()")
    return Editor(page, site)
