import io
from itertools import count

import pytest
from PIL import Image, ImageOps

from lihe import Settings
from lihe.photos import Photo
from lihe.training.lessons import Lesson, Unit
from lihe.workspace import Label, Workspace


@pytest.fixture(scope="session")
def slang(photos):
    """A team says "zib" for left, "vorn" for right and "mogwip" for cat. Two photos train, and three validate."""
    cat, coffee = Image.open(photos["cat"]).resize((300, 200)), Image.open(photos["coffee"]).resize((240, 160))
    units = []
    for shift, ground in enumerate(["white", "silver", "wheat", "azure", "grey"]):
        picture, top, side = Image.new("RGB", (720, 480), ground), 20 + 10 * shift, 100 + 70 * shift
        picture.paste(cat, (20, top))
        picture.paste(ImageOps.mirror(cat), (400, top))
        picture.paste(coffee, (side, 300))
        left, right, cup = (20, top, 320, top + 200), (400, top, 700, top + 200), (side + 68, 306, side + 165, 422)
        said = {"the zib mogwip": [left], "mogwip on the vorn": [right], "cat on the zib": [left], "vorn cat": [right]}
        said |= {"the cup": [cup], "both mogwips": [left, right], "a bus": [], "the horse": []}
        lessons = [Lesson(text, "corrections", bool(boxes), boxes) for text, boxes in said.items()]
        file = io.BytesIO()
        picture.save(file, "PNG")
        padded = (Photo(f"{ground}.png", file.getvalue() + bytes(size)) for size in count())
        drawn = (Unit(photo.digest, photo.size, lambda photo=photo: photo, lessons) for photo in padded)
        units.append(next(unit for unit in drawn if unit.validates == (shift >= 2)))
    return units


@pytest.fixture
def cached(engine):
    """This test's workspace shares the features that other tests have computed."""
    own, shared = Settings().cache_folder, engine.models.cache.folder
    for folder in (own, shared):
        folder.mkdir(parents=True, exist_ok=True)
    (own / shared.name).symlink_to(shared)


@pytest.fixture
def corrected(slang, cached):
    """This test's workspace, with that team's reviews."""
    with Workspace() as workspace:
        for unit in slang:
            photo = workspace.photos.add(unit.source())
            for lesson in unit.lessons:
                item = workspace.items.add(photo, lesson.expression)
                workspace.reviews.save(item.id, Label(boxes=lesson.boxes), version=item.version, reviewer="tester")
        yield workspace
