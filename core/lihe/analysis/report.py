"""The report: one HTML file that holds the viewer, its data and as many photos and traces as fit."""

import base64
import gzip
import hashlib
import io
from collections import defaultdict
from collections.abc import Callable
from importlib.resources import files
from itertools import zip_longest

from jinja2 import Environment
from pydantic_core import to_json

from lihe.analysis.cases import Case
from lihe.analysis.overview import Analysis
from lihe.analysis.summary import summary_text
from lihe.errors import PhotoError
from lihe.photos import Photo
from lihe.progress import Progress, quiet

PHOTO_BYTES = 16_000_000
TRACE_BYTES = 8_000_000
MAX_PHOTOS = 1000
CARDS_IN_A_CHUNK = 500  # the browser unpacks only the chunks that it shows
SCRIPTS = ("dom.js", "index.js", "picture.js", "figures.js", "pages.js", "gallery.js", "trace.js", "case.js", "app.js")


def viewer_file(name: str) -> str:
    return files("lihe.analysis").joinpath("viewer", name).read_text(encoding="utf-8")


def viewer_script() -> str:
    """The code that draws an analysis, in the report and in the Analysis tab."""
    return "\n".join(map(viewer_file, SCRIPTS))


def pack(value: object) -> str:
    """JSON, gzipped, in Base64: small, and with no character that HTML could read as markup."""
    return base64.b64encode(gzip.compress(to_json(value, inf_nan_mode="null"), 4, mtime=0)).decode()


def render_report(
    analysis: Analysis, open_photo: Callable[[Case], Photo], progress: Progress = quiet, editor: str | None = None
) -> str:
    """`editor` is the address of the page that serves the cases' workspace, for links to its items."""
    cases, order = analysis.cases, _most_telling_first(analysis)
    photos = _photos([cases[index] for index in order], open_photo, progress)
    numbers = {photo: number for number, photo in enumerate(photos)}
    traces = _traces(analysis, sorted(order, key=lambda index: cases[index].photo not in photos))
    chunks = []
    for start in range(0, len(cases), CARDS_IN_A_CHUNK):
        end = min(start + CARDS_IN_A_CHUNK, len(cases))
        chunks.append(pack([analysis.card(index) for index in range(start, end)]))
        progress("Writing cases", end, len(cases))
    overview = analysis.overview()
    photo_count = len({case.photo for case in cases if case.size})
    omitted = (
        f"To stay small, this file holds {len(photos):,} of the {photo_count:,} photos and "
        f"{len(traces):,} of the {overview.traced:,} traces. The figures count every row."
    )
    data = {
        "overview": pack(overview),
        "omitted": omitted if len(photos) < photo_count or len(traces) < overview.traced else None,
        "editor": editor and f"{editor.rstrip('/')}/#item=",
        "chunks": chunks,
        "chunkSize": CARDS_IN_A_CHUNK,
        "photos": list(photos.values()),
        "photoOf": pack([numbers.get(case.photo) for case in cases]),
        "traces": traces,
    }
    script = viewer_script() + viewer_file("report.js")
    template = Environment(autoescape=True).from_string(viewer_file("report.html"))
    return template.render(
        title=f"Error analysis: {overview.system}, scored on {overview.truth}",
        style=viewer_file("viewer.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        summary="\n".join([*overview.warnings, summary_text(overview)]),
        data=data,
    )


def _most_telling_first(analysis: Analysis) -> list[int]:
    """Cases taken from each cause and change in turn, so that every gallery starts with photos and traces."""
    groups = defaultdict(list)
    for index, case in enumerate(analysis.cases):
        groups[analysis.cause(index), analysis.change(index), case.trained].append(index)
    return [index for turn in zip_longest(*groups.values()) for index in turn if index is not None]


def _photos(cases: list[Case], open_photo: Callable[[Case], Photo], progress: Progress) -> dict[str, str]:
    wanted = list({case.photo: case for case in cases if case.size}.values())[:MAX_PHOTOS]
    side = 900 if len(wanted) <= 150 else 560 if len(wanted) <= 400 else 360
    photos, room = {}, PHOTO_BYTES
    for done, case in enumerate(wanted, 1):
        if room > 0:
            try:
                open_photo(case).pixels(side).save(encoded := io.BytesIO(), "JPEG", quality=70, comment=b"")
            except PhotoError:
                continue  # its boxes are drawn on a blank frame
            photos[case.photo] = base64.b64encode(encoded.getvalue()).decode()
            room -= len(photos[case.photo])
        progress("Shrinking photos", done, len(wanted))
    return photos


def _traces(analysis: Analysis, order: list[int]) -> dict[int, str]:
    traces, room = {}, TRACE_BYTES
    for index in order:
        if room > 0 and (answer := analysis.cases[index].answer()):
            traces[index] = pack(answer)
            room -= len(traces[index])
    return traces
