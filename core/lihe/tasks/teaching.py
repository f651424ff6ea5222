"""Teaching a new thing by its name and a few pictures of it."""

import io
from collections.abc import Sequence
from dataclasses import replace

import torch
from PIL import ImageOps

from lihe.checkpoints.catalogue import Catalogue
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.engine import Engine
from lihe.errors import LiheError
from lihe.finder import Finder
from lihe.grounding.concepts import Example, learn_concept
from lihe.language.words import FRAME, tokenise
from lihe.photos import Photo
from lihe.progress import Progress, quiet
from lihe.training.preparing import Written
from lihe.training.trainer import descended

MAX_PICTURES = 200
MAX_NAME_WORDS = 4
CANVAS = 640
SHARE = 0.5  # of the canvas's side; the detectors have seldom seen a thing that fills its photo
GREY = (124, 116, 104)


def concept_name(text: str) -> str:
    """The name as the grounder reads it: in lower case, and singular."""
    words = tokenise(text) if text.strip() else []
    plain = all(
        word.text[0].isalnum() and not (word.is_function or word.text in FRAME or word.number) for word in words
    )
    if not (plain and 0 < len(words) <= MAX_NAME_WORDS):
        raise LiheError(
            f'"{text[:80]}" cannot name a thing. Use up to {MAX_NAME_WORDS} words, with no counts, places or words '
            'such as "the" and "of". A hyphen joins words into one.'
        )
    return " ".join(word.text for word in [*words[:-1], words[-1].as_singular()])


def taught(finder: Finder, name: str, pictures: Sequence[Photo], progress: Progress = quiet) -> Checkpoint:
    """The finder's checkpoint with one more concept. Each picture shows one such thing, cropped close."""
    name = concept_name(name)
    if not 0 < len(pictures) <= MAX_PICTURES:
        raise LiheError(f"Give from 1 to {MAX_PICTURES} pictures of the thing. About ten is best.")
    examples = []
    for picture in pictures:
        examples.append(_example(finder, picture))
        progress("Looking at the pictures", len(examples), len(pictures))
    parent = finder.checkpoint
    meanings = {word: meaning for word, meaning in parent.knowledge.meanings.items() if word != name}
    return replace(
        parent,
        concepts=parent.concepts | {name: learn_concept(examples, finder.nouns.vectors)},
        knowledge=parent.knowledge.model_copy(update={"meanings": meanings}),
    )


def teach(engine: Engine, name: str, pictures: Sequence[Photo], progress: Progress = quiet) -> str:
    """Save that checkpoint, put it in use, and give its name. No other word's answers change."""
    catalogue = Catalogue(engine.settings)
    with engine.finder() as finder:
        checkpoint = descended(taught(finder, name, pictures, progress), None, Written())
    saved = catalogue.free_name("taught")
    notes = [*checkpoint.card.notes, f'Taught "{concept_name(name)}" from {len(pictures)} pictures.']
    card = checkpoint.card.model_copy(update={"name": saved, "notes": notes})
    replace(checkpoint, card=card).save(catalogue.new_path(saved))
    catalogue.activate(saved)
    return saved


def _example(finder: Finder, picture: Photo) -> Example:
    side = round(CANVAS * SHARE)
    crop = picture.pixels(CANVAS)
    crop = crop.resize([max(8, round(length * side / max(crop.size))) for length in crop.size])
    left, top = ((CANVAS - length) // 2 for length in crop.size)
    file = io.BytesIO()
    ImageOps.expand(crop, (left, top, left, top), GREY).save(file, "BMP")
    scene = finder.models.scene(Photo(picture.name, file.getvalue()))
    box = torch.tensor([[left, top, left + crop.width, top + crop.height]]) / torch.tensor(scene.size * 2)
    return Example(finder.pool(scene), box)
