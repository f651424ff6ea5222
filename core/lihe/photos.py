"""Photos: from a file's bytes to upright RGB pixels, the same way for the page, the models and export."""

import hashlib
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from lihe.errors import PhotoError

MAX_PIXELS = 250_000_000
MAX_BYTES = 500_000_000
WORKING_SIDE = 1024
# Named, because Pillow would hand some other formats, such as EPS, to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".bmp", ".gif")
JPEG_SEGMENT = re.compile(rb"\xff[\xc0-\xc2\xc4\xda\xdb\xdd\xe0-\xef\xfe]")  # frame, tables, scan and metadata
JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7]")  # not a stuffed byte or a restart, which lie inside a scan

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


@dataclass(frozen=True)
class Photo:
    """A photo file's content. Nothing is decoded until it is asked for."""

    name: str
    data: bytes = field(repr=False)

    @classmethod
    def open(cls, path: str | PathLike[str], name: str | None = None) -> Photo:
        file = Path(path)
        try:
            if file.stat().st_size > MAX_BYTES:
                raise PhotoError(f"{name or file}: the file is over the limit of {MAX_BYTES // 10**6} MB.")
            return cls(name or file.name, file.read_bytes())
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise PhotoError(f"{name or file}: the photo cannot be read ({cause}).") from error

    @cached_property
    def digest(self) -> str:
        """The photo's identity: the SHA-256 of its bytes."""
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height as displayed."""
        with self._image() as image:
            return _upright_size(image)

    @cached_property
    def picture(self) -> Image.Image:
        """What the networks' own pictures are made from."""
        return self.pixels(WORKING_SIDE)

    def pixels(self, longest: int | None = None) -> Image.Image:
        """The upright RGB picture, shrunk if a side is over `longest`."""
        with self._image() as image:
            if longest and (shrink := max(image.size) / longest) > 1:
                # JPEG can skip most of its decoding when a smaller picture will do.
                image.draft(None, (math.ceil(image.width / shrink), math.ceil(image.height / shrink)))
            ImageOps.exif_transpose(image, in_place=True)
            picture = _as_rgb(image)
            if longest:
                picture.thumbnail((longest, longest))
            return picture

    def check(self) -> tuple[int, int]:
        """Raise PhotoError unless the whole file decodes. Gives its size."""
        with Photo(self.name, _without_scans(self.data))._image() as image:
            size = _upright_size(image)
            image.draft(None, (1, 1))
            image.load()
            return size

    @contextmanager
    def _image(self) -> Iterator[Image.Image]:
        if not self.data:
            raise PhotoError(f"{self.name}: the file is empty.")
        try:
            image = Image.open(io.BytesIO(self.data), formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
        except Image.DecompressionBombError as error:
            raise PhotoError(
                f"{self.name}: the photo is over the limit of {MAX_PIXELS // 10**6} megapixels."
            ) from error
        except UnidentifiedImageError as error:
            raise PhotoError(f"{self.name}: this is not a photo in a known format ({', '.join(FORMATS)}).") from error
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
            raise PhotoError(f"{self.name}: the photo is damaged or cut short ({error}).") from error


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Pillow's TIFF reader already reports the turned size.
    turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if turned else image.size


def _without_scans(data: bytes) -> bytes:
    """A JPEG that runs unbroken to its end marker, less its scans' bits. Any other file is given back whole.

    libjpeg accepts any bits in a scan, so the short file decodes only if the whole one does, and much sooner.
    """
    at, segments = 2, [data[:2]]
    while segments[0] == b"\xff\xd8" and JPEG_SEGMENT.match(data, at) and len(segments) < 1000:
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        segments.append(data[at:end])
        after_scan = data.startswith(b"\xff\xda", at) and JPEG_MARKER.search(data, end)
        at = after_scan.start() if after_scan else end
        if after_scan and after_scan[0] == b"\xff\xd9":
            return b"".join(segments) + after_scan[0]
    return data


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow clips deep greys at 255, which would turn the picture white.
        deep = image.convert("F")
        brightest = max(deep.getextrema())
        assert not isinstance(brightest, tuple)
        return deep.point(lambda value: value * (255 / (brightest or 1))).convert("RGB")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")
