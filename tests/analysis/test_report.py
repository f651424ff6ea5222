"""The report's file, opened from disk in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from analysis_cases import CAT, HAT, MARKUP, MISSES, RIGHT, marked_up, traced, true_row
from lihe.analysis import report
from lihe.analysis.causes import CAUSES
from lihe.formats import write_rows
from lihe_app.cli import app

PHOTOS = 6


@pytest.fixture
def open_report(tmp_path, photos, browser):
    """Write a report on (truth, prediction) rows and open it. A script error or any request fails the test."""
    context, faults = browser.new_context(), []
    context.on("weberror", lambda fault: faults.append(str(fault.error)))
    context.on("console", lambda message: message.type == "error" and faults.append(message.text))
    context.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_page(pairs, *options, name="said.jsonl"):
        for image in {truth.image for truth, _ in pairs} - {"gone.jpg"}:
            shutil.copy(photos["coffee"], tmp_path / image)
        for file, rows in zip(("truth.jsonl", name), zip(*pairs, strict=True), strict=True):
            write_rows(tmp_path / file, rows)
        files = [tmp_path / "truth.jsonl", tmp_path / name, "--report", tmp_path / "out/report.html", *options]
        assert CliRunner().invoke(app, ["evaluate", *map(str, files)], catch_exceptions=False).exit_code == 0
        page = context.new_page()
        page.goto((tmp_path / "out/report.html").as_uri())
        return page

    yield open_page
    context.close()
    assert not faults


def scenes():
    """On each photo, one miss of each cause and two right answers."""
    pairs = []
    for photo in range(PHOTOS):
        for number, (truth, said) in enumerate([*MISSES.values(), RIGHT, RIGHT]):
            truth = truth.model_copy(update={"image": f"{photo}.jpg", "id": number, "kind": f"kind {photo % 2}"})
            pairs.append((truth, traced(truth, said)))
    return pairs


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_every_number_leads_to_its_cases(open_report, tmp_path):
    pairs = scenes()
    write_rows(tmp_path / "old.jsonl", [truth.model_copy(update={"boxes": []}) for truth, _ in pairs])
    page = open_report(pairs, "--against", tmp_path / "old.jsonl")
    expect(region(page, "Pr")).to_contain_text("20.0")
    expect(region(page, "Pr")).to_contain_text("48 wrong of 60 · always nothing: 10.0")
    for title in (CAUSES[cause][0] for cause in MISSES):
        expect(region(page, "Why it misses").get_by_role("row").filter(has_text=title)).to_contain_text("610.0")
    for name in ("Summary", "Slices", "Compare"):
        follow(page, name)
        expect(page.locator("nav a[aria-current]")).to_have_text(name)
        unlinked, counts = page.evaluate(
            """() => [
              [...document.querySelectorAll("td:not(:first-child), .figure")]
                .filter((cell) => /\\d/.test(cell.textContent) && !cell.querySelector("a")).length,
              [...document.querySelectorAll("td:not(:first-child) a, .scores a")]
                .filter((link) => /^\\d+$/.test(link.textContent))
                .map((link) => [+link.textContent, JSON.parse(decodeURIComponent(link.hash.slice(1)))])
                .map(([shown, state]) => [shown, viewer.index.find(state).length]),
            ]"""
        )
        assert unlinked == 0
        assert len(counts) > 20
        assert [shown for shown, _ in counts] == [found for _, found in counts]
    expect(page.locator(".verdict")).to_contain_text("Pr went from 10.0 to 20.0: +10.0 points")
    region(page, "Broken").get_by_role("link").click()
    expect(page.locator(".tile b")).to_have_text(["the horse"] * PHOTOS)
    page.go_back()
    expect(page.locator(".verdict")).to_be_visible()


def test_the_gallery_pages_and_filters_and_a_case_shows_its_trace(open_report):
    page = open_report(scenes())
    follow(page, "Cases")
    expect(page.locator(".tile")).to_have_count(24)
    for _ in range(2):
        follow(page, "Next")
    expect(page.locator(".tile")).to_have_count(12)
    page.get_by_label("Add a filter").select_option(label="kind 1")
    page.get_by_label("Words").fill("DOG right")
    page.keyboard.press("Enter")
    expect(page.locator(".tile")).to_have_count(3)
    page.locator(".tile").first.click()
    expect(region(page, "Verdict")).to_contain_text("Wrong instance")
    expect(page.locator(".stage image")).to_have_attribute("href", re.compile("^data:image/jpeg"))
    expect(page.locator(".stage .box.truth rect").last).to_have_attribute("x", "220")
    expect(page.locator(".stage .prediction rect").last).to_have_attribute("x", "20")
    expect(region(page, "Decoupler: guided")).to_contain_text("Is there a dog in this image?yes93%")
    expect(page.get_by_role("img", name="Poincaré disc").locator(".region")).to_have_count(4)
    for point in (".origin", ".region.leads"):
        page.locator(point).click()
        expect(page.locator(point)).to_have_attribute("transform", "translate(0,0)")
    page.get_by_role("button", name="Zoom to the boxes").click()
    expect(page.locator(".stage svg")).not_to_have_attribute("viewBox", "0 0 600 400")
    page.get_by_role("button", name="Truth").click()
    expect(page.locator(".stage .box.truth")).to_be_hidden()
    best = page.locator(".candidates tbody tr").first.locator("td")
    expect(best).to_have_text(["1. dog taken", "4.00", "-2.00", "1.00", "0.00"])
    page.get_by_label("α").fill("1")
    expect(best).to_have_text(["1. region", "-2.00", "1.00", "1.00", "0.00"])
    expect(page.locator(".stage .leader rect").last).to_have_attribute("height", "80")
    page.locator(".expression").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".pager")).to_contain_text("Case 2 of 3")
    page.keyboard.press("Escape")
    expect(page.locator(".tile")).to_have_count(3)


def test_plain_rows_without_photos_traces_or_confidence(open_report):
    page = open_report([(true_row(CAT, image="gone.jpg"), true_row(HAT, image="gone.jpg"))])
    expect(page.get_by_label("Caveats")).to_contain_text("1 photo could not be read")
    expect(page.get_by_label("Caveats")).to_contain_text("Checkpoint not recorded")
    expect(region(page, "N-acc")).to_contain_text("n/a")
    follow(page, "Wrong thing")
    page.locator(".tile").click()
    expect(page.locator(".stage .box")).to_have_count(2)
    expect(region(page, "Trace")).to_contain_text("has none")


def test_a_large_report_says_what_it_left_out(open_report, monkeypatch):
    monkeypatch.setattr(report, "MAX_PHOTOS", 2)
    monkeypatch.setattr(report, "CARDS_IN_A_CHUNK", 7)
    page = open_report(scenes())
    follow(page, "Never proposed")
    expect(page.locator(".tile .chip.worse")).to_have_text(["Never proposed"] * PHOTOS)
    expect(page.locator(".tile image")).to_have_count(2)
    expect(page.get_by_text("holds 2 of the 6 photos")).to_be_visible()


def test_markup_stays_text(open_report):
    truth, said = marked_up()
    truth.image = name = "&lt;i&gt; ${6+7} {{6+7}}.jpg"  # what every file system allows
    page = open_report([(truth, traced(truth, said)), (RIGHT[0], RIGHT[0])], name="&lt;{{6}}.jsonl")
    expect(page.locator("h1")).to_contain_text("&lt;{{6}}.jsonl")
    follow(page, "Slices")
    expect(region(page, MARKUP).get_by_role("link", name=MARKUP)).to_be_visible()
    expect(region(page, "__proto__")).to_contain_text("kept")
    region(page, MARKUP).get_by_role("link", name=MARKUP).click()
    expect(page.locator(".tile b")).to_have_text(MARKUP)
    page.locator(".tile").click()
    for place in (".expression", "pre", ".attended"):
        expect(page.locator(place)).to_have_text(MARKUP)
    expect(page.locator(".stage")).to_contain_text(name)
    expect(page.locator("#made, img")).to_have_count(0)
