"""COCO's lists of images and annotations, on which five formats are built."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, ValidationError

from lihe.boxes import Box
from lihe.errors import explain
from lihe.formats.files import FormatError
from lihe.formats.output import PhotoRows
from lihe.formats.records import WHOLE_NUMBER, Refusal


def _same_id(value: Any) -> Any:
    """7, 7.0 and "7" are one id: pandas and converters change the type in one list and not in another."""
    if isinstance(value, str | float) and (number := WHOLE_NUMBER.fullmatch(str(value))):
        return int(number[1])
    return value


Id = Annotated[int | str, BeforeValidator(_same_id)]
Side = Annotated[FiniteFloat, Field(ge=0)]
INFO = {"info": {"description": "Exported from LIHE Studio"}, "licenses": []}


class Image(BaseModel):
    id: Id
    file_name: str
    width: Side | None = None
    height: Side | None = None
    split: str | None = None
    caption: str | None = None  # MDETR
    neg_category_ids: list[Id] = []  # LVIS: looked for, and not there
    not_exhaustive_category_ids: list[Id] = []  # LVIS: some have no box
    lihe: dict[str, Any] = {}

    @property
    def frame(self) -> tuple[float, float] | None:
        return (self.width, self.height) if self.width and self.height else None


class Annotation(BaseModel):
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    category_id: Id | None = None
    iscrowd: int | None = 0
    score: FiniteFloat | None = None
    tokens_positive: list[tuple[int, int]] = []  # MDETR
    phrase: str | None = None
    empty: bool = False  # GREC's stand-in for no target

    @property
    def box(self) -> Box:
        x, y, width, height = self.bbox
        return (x, y, round(x + width, 6), round(y + height, 6))


def is_instances(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("images"), list)


def entries(document: dict[str, Any], key: str) -> list[Any]:
    found = document.get(key, [])
    if not isinstance(found, list):
        raise FormatError(f'"{key}" is not a list')
    return found


def id_of(entry: Any, key: str = "id") -> Id | None:
    value = _same_id(entry.get(key)) if isinstance(entry, dict) else None
    return value if isinstance(value, int | str) else None


def annotated(document: dict[str, Any]) -> Iterator[tuple[int, Image, list[Annotation]] | Refusal]:
    """Each image with its annotations. A bad annotation refuses its image, whose answers would lack a box."""
    images = entries(document, "images")
    known = {id_of(image) for image in images} - {None}
    owned = defaultdict(list)
    for number, entry in enumerate(entries(document, "annotations"), 1):
        if (owner := id_of(entry, "image_id")) in known:
            owned[owner].append(entry)
        else:
            yield Refusal(number, "its image_id is the id of no image", unit="annotation")
    for number, entry in enumerate(images, 1):
        try:
            image = Image.model_validate(entry)
            found = [Annotation.model_validate(annotation) for annotation in owned[image.id]]
        except ValidationError as error:
            yield Refusal(number, explain(error), unit="image")
            continue
        if image.id in known:
            known.remove(image.id)
            yield number, image, found
        else:
            yield Refusal(number, "an earlier image has the same id", unit="image")


def split_named(name: str) -> str | None:
    """The split of `instances_val2017.json` or `valid/annotations.json`, as these files hold one each."""
    for part in reversed(name.split("/")[-2:]):
        if words := re.findall(r"(?<![a-z])(train|val(?:id|idation)?|test[ab]?)(?![a-z])", part, re.IGNORECASE):
            return words[-1]
    return None


def image_entry(number: int, photo: PhotoRows) -> dict[str, Any]:
    return {"id": number, "file_name": photo.name, "width": photo.size[0], "height": photo.size[1]}


def annotation_entry(number: int, image: int, category: int, box: Box) -> dict[str, Any]:
    """Numbers start at 1, since COCOeval reads the id 0 as "unmatched"."""
    width, height = round(box[2] - box[0], 6), round(box[3] - box[1], 6)
    return {
        "id": number,
        "image_id": image,
        "category_id": category,
        "bbox": [box[0], box[1], width, height],
        "area": round(width * height, 6),
        "iscrowd": 0,
    }
