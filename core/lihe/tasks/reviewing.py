"""One item at a time: ask the model, then keep what a person accepts."""

from typing import TYPE_CHECKING

from lihe.answers import clean_expression
from lihe.tasks.labelling import current_run
from lihe.workspace import Filter, Item, Label, NewItem, Picked, Review, StoredPhoto, Workspace

if TYPE_CHECKING:
    from lihe.engine import Engine

ITEMS_OF_A_PHOTO = 200
# Among an item's extra keys, and so in its exported row: the VLM wrote its expression.
BY_THE_MODEL = {"expression_by": "model"}


def items_of(workspace: Workspace, photo: StoredPhoto) -> list[Item]:
    """The photo's latest items, in the order in which they were added."""
    return sorted(workspace.items.find(Filter(photo_id=photo.id), limit=ITEMS_OF_A_PHOTO), key=lambda item: item.id)


def item_for(workspace: Workspace, photo: StoredPhoto, expression: str, *, suggested: bool = False) -> Item:
    """The photo's item for this expression, in whichever data set has it. A new one joins the photo's data set."""
    expression = clean_expression(expression)
    for item in items_of(workspace, photo):
        if item.expression == expression:
            return item
    home = workspace.photos.members(photo.id)[0]
    new = NewItem(
        photo, expression, home.dataset, home.name, split=home.split, extras=BY_THE_MODEL if suggested else {}
    )
    return workspace.items.get(workspace.items.add_many([new])[0].id)


def is_suggested(item: Item) -> bool:
    """Whether the expression is the model's, and no person has accepted it yet."""
    return item.status != "reviewed" and BY_THE_MODEL.items() <= item.extras.items()


def ask(workspace: Workspace, engine: Engine, item_id: int) -> Item:
    """Store the model's answer beside the item. A review that it has stays as it is."""
    item = workspace.items.get(item_id)
    answer = engine.ground(item.photo.open(), item.expression)
    workspace.predictions.add(current_run(workspace, engine.describe()), item_id, answer)
    return workspace.items.get(item_id)


def accept(
    workspace: Workspace,
    item_id: int,
    label: Label,
    *,
    version: int,
    reviewer: str,
    prediction_id: int | None = None,
    picked: Picked = "direct",
) -> Review:
    """Save a person's answer, which settles the item's flag. Raises ConflictError if someone else saved first."""
    with workspace.transaction():
        review = workspace.reviews.save(
            item_id, label, version=version, reviewer=reviewer, prediction_id=prediction_id, picked=picked
        )
        workspace.items.flag(item_id, False)
    return review
