"""Label Studio's tasks. Its boxes are percentages of the photo as a browser shows it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

from pydantic import BaseModel, FiniteFloat, ValidationError

from lihe.boxes import Box
from lihe.errors import explain
from lihe.formats import tables
from lihe.formats.instances import Side
from lihe.formats.output import Output, PhotoRows
from lihe.formats.records import MODEL_SOURCES, BarePhoto, Entry, Refusal, checked, passengers
from lihe.rows import Row

LABEL = "target"
CONFIG = f"""\
<View>
  <Header value="$expression"/>
  <Image name="image" value="$image" zoom="true"/>
  <RectangleLabels name="boxes" toName="image">
    <Label value="{LABEL}"/>
  </RectangleLabels>
  <TextArea name="phrase" toName="image" perRegion="true" editable="true" maxSubmissions="1" placeholder="Phrase"/>
</View>
"""
# What an answer says of itself no longer holds once someone has annotated the task anew.
ANSWER_MARKS = ("scores", "confidence", "unplaced", "label_source", "label_by", "label_time")


class Rectangle(BaseModel):
    x: FiniteFloat
    y: FiniteFloat
    width: FiniteFloat
    height: FiniteFloat
    rotation: FiniteFloat = 0


class Result(BaseModel):
    id: str | int | None = None
    type: str
    value: dict[str, Any] = {}
    original_width: Side | None = None
    original_height: Side | None = None
    score: FiniteFloat | None = None

    def texts(self, key: str) -> list[str]:
        value = self.value.get(key)
        return [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str) and text]


class Answer(BaseModel):
    """An annotation or a prediction."""

    result: list[Result] | None = None
    was_cancelled: bool | None = False
    skipped: bool | None = False
    ground_truth: bool | None = False
    updated_at: str | None = None
    created_at: str | None = None
    score: FiniteFloat | None = None
    model_version: str | None = None


class Task(BaseModel):
    data: dict[str, Any]
    annotations: list[Answer] = []
    predictions: list[Answer | int] = []  # some exports give only their ids


def is_task(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("data"), dict) and "image" not in entry


def read(tasks: list[Any]) -> Iterator[Entry]:
    for number, entry in enumerate(tasks, 1):
        try:
            yield from _entries(number, Task.model_validate(entry))
        except ValidationError as error:
            yield Refusal(number, explain(error), unit="task")
        except ValueError as error:
            yield Refusal(number, str(error), unit="task")


def _entries(number: int, task: Task) -> list[Entry]:
    fields = dict(task.data)
    for key, others in tables.OTHER_NAMES.items():
        if name := next((name for name in (key, *others) if name in fields), None):
            fields[key] = fields.pop(name)
    if not isinstance(fields.get("image"), str):
        raise ValueError('the task\'s data has no "image"')
    fields["image"] = _path(fields["image"])
    carried = fields.pop("lihe", None)
    fields = (carried if isinstance(carried, dict) else {}) | fields

    answer, marks = _chosen(task)
    if answer is None:
        asked = "expression" in fields
        return [checked(number, fields, "task") if asked else BarePhoto(number, fields["image"], unit="task")]
    if fields.get("label_source") in MODEL_SOURCES and not marks:
        fields = {key: value for key, value in fields.items() if key not in ANSWER_MARKS}

    results = answer.result or []
    regions = [result for result in results if result.type in ("rectanglelabels", "rectangle")]
    if results and not regions:
        raise ValueError(f"the answer has a {results[0].type} result and no rectangle, so it may not mean no target")
    words: dict[tuple[str, Any], list[str]] = defaultdict(list)
    for result in results:
        words["phrase", result.id] += result.texts("text")
        words["label", result.id] += result.texts("rectanglelabels") + result.texts("labels")

    # With no expression this is a detection project, whose labels are the expressions.
    groups: dict[str | None, list[Result]] = defaultdict(list, {None: []} if "expression" in fields else {})
    for region in regions:
        labels = (region.texts("rectanglelabels") or words["label", region.id]) or [""]
        groups[None if "expression" in fields else labels[0]].append(region)
    entries: list[Entry] = []
    for label, members in groups.items():
        asked_for: Any = fields.get("expression", label)
        size = next(
            ((r.original_width, r.original_height) for r in members if r.original_width and r.original_height), None
        )
        frame = size or (100.0, 100.0)
        said = {"expression": asked_for, "boxes": [_box(member, size) for member in members]}
        if any(member.id is not None and words["phrase", member.id] for member in members):
            said["phrases"] = [(words["phrase", member.id] or [asked_for])[0] for member in members]
        if marks and members and all(member.score is not None for member in members):
            said["scores"] = [member.score for member in members]
        entries.append(checked(number, fields | marks | said, "task", frame, relative=size is None))
    return entries or [BarePhoto(number, fields["image"], unit="task")]


def _chosen(task: Task) -> tuple[Answer | None, dict[str, Any]]:
    """The ground truth, else the latest annotation, else the latest prediction, which is marked as a model's."""
    if submitted := [answer for answer in task.annotations if not (answer.was_cancelled or answer.skipped)]:
        return max(reversed(submitted), key=lambda a: (bool(a.ground_truth), a.updated_at or a.created_at or "")), {}
    if predictions := [answer for answer in task.predictions if isinstance(answer, Answer)]:
        last = predictions[-1]
        return last, {"label_source": "model", "label_by": last.model_version, "confidence": last.score}
    return None, {}


