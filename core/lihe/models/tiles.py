"""Looking at a large photo in overlapping tiles as well as whole, for things too small to see at once."""

from collections.abc import Callable, Sequence
from itertools import product

import torch
from PIL import Image

from lihe.models.cache import Tensors

TILED_SIDE = 2400  # the photo is shrunk to this first
TILE = 750  # about; a photo that gives fewer than two across is not tiled
MARGIN = 0.15  # of a tile's side, shared with each neighbour
EDGE = 0.01  # a box this near to where the tile was cut is likely half a thing
Look = Callable[[Sequence[Image.Image]], list[Tensors]]


def tile_counts(size: tuple[int, int]) -> list[int]:
    shrink = min(1, TILED_SIDE / max(size))
    return [max(1, round(side * shrink / TILE)) for side in size]


def tiled(look: Look, picture: Image.Image) -> Tensors:
    """For each picture, `look` gives `boxes` in shares of its sides, and other fields with a row for each."""
    across, down = tile_counts(picture.size)
    windows, tiles = [], []
    for column, row in product(range(across), range(down)):
        cell = torch.tensor([column - MARGIN, row - MARGIN, column + 1 + MARGIN, row + 1 + MARGIN])
        windows.append((cell / torch.tensor([across, down] * 2)).clamp(0, 1))
        left, top, right, bottom = (windows[-1] * torch.tensor(picture.size * 2)).tolist()
        tiles.append(picture.crop((left, top, right, bottom)))
    first, *others = look([picture, *tiles])
    found = [first]
    for window, seen in zip(windows, others, strict=True):
        ends = torch.tensor([0, 0, 1, 1])
        whole = ~(((seen["boxes"] - ends).abs() < EDGE) & (window != ends)).any(-1)
        seen["boxes"] = window[:2].repeat(2) + seen["boxes"] * (window[2:] - window[:2]).repeat(2)
        found.append({name: values[whole] for name, values in seen.items()})
    return {name: torch.cat([each[name] for each in found]) for name in first}
