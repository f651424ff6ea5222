"""Which of a workspace's labels train, and as what."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict

from lihe.recipes import Recipe
from lihe.training.lessons import Lesson, Unit
from lihe.workspace import Filter, Item, LabelCounts, StoredPhoto, Workspace

BYTES_FOR_A_LABEL = 25_000
BYTES_FOR_A_PHOTO = 800_000


class Plan(BaseModel):
    """What to train on, and what to do with the result."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    recipe: Recipe = Recipe()
    dataset: str | None = None
    parent: str | None = None  # the checkpoint to start from; else the one in use
    name: str | None = None
    # "weak" hides every box; "model" also takes answers accepted in bulk as true; "none" has the VLM write sentences.
    labels: Literal["all", "weak", "model", "none"] = "all"
    activate: Literal["auto", "always", "never"] = "auto"  # "auto": if it is no worse on the validation photos


def units(workspace: Workspace, plan: Plan) -> Iterator[Unit]:
    """Each photo that has a label and is in no validation or test split."""
    for items in workspace.items.by_photo(Filter(dataset=plan.dataset)):
        photo = items[0].photo
        if not photo.held_out and (lessons := [lesson for item in items if (lesson := _lesson(item, plan))]):
            yield Unit(photo.digest, photo.size, photo.open, lessons)


def trainable_photos(workspace: Workspace, plan: Plan) -> Iterator[StoredPhoto]:
    return (member.photo for member in workspace.photos.stream(plan.dataset) if not member.photo.held_out)


def weakened(lesson: Lesson) -> Lesson:
    return Lesson(lesson.expression, "weak labels", lesson.present, item=lesson.item)


def _lesson(item: Item, plan: Plan) -> Lesson | None:
    review = item.review
    if review and (review.source != "bulk" or plan.labels == "model"):
        kind = "model labels" if review.source == "bulk" else "corrections"
        rejected = [each.box for each in review.rejected]
        return Lesson(item.expression, kind, bool(review.boxes), review.boxes, review.phrases, rejected, item.id)
    return None if item.v is None else Lesson(item.expression, "weak labels", bool(item.v), item=item.id)


def label_lines(counts: LabelCounts) -> list[tuple[str, int, str]]:
    """Each kind of label, how many there are, and what training does with it."""
    return [
        ("Reviewed here", counts.person, "train with their boxes"),
        ("Imported as reviewed", counts.imported, "train with their boxes"),
        ("Weak, with a target", counts.weak_positive, "train without boxes"),
        ("Weak, with no target", counts.weak_negative, "teach only what is absent"),
        ("Accepted in bulk", counts.bulk, "train only if you ask"),
        ("Not reviewed", counts.predicted + counts.unlabelled, "never train"),
        ("In a validation or test split", counts.held_out, "never train"),
    ]


def disk_need(workspace: Workspace, plan: Plan) -> tuple[int, int]:
    """How many labels there are to read, and about how many bytes their examples and photos' features take."""
    if plan.labels == "none":
        photos = sum(1 for _ in trainable_photos(workspace, plan))
        return photos, photos * (BYTES_FOR_A_PHOTO + 5 * BYTES_FOR_A_LABEL)
    counts = [len(unit.lessons) for unit in units(workspace, plan)]
    return sum(counts), sum(counts) * BYTES_FOR_A_LABEL + len(counts) * BYTES_FOR_A_PHOTO
