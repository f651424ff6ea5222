"""Looking at a large photo in overlapping tiles as well as whole, for things too small to see at once."""

from collections.abc import Callable
from itertools import product

import torch
from PIL import Image
from torch import Tensor

TILED_SIDE = 2400  # the photo is shrunk to this first
TILE = 750  # about; a photo that gives fewer than two across is not tiled
MARGIN = 0.15  # of a tile's side, shared with each neighbour
EDGE = 0.01  # a box this near to where the tile was cut is likely half a thing
Look = Callable[[Image.Image], dict[str, Tensor]]


def tile_counts(size: tuple[int, int]) -> list[int]:
    shrink = min(1, TILED_SIDE / max(size))
    return [max(1, round(side * shrink / TILE)) for side in size]


def tiled(look: Look, picture: Image.Image) -> dict[str, Tensor]:
    """`look` gives `boxes` in shares of its picture's sides, and other fields with a row for each."""
    found = [look(picture)]
    across, down = tile_counts(picture.size)
    for column, row in product(range(across), range(down)):
        cell = torch.tensor([column - MARGIN, row - MARGIN, column + 1 + MARGIN, row + 1 + MARGIN])
        window = (cell / torch.tensor([across, down] * 2)).clamp(0, 1)
        left, top, right, bottom = (window * torch.tensor(picture.size * 2)).tolist()
        seen = {name: values.cpu() for name, values in look(picture.crop((left, top, right, bottom))).items()}
        ends = torch.tensor([0, 0, 1, 1])
        whole = ~(((seen["boxes"] - ends).abs() < EDGE) & (window != ends)).any(-1)
        seen["boxes"] = window[:2].repeat(2) + seen["boxes"] * (window[2:] - window[:2]).repeat(2)
        found.append({name: values[whole] for name, values in seen.items()})
    return {name: torch.cat([each[name].cpu() for each in found]) for name in found[0]}
