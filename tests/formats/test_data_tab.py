"""The Data tab in Chromium. Scripted answers stand in for the models, which test_tutorial.py runs."""

import shutil
import zipfile
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from browser_fixtures import serving, visiting
from format_cases import RED, bring, cards, save
from generated import ScriptedEngine
from lihe_app.access.accounts import Accounts
from lihe_app.routes import data

MARKUP = "<img src=x onerror=alert(1)>${1+1}{{2}}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    engine = ScriptedEngine()
    engine.device_name = "scripted"
    with serving(tmp_path_factory.mktemp("data") / "workspace", engine) as served:
        yield served


@pytest.fixture(scope="module")
def page(browser, site):
    with visiting(browser) as visit:
        yield visit(site, "Data")


def step(page, title):
    page.get_by_role("navigation", name="Steps").get_by_role("button", name=title).click()
    return page.get_by_role("region", name=title)


def press(section, name):
    section.get_by_role("button", name=name, exact=True).click()


def refreshed(page):
    for tab in ("Saved", "Data"):
        page.get_by_role("tab", name=tab, exact=True).click()
        expect(page.locator(f"#{tab.lower()} .bench")).to_be_visible()


def test_a_folder_is_tried_and_then_imported_from_one_upload(page, site, tmp_path):
    save(tmp_path / "trip" / "day" / "a.jpg")
    (tmp_path / "trip" / "empty.jpg").touch()
    (tmp_path / "trip" / "words.csv").write_text(f"image,expression,boxes\nday/a.jpg,dog,[]\n{MARKUP},dog,\n")
    uploads = []
    page.on("request", lambda request: "/data/upload" in request.url and uploads.append(request.url))
    section = step(page, "Import")
    press(section, "Import")
    expect(section.get_by_role("alert")).to_contain_text("no photos and no files of rows")

    section.locator("[webkitdirectory]").set_input_files(tmp_path / "trip")
    press(section, "Dry run")
    expect(section).to_contain_text('Data set "trip" (dry run')
    expect(section.get_by_role("row")).to_contain_text(["Why", f"line 3{MARKUP}: there is no such photo", "is empty"])
    assert not site.workspace.photos.named("a.jpg")

    section.get_by_label("Boxes in the files").select_option("reviewed")
    press(section, "Import")
    expect(section).to_contain_text("1 as corrections")
    expect(page.get_by_role("list", name="Data sets")).to_contain_text("trip1 photo, 1 expression1 reviewed")
    expect(section).to_contain_text("Drop files or folders here")
    assert len(uploads) == 3
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_a_dropped_archive_is_imported_and_its_data_set_deleted(page, site, tmp_path):
    save(tmp_path / "packed" / "dropped.jpg")
    content = Path(shutil.make_archive(tmp_path / "a", "zip", tmp_path / "packed")).read_bytes()
    step(page, "Export")
    page.evaluate(
        """(bytes) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "a.zip"));
            dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        list(content),
    )
    section = page.get_by_role("region", name="Import")
    section.get_by_label("Data set").fill(MARKUP)
    press(section, "Import")
    page.get_by_role("button", name=f"Delete {MARKUP}").click()
    assert site.workspace.photos.count(MARKUP) == 1
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("list", name="Data sets")).not_to_contain_text(MARKUP)
    assert not site.workspace.photos.named("dropped.jpg")
    section.get_by_label("Data set").clear()


def test_a_batch_is_estimated_tried_cancelled_and_resumed(page, site, tmp_path):
    for number in range(12):
        save(tmp_path / "shelf" / f"{number}.jpg")
    section = step(page, "Import")
    section.get_by_label("path on this computer").fill(str(tmp_path / "shelf"))
    press(section, "Import")
    expect(section).to_contain_text("Photos: 12 new")
    section.get_by_label("path on this computer").clear()

    section = step(page, "Label in batch")
    section.get_by_label("Data set").select_option("shelf")
    section.get_by_label("Expressions to ask").fill(f"the dog\n\n{MARKUP}")
    expect(section).to_contain_text("24 expressions on 12 photos")
    press(section, "Try a few photos")
    expect(section.get_by_role("listitem")).to_have_count(2 * data.TRIAL_PHOTOS)
    expect(section.get_by_role("listitem").last).to_contain_text(MARKUP)
    assert site.workspace.items.statuses("shelf")["predicted"] == 0

    engine = site.studio.engine()
    engine.seconds = 2
    press(section, "Start labelling")
    expect(section).to_contain_text("Labelling: ")
    press(section, "Cancel")
    expect(section).to_contain_text("Cancelled at")
    assert site.workspace.items.statuses("shelf")["predicted"] < 24
    engine.seconds = 0
    press(section, "Resume")
    expect(section).to_contain_text("Labelled 24 expressions")
    expect(page.get_by_role("list", name="Data sets")).to_contain_text("24 to review")


def test_an_export_is_downloaded_or_written_to_a_folder(page, site, tmp_path):
    cards(site.workspace, tmp_path / "cards")
    bring(site.workspace, tmp_path / "cards", [{"image": "c.png", "expression": "x", "boxes": [RED], "confidence": 1}])
    refreshed(page)
    section = step(page, "Export")
    expect(section.get_by_label("Classes")).to_be_hidden()
    section.get_by_label("Data set").select_option("labels")
    section.get_by_label("Format").select_option("yolo")
    section.get_by_label("Classes").fill("the red card = red")
    section.get_by_label("Split").fill("most")
    press(section, "Export")
    expect(section.get_by_role("alert")).to_contain_text('"most" is not a split')
    section.get_by_label("Split").clear()
    press(section, "Export")
    with page.expect_download() as download:
        section.get_by_role("link", name="Download lihe-yolo.zip").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert archive.read("labels/train/phone.txt") == b"0 0.250000 0.333333 0.300000 0.266667\n"
    expect(section).to_contain_text("which “With the model’s” adds (1)")

    section.get_by_label("Format").select_option("csv")
    section.get_by_label("Answers").select_option("pseudo")
    section.get_by_label("Folder on this computer").fill(str(tmp_path / "out"))
    press(section, "Export")
    expect(section).to_contain_text("12 imported, 1 by the model")
    assert (tmp_path / "out" / "images" / "phone.jpg").exists()


def test_a_student_without_labels_says_what_is_missing(page):
    section = step(page, "Train a student")
    section.get_by_label("Classes").fill("never asked")
    press(section, "Train")
    expect(section.get_by_role("alert")).to_contain_text('No photo has an answer to export for "never asked"')


def test_an_upload_is_limited_and_its_name_is_never_a_path(site, monkeypatch):
    monkeypatch.setattr(data, "MAX_UPLOAD_BYTES", 10)

    def upload(content, **more):
        given = {"token": "a" * 32, "number": 0, "name": "../../../escaped.jpg"} | more
        return httpx.post(f"{site.url}/studio/api/data/upload", params=given, content=content).status_code

    assert [upload(bytes(11)), upload(iter([bytes(6)] * 2)), upload(b"x", token="../x"), upload(b"x")] == [
        413,
        413,
        422,
        200,
    ]
    assert not list(site.workspace.folder.parent.rglob("escaped.jpg"))


def test_someone_signed_in_cannot_name_the_servers_folders(serve, tmp_path):
    Accounts(tmp_path / "workspace").set("first", "a long password")
    with httpx.Client(base_url=f"{serve().url}/studio") as visitor:
        visitor.post("/sign-in", data={"name": "first", "password": "a long password"})
        importing = visitor.post("/api/data/import", json={"upload": "a" * 32, "path": str(tmp_path)})
        exporting = visitor.post("/api/data/export", json={"format": "rows", "folder": str(tmp_path / "out")})
    assert (importing.status_code, exporting.status_code) == (403, 403)
