"""A YOLO folder: a text file of boxes for each photo, and `data.yaml`."""

from collections.abc import Iterable
from pathlib import PurePosixPath

import yaml

from lihe.formats.output import Output, PhotoRows
from lihe.formats.records import provenance


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    numbers = {name: number for number, name in enumerate(out.classes)}
    parts: dict[str, str] = {}
    for photo in photos:
        if photo.part not in parts:
            parts[photo.part] = f"images/{photo.part}"
            (out.folder / "labels" / photo.part).mkdir(parents=True)
        image = out.place(photo, parts[photo.part])
        width, height = photo.size
        lines = [
            f"{numbers[row.expression]} {(x1 + x2) / 2 / width:.6f} {(y1 + y2) / 2 / height:.6f} "
            f"{(x2 - x1) / width:.6f} {(y2 - y1) / height:.6f}\n"
            for row in photo.rows
            for x1, y1, x2, y2 in row.boxes or []
        ]
        labels = out.folder / "labels" / photo.part / f"{PurePosixPath(photo.name).stem}.txt"
        labels.write_bytes("".join(lines).encode())
        classes = {row.expression: provenance(row) for row in photo.rows}
        out.line("provenance.jsonl", {"file": image, "original": photo.rows[0].image, "classes": classes})

    for needed in ("train", "val"):
        if parts and needed not in parts:
            parts[needed] = next(parts[part] for part in ("train", "val", "test") if part in parts)
            out.notes.append(
                f"No photo is in the {needed} split, which Ultralytics requires, so data.yaml gives {parts[needed]} "
                "for it. Training on this export gives scores that are too high."
            )
    # With no `path`, the folders are found beside this file wherever it is moved.
    settings = dict(sorted(parts.items())) | {"names": dict(enumerate(out.classes))}
    yaml.safe_dump(settings, out.text("data.yaml"), allow_unicode=True, sort_keys=False)
