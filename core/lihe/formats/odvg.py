"""ODVG, which Open-GroundingDino trains on."""

from collections.abc import Iterable

from lihe.formats.output import Output, PhotoRows
from lihe.formats.records import passengers


def write(photos: Iterable[PhotoRows], out: Output) -> None:
    for photo in photos:
        out.place(photo)
        for row in photo.rows:
            # The trainer ignores the caption, so the phrase has to be the expression that it should learn.
            regions = [{"bbox": box, "phrase": row.expression} for box in row.boxes or []]
            entry = {
                "filename": photo.name,
                "width": photo.size[0],
                "height": photo.size[1],
                "grounding": {"caption": row.expression, "regions": regions},
                "lihe": passengers(row),
            }
            out.line(out.main("odvg", ".jsonl", photo.split), entry)
    out.notes.append("Open-GroundingDino validates only on COCO files: export as coco for that.")