def _path(url: str) -> str:
    """The file that an image's URL stands for. Nothing is ever fetched."""
    parts = urlsplit(url)
    if local := parse_qs(parts.query).get("d"):
        return local[0]
    return unquote(parts.path).lstrip("/") if parts.netloc or url.startswith("/data/") else url


def _box(region: Result, size: tuple[float, float] | None) -> Box:
    """The upright box around a rectangle, which turns clockwise about its first corner."""
    shape = Rectangle.model_validate(region.value)
    if shape.rotation and size is None:
        raise ValueError("a rotated rectangle needs original_width and original_height")
    across, down = (side / 100 for side in size or (100, 100))
    x, y, width, height = shape.x * across, shape.y * down, shape.width * across, shape.height * down
    cos, sin = math.cos(math.radians(shape.rotation)), math.sin(math.radians(shape.rotation))
    corners = [(x + dx * cos - dy * sin, y + dx * sin + dy * cos) for dx in (0, width) for dy in (0, height)]
    xs, ys = zip(*corners, strict=True)
    return (round(min(xs), 6), round(min(ys), 6), round(max(xs), 6), round(max(ys), 6))


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    out.text(config := out.beside("labelling-config.xml")).write(CONFIG)
    tasks = out.array(out.main("tasks", ".json"))
    for photo in photos:
        url = f"/data/local-files/?d={quote(out.place(photo))}"
        for row in photo.rows:
            data = {"image": url, "expression": row.expression, "lihe": passengers(row, "phrases", "scores")}
            task: dict[str, Any] = {"id": tasks.count + 1, "data": data, "annotations": [], "predictions": []}
            if row.boxes is not None:
                answer: dict[str, Any] = {"result": list(_results(row, photo.size))}
                if row.extras.get("label_source") in MODEL_SOURCES:
                    answer |= {"model_version": row.extras.get("label_by") or "lihe", "score": row.confidence}
                task["predictions" if "model_version" in answer else "annotations"].append(answer)
            tasks.add(task)
    out.notes.append(
        f"Paste {config} into the project. To show the photos, start Label Studio with "
        "LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT set to this folder, "
        "and add its images folder as a local storage."
    )


def _results(row: Row, size: tuple[int, int]) -> Iterator[dict[str, Any]]:
    width, height = size
    for index, (x1, y1, x2, y2) in enumerate(row.boxes or []):
        region = {"id": f"box{index + 1}", "to_name": "image", "original_width": width, "original_height": height}
        x, y = 100 * x1 / width, 100 * y1 / height
        shape = {"x": x, "y": y, "width": 100 * x2 / width - x, "height": 100 * y2 / height - y, "rotation": 0}
        score = {"score": row.scores[index]} if row.scores else {}
        yield (
            region
            | score
            | {"type": "rectanglelabels", "from_name": "boxes", "value": shape | {"rectanglelabels": [LABEL]}}
        )
        if row.phrases:
            yield region | {"type": "textarea", "from_name": "phrase", "value": shape | {"text": [row.phrases[index]]}}
