"""Photos that are stored on their side, for files and readers that ignore EXIF."""

import io
from pathlib import PurePosixPath

from PIL import ExifTags, Image

from lihe.boxes import Box
from lihe.photos import FORMATS, Photo

# What every trainer decodes, by Pillow's name. A phone's JPEG with a second picture inside is "MPO".
PLAIN = {
    "JPEG": (".jpg", ".jpeg"),
    "MPO": (".jpg", ".jpeg"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "BMP": (".bmp",),
    "TIFF": (".tif", ".tiff"),
}
JPEG_QUALITY = 95


def orientation(photo: Photo) -> int:
    """EXIF's number: 1 is upright, and from 5 the width and height change places."""
    return _orientation(Image.open(io.BytesIO(photo.data), formats=FORMATS))


def _orientation(image: Image.Image) -> int:
    value = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(value) if value in range(1, 9) else 1


def upright_box(box: Box, stored_size: tuple[int, int], turn: int) -> Box:
    """A box on the pixels as they are stored, in the photo as it is displayed."""
    (x1, y1, x2, y2), (width, height) = box, stored_size
    if turn > 4:
        x1, y1, x2, y2, width, height = y1, x1, y2, x2, height, width
    if turn in (2, 3, 6, 7):
        x1, x2 = width - x2, width - x1
    if turn in (3, 4, 7, 8):
        y1, y2 = height - y2, height - y1
    return (x1, y1, x2, y2)


def upright_file(photo: Photo) -> Photo:
    """The photo as any reader sees it rightly, under a name that fits. If it can be, it is the original."""
    image = Image.open(io.BytesIO(photo.data), formats=FORMATS)
    kind, data = image.format or "", photo.data
    still = kind == "MPO" or not getattr(image, "is_animated", False)
    if not (kind in PLAIN and still and image.mode in ("RGB", "L") and _orientation(image) == 1):
        kind = "JPEG" if kind in ("JPEG", "MPO", "HEIF", "AVIF", "WEBP") else "PNG"
        picture, file = photo.pixels(), io.BytesIO()
        picture.info.clear()
        profile = image.info.get("icc_profile") if image.mode == "RGB" else None
        picture.save(file, kind, quality=JPEG_QUALITY, icc_profile=profile)
        data = file.getvalue()
    suffix = PurePosixPath(photo.name).suffix
    return Photo(
        photo.name if suffix.lower() in PLAIN[kind] else photo.name.removesuffix(suffix) + PLAIN[kind][0], data
    )
