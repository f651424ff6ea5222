"""Driving the editor as a person does, in the photo's own pixels, and items to drive it on."""

import io
import itertools

from PIL import Image
from playwright.sync_api import expect

from lihe.answers import Answer, Candidate, Phrase, Target
from lihe.photos import Photo

_shades = itertools.count()
_BOXES = """(root, kind) => [...root.querySelectorAll(`.shapes .${kind} .line`)]
    .map((line) => ["x", "y", "width", "height"].map((name) => Number(line.getAttribute(name))))"""


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def plain_photo(name="plain.png", size=(600, 400)):
    """A photo that differs from every other made here."""
    shade = next(_shades)
    return Photo(name, encoded(Image.new("RGB", size, (shade % 256, 90 + shade // 256, 140))))


def phrase(text, *boxes, runners_up=(), **more):
    others = [Candidate(box=box, score=0.3 - 0.1 * place) for place, box in enumerate(runners_up)]
    targets = [Target(phrase=text, box=box, score=0.9, runners_up=others) for box in boxes]
    return Phrase(text=text, count=len(boxes) or 1, targets=targets, candidates=others, **more)


def predicted(workspace, expression, *phrases, photo=None, dataset="default", **more):
    """An item whose prediction has these phrases."""
    item = workspace.items.add(workspace.photos.add(photo or plain_photo(), dataset), expression, dataset)
    answer = Answer(expression=expression, phrases=list(phrases), **{"confidence": 0.5} | more)
    workspace.predictions.add(workspace.runs.ensure("prepared"), item.id, answer)
    return item


class Editor:
    def __init__(self, page, site, tab="Label"):
        self.page, self.site = page, site
        self.root = page.locator(f"#{tab.lower()}")
        self.rows = self.root.locator(".row")
        self.state = self.root.locator(".state")
        self.picture = self.root.locator(".frame img")
        self.notice = page.locator(".notice")

    @property
    def workspace(self):
        return self.site.workspace

    def go_to(self, tab):
        self.page.get_by_role("tab", name=tab, exact=True).click()

    def open(self, item):
        self.page.evaluate("(id) => lihe.openItem(id)", item.id)
        self.shows(item)

    def shows(self, item):
        self.item = item
        expect(self.root.locator(f".frame img[src$='{item.photo.digest}']")).to_have_js_property("complete", True)
        expect(self.root.locator(".item.active .title bdi")).to_have_text(item.expression)

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def on_screen(self, *points):
        """By where the browser has put the picture, and not by the editor's own sums."""
        while not (frame := self.picture.bounding_box()):  # None if a sharper copy took its place just then
            expect(self.picture).to_be_visible()
        width, height = self.item.photo.size
        return [(frame["x"] + x * frame["width"] / width, frame["y"] + y * frame["height"] / height) for x, y in points]

    def click(self, x, y):
        self.page.mouse.click(*self.on_screen((x, y))[0])

    def drag(self, x1, y1, x2, y2, button="left"):
        start, end = self.on_screen((x1, y1), (x2, y2))
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*end)
        self.page.mouse.up(button=button)

    def drawn(self, kind="box"):
        """The boxes or ghosts on screen, to the nearest pixel of the photo."""
        stage, frame = self.root.locator(".stage").bounding_box(), self.picture.bounding_box()
        left, top, scale = frame["x"] - stage["x"], frame["y"] - stage["y"], frame["width"] / self.item.photo.size[0]
        return sorted(
            tuple(round(at / scale) for at in (x - left, y - top, x + width - left, y + height - top))
            for x, y, width, height in self.root.evaluate(_BOXES, kind)
        )

    def phrases(self):
        return self.rows.locator("input").evaluate_all("(inputs) => inputs.map(({ value }) => value)")

    def stored(self, item=None):
        return self.workspace.items.get((item or self.item).id)

    def save(self):
        """Save and stay. Gives the review as the database has it."""
        self.press("Control+s")
        expect(self.state).to_have_text("Saved")
        return self.stored().review

    def upload(self, files):
        payloads = [{"name": name, "mimeType": "image/jpeg", "buffer": data} for name, data in files]
        self.root.get_by_label("Photos to add").set_input_files(payloads)

    def find(self, expression):
        field = self.root.get_by_label("Expression", exact=True)
        field.fill(expression)
        field.press("Enter")

    def scrolls(self):
        return self.page.evaluate(
            "({ scrollWidth, scrollHeight } = document.documentElement, "
            "scrollWidth > innerWidth || scrollHeight > innerHeight)"
        )


def rounded(boxes):
    return sorted(tuple(round(at) for at in box) for box in boxes)
