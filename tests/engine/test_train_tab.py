from playwright.sync_api import expect

from lihe import Settings
from lihe.checkpoints.catalogue import Catalogue
from lihe.workspace import Label

MARKUP = "zib mogwip <img src=x onerror=alert(1)> ${1+1} {{7*7}}"


def test_train_see_what_changed_and_manage_checkpoints(corrected, slang, engine, variant, serve, visit, photos):
    item = corrected.items.add(corrected.photos.by_digest(slang[3].key), MARKUP)
    corrected.reviews.save(item.id, Label(boxes=slang[3].lessons[0].boxes), version=0, reviewer="tester")
    catalogue, page = Catalogue(Settings()), visit(serve(variant()), "Train")
    tab = page.locator("#train")
    expect(tab.get_by_role("row", name="Reviewed here")).to_contain_text("41")

    tab.get_by_role("button", name="Advanced").click()
    tab.get_by_label("Epochs").fill("many")
    tab.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_text("A training setting is wrong. epochs")).to_be_visible()
    tab.get_by_label("Epochs").fill("4")
    tab.get_by_role("button", name="Train", exact=True).click()
    tab.get_by_role("button", name="Cancel").click()
    tab.get_by_role("button", name="Resume").click(timeout=180_000)
    expect(tab.get_by_role("status")).to_contain_text('Saved "trained-1", which is now in use', timeout=300_000)
    expect(tab.get_by_role("status")).to_contain_text('"zib" means "left"')
    expect(tab.get_by_role("link", name="vorn").first).to_be_visible()
    assert tab.locator("img[src=x]").count() == 0
    expect(tab.locator(".vega-embed")).to_have_count(2)

    with page.expect_download() as download:
        tab.get_by_role("button", name="Export it").click()
    assert download.value.path().read_bytes() == catalogue.path("trained-1").read_bytes()
    tab.get_by_label("Checkpoint").click()
    page.get_by_role("option", name="starter").click()
    tab.get_by_role("button", name="Use it").click()
    expect(tab.get_by_role("row", name="In use")).to_contain_text("In use starter")

    tab.get_by_role("button", name="Teach a new thing").click()
    tab.get_by_label("Its name").fill("flurb")
    tab.locator("input[type=file][multiple]").set_input_files(photos["cat"])
    expect(tab.get_by_label("cat.jpg")).to_be_visible()
    tab.get_by_role("button", name="Teach", exact=True).click()
    expect(tab.get_by_role("row", name="In use")).to_contain_text("taught-1")
