"""Photos and expressions coming in through the page, as people really have them."""

import base64

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from editor_driver import encoded, phrase, plain_photo, predicted
from lihe import photos

RED = (30, 20, 110, 70)
_SHOWN_AT = """async (image, [x, y]) => {
    const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return [canvas.canvas.width, canvas.canvas.height, [...canvas.getImageData(x, y, 1, 1).data]];
}"""
_HAND_OVER = """([kind, name, content]) => {
    const data = new DataTransfer();
    if (name) data.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    else data.setData("text/uri-list", content);
    const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
    document.body.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, options));
}"""


def scene():
    picture = Image.new("RGB", (300, 200), "white")
    picture.paste("red", RED)
    return picture


def from_a_phone(orientation):
    """The scene's pixels as a camera held this way stores them."""
    pixels = np.asarray(scene())
    pixels = pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encoded(Image.fromarray(pixels.swapaxes(0, 1) if orientation > 4 else pixels), "JPEG", exif=exif)


def test_the_editor_and_the_models_see_every_kind_of_file_the_same_way_up(editor, workspace):
    files = [(f"turned-{orientation}.jpg", from_a_phone(orientation)) for orientation in range(1, 9)]
    files += [("phone.heic", encoded(scene(), "HEIF")), ("print.tif", encoded(scene().convert("CMYK"), "TIFF"))]
    editor.upload(files)
    expect(editor.button("print.tif")).to_be_attached()
    expect(editor.notice).to_have_count(0)
    for photo in workspace.photos.recent():
        editor.open(workspace.items.add(photo, "the red patch"))
        width, height, colour = editor.picture.evaluate(_SHOWN_AT, (70, 45))
        assert (width, height, colour) == (300, 200, pytest.approx([255, 0, 0, 255], abs=20)), photo.name
        patch = photo.open().picture.crop(RED)
        assert np.median(patch, axis=(0, 1)) == pytest.approx([255, 0, 0], abs=20), photo.name
    assert workspace.photos.count() == len(files)


def test_each_bad_file_is_named_with_its_cause_and_costs_no_other(editor, workspace, monkeypatch):
    monkeypatch.setattr(photos, "MAX_PIXELS", 10**6)
    whole = encoded(Image.effect_noise((200, 200), 60), "JPEG")
    bad = {
        "half.jpg": (whole[: len(whole) // 2], "damaged or cut short"),
        "empty.jpg": (b"", "is empty"),
        "page.jpg": (b"<html>Not found</html>", "not a photo"),
        "vast.png": (encoded(Image.new("1", (2000, 2000))), "over the limit of 1 megapixels"),
    }
    good = ["001.jpg", "001.jpg", "café 写真 #1 (100%)&x.jpeg"]
    editor.upload([*((name, data) for name, (data, _) in bad.items()), *((name, plain_photo().data) for name in good)])
    expect(editor.notice).to_contain_text("3 photos added, 4 refused.")
    for name, (_, cause) in bad.items():
        expect(editor.notice.locator("li", has_text=name)).to_contain_text(cause)
    assert sorted(photo.name for photo in workspace.photos.recent()) == good


def test_photos_are_dropped_and_pasted_but_links_are_not_fetched(editor, site, workspace):
    for kind in ("drop", "paste"):
        editor.page.evaluate(_HAND_OVER, [kind, f"{kind}.png", base64.b64encode(plain_photo().data).decode()])
        expect(editor.root.locator(".caption")).to_have_text(f"{kind}.png · 600 × 400")
    editor.page.evaluate(_HAND_OVER, ["drop", None, f"{site.url}/studio/examples/cat.jpg"])
    expect(editor.notice).to_contain_text("Links are not fetched")
    assert workspace.photos.count() == 2


def test_a_dropped_folder_gives_its_photos_in_order_and_nothing_else(editor, workspace, tmp_path):
    folder, names = tmp_path / "trip", ["2.PNG", "10.png", "day two/1.png"]
    (folder / "day two").mkdir(parents=True)
    for name in [*names, "._2.png", "notes.txt"]:
        (folder / name).write_bytes(plain_photo().data if name in names else b"no photo")
    browser = editor.page.context.new_cdp_session(editor.page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 300, "data": data})
    expect(editor.button("trip/day two/1.png")).to_be_attached()
    expect(editor.notice).to_have_count(0)
    assert [photo.name for photo in reversed(workspace.photos.recent())] == [f"trip/{name}" for name in names]


def test_saving_goes_on_through_a_batch_after_a_reload(editor, workspace):
    first, second = (predicted(workspace, "a cat", phrase("a cat", RED)) for _ in range(2))
    editor.page.reload()
    expect(editor.root.locator(".thumbnail")).to_have_count(2)
    editor.open(first)
    editor.press("Enter")
    editor.shows(second)


@pytest.mark.parametrize(
    ("expression", "message"),
    [("   ", "The expression is empty"), ("dog " * 2000, "the limit is 1,000"), ("a dog", "no-model-here")],
    ids=["empty", "long", "no model"],
)
def test_a_find_that_cannot_be_answered_says_why(editor, workspace, expression, message):
    editor.open(predicted(workspace, "a cat"))
    editor.find(expression)
    expect(editor.notice).to_contain_text(message)
    assert workspace.items.statuses()["predicted"] == 1


def test_nothing_is_accepted_on_a_photo_whose_file_is_missing(editor, workspace):
    item = predicted(workspace, "a cat", photo=plain_photo("lost.png"))
    item.photo.path.unlink()
    editor.page.evaluate("(id) => lihe.openItem(id)", item.id)
    expect(editor.root.get_by_role("alert")).to_contain_text("lost.png: the photo is missing")
    editor.press("Enter")
    expect(editor.notice).to_contain_text("cannot be shown")
    assert editor.stored(item).review is None
