"""Box arithmetic. A box is `x1, y1, x2, y2` in pixels of the upright photo."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Box = tuple[float, float, float, float]


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def clip(box: Box, size: tuple[int, int]) -> Box | None:
    """The part of a box inside a photo of this width and height, or None if there is none."""
    x1, x2 = sorted(min(max(float(x), 0.0), float(size[0])) for x in (box[0], box[2]))
    y1, y2 = sorted(min(max(float(y), 0.0), float(size[1])) for y in (box[1], box[3]))
    return (x1, y1, x2, y2) if x1 < x2 and y1 < y2 else None


def overlaps(first: Sequence[Box], second: Sequence[Box], *, generalised: bool = False) -> NDArray[np.float64]:
    """IoU, or generalised IoU, of every pair: [len(first), len(second)]."""
    a = np.asarray(first, dtype=np.float64).reshape(-1, 1, 4)
    b = np.asarray(second, dtype=np.float64).reshape(1, -1, 4)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared
    iou = shared / union.clip(1e-12)
    if not generalised:
        return iou
    hull = (np.maximum(a[..., 2:], b[..., 2:]) - np.minimum(a[..., :2], b[..., :2])).prod(-1)
    return iou - (hull - union) / hull.clip(1e-12)
