"""The Analysis tab, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from analysis_cases import CAT, MARKUP, MISSES, RIGHT, RIGHT_DOG, fill, marked_up, review, true_row, unknown
from browser_fixtures import serving
from lihe.formats import write_rows
from lihe.photos import Photo
from lihe.workspace import Note


@pytest.fixture(scope="module")
def served(tmp_path_factory, engine):
    with serving(tmp_path_factory.mktemp("analysis"), engine) as site:
        yield site


@pytest.fixture
def site(served):
    yield served
    for dataset in served.workspace.datasets.all():
        served.workspace.delete_dataset(dataset.name)


def follow(page, name):
    page.locator("#analysis").get_by_role("link", name=name, exact=True).first.click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def choose(page, menu, option):
    page.locator("#analysis").get_by_label(menu, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_from_a_cause_to_a_remark_to_the_editor_and_back(site, visit, photos):
    page = visit(site, "Analysis")
    expect(page.get_by_text("There are no reviews to score against")).to_be_visible()
    ids = fill(site.workspace, photos["coffee"], [*MISSES.values(), RIGHT], provenance={"checkpoint": "untrained"})
    item = ids[list(MISSES).index("wrong_instance")]
    page.locator("#analysis").get_by_role("button", name="Refresh").click()
    expect(region(page, "Pr")).to_contain_text("8 wrong of 9")
    expect(page.get_by_label("Caveats")).to_contain_text("Checkpoint untrained. Supervision: none")

    follow(page, "Wrong instance")
    photo = page.locator(".tile image").get_attribute("href")
    assert page.request.get(site.url + photo).headers["content-type"].startswith("image/")
    page.locator(".tile").click()
    page.get_by_label("α").fill("1")
    expect(page.locator(".candidates tbody tr").first).to_contain_text("1. region")
    page.get_by_label("Cause", exact=True).select_option(label="Loose box")
    page.get_by_label("Tags").fill("shadow, blur")
    page.get_by_label("Note", exact=True).fill("Check the tail.")
    follow(page, "Summary")
    expect(region(page, "Why it misses").get_by_role("row").filter(has_text="Loose box")).to_contain_text("222.2")
    assert site.workspace.notes.get(item) == Note(("shadow", "blur"), "Check the tail.")
    assert list(site.workspace.notes.causes().values()) == ["loose_box"]

    follow(page, "Slices")
    follow(page, "shadow")
    page.locator(".tile").click()
    follow(page, "Open in the editor")
    expect(page.get_by_role("tab", name="Analysis", exact=True)).to_have_attribute("aria-selected", "false")
    page.wait_for_function(
        "[...document.querySelectorAll('input')].some((i) => i.offsetParent && i.value === 'right dog')"
    )
    review(site.workspace, item, *site.workspace.items.get(item).prediction.boxes, reviewer="second reviewer")
    page.get_by_role("tab", name="Analysis", exact=True).click()
    expect(page.locator(".tile .chip.better")).to_have_text("Right")
    follow(page, "Suspect labels")
    expect(region(page, "Reviewers differ").locator(".tile b")).to_have_text(["right dog"])
    expect(region(page, "Disputed by the model").locator(".tile b")).to_have_text(["the horse"])


def test_comparing_with_a_file_auditing_and_the_report(site, visit, photos, tmp_path):
    pairs = [*MISSES.values(), RIGHT]
    fill(site.workspace, photos["coffee"], pairs, run="earlier", picked="queue")
    (waiting,) = fill(site.workspace, photos["cat"], [(unknown(), RIGHT[1])], run="earlier")
    write_rows(
        tmp_path / "other.jsonl", [true_row(CAT, image="x/coffee.jpg", expression=t.expression) for t, _ in pairs]
    )
    page = visit(site, "Analysis")
    expect(page.get_by_label("Caveats")).to_contain_text("not a random sample: the queue served 9")

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Add a predictions file").click()
    chooser.value.set_files(tmp_path / "other.jsonl")
    expect(page.locator(".news")).to_contain_text('"other.jsonl" answers 9 of the 9')
    expect(region(page, "Pr")).to_contain_text("7 wrong of 9")
    choose(page, "Compare with", "earlier")
    expect(page.locator(".verdict")).to_contain_text("Pr went from 11.1 to 22.2")
    expect(page.locator(".verdict")).to_contain_text("within noise")
    region(page, "Fixed").get_by_role("link").click()
    expect(page.locator(".tile b")).to_have_text(["the cat"])
    expect(page.locator(".tile .rival")).to_have_count(1)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    download.value.save_as(tmp_path / "report.html")
    report = page.context.browser.new_page()
    report.goto((tmp_path / "report.html").as_uri())
    report.get_by_role("link", name="False target").click()
    report.locator(".tile").click()
    link = report.get_by_role("link", name="Open in the editor")
    expect(link).to_have_attribute("href", re.compile(rf"{site.url}/#item=\d+$"))
    report.close()

    choose(page, "Compare with", "Nothing")
    choose(page, "Predictions", "Latest")
    page.get_by_role("button", name="Draw an audit").click()
    follow(page, "Summary")
    follow(page, "Random audit")
    expect(page.get_by_label("Caveats")).to_contain_text("Only 9 are scored so far")
    review(site.workspace, waiting, (10, 10, 50, 50))
    page.locator("#analysis").get_by_role("button", name="Refresh").click()
    expect(page.get_by_label("Caveats")).to_contain_text("The figure is unbiased")
    expect(region(page, "Pr")).to_contain_text("9 wrong of 10")


def test_the_real_engine_predicts_the_reviews_and_grounds_their_phrases(site, visit, photos):
    cup = true_row((170, 16, 412, 305), expression="the giraffe", phrases=["the cup"])
    _, pending = fill(site.workspace, photos["coffee"], [(cup, None), (unknown(), None)])
    page = visit(site, "Analysis")
    expect(page.get_by_text("None of the 1 reviewed item has a prediction")).to_be_visible()
    page.get_by_role("button", name="Predict the reviews").click()
    expect(region(page, "Why it misses")).to_contain_text("Missed target")
    assert site.workspace.items.get(pending).status == "pending"
    page.get_by_role("button", name="Ground the true phrases").click()
    expect(page.get_by_role("row").filter(has_text="It grounds the true phrases")).to_contain_text("+100.0")
    follow(page, "Missed target")
    page.locator(".tile").click()
    expect(region(page, "Decoupler: guided")).to_contain_text(re.compile("Judged absent: .*giraffe"))
    expect(page.get_by_role("img", name="Poincaré disc").locator(".word")).to_contain_text("giraffe")


def test_markup_stays_text_and_a_remark_is_never_lost_silently(site, visit, photos):
    photo = Photo.open(photos["coffee"], name=f"{MARKUP}.jpg")
    (item,) = fill(site.workspace, photo, [marked_up()], run=MARKUP, provenance={"checkpoint": MARKUP}, dataset=MARKUP)
    review(site.workspace, item, RIGHT_DOG, CAT, reviewer=MARKUP)
    page = visit(site, "Analysis")
    expect(page.get_by_label("Caveats")).to_contain_text(f"Checkpoint {MARKUP}")
    choose(page, "Truth", MARKUP)
    choose(page, "Compare with", MARKUP)
    expect(region(page, f"From {MARKUP} to the latest predictions")).to_be_visible()
    follow(page, "Cases")
    page.locator(".tile").click()
    for place in (".expression", "pre", ".attended"):
        expect(page.locator(f"#analysis {place}")).to_have_text(MARKUP)
    expect(region(page, "Verdict")).to_contain_text(f"By {MARKUP}")
    expect(page.locator("#analysis .stage")).to_contain_text(f"{MARKUP}.jpg")

    site.workspace.notes.set(item, text=MARKUP)
    page.get_by_label("Note", exact=True).fill("mine")
    page.keyboard.press("Tab")
    expect(page.locator("#analysis").get_by_role("alert")).to_contain_text(f'the note "{MARKUP}"')
    assert site.workspace.notes.get(item).text == MARKUP
    page.get_by_role("button", name="Save again").click()
    expect(page.locator(".remark").get_by_role("status")).to_have_text("Saved")
    assert site.workspace.notes.get(item).text == "mine"
    expect(page.locator("#made, img[src=x]")).to_have_count(0)
