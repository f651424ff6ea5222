"""How much of a box has each of eleven basic colours. OWL-ViT knows things far better than their colours."""

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import roi_align
from torchvision.transforms.v2.functional import pil_to_tensor, to_pil_image

COLOUR_COUNT = 11  # in the order of `language.words.COLOURS`


def colour_map(thumbnail: Tensor) -> Tensor:
    """[3, H, W] bytes give each pixel's membership of each colour: [11, H, W]."""
    picture: Image.Image = to_pil_image(thumbnail)
    hue, saturation, value = pil_to_tensor(picture.convert("HSV")) / 255
    degrees = hue * 360

    def above(channel: Tensor, edge: float) -> Tensor:
        return torch.sigmoid((channel - edge) / 0.04)

    def around(centre: float, reach: float) -> Tensor:
        return torch.sigmoid((reach - ((degrees - centre + 180) % 360 - 180).abs()) / 3)

    dark, light = 1 - above(value, 0.22), above(value, 0.68)
    tinted, strong = above(saturation, 0.22) * (1 - dark), above(saturation, 0.55) * (1 - dark)
    plain = (1 - dark) - tinted
    orange = around(26, 13) * strong * above(value, 0.62)
    yellow = around(53, 15) * tinted * above(saturation, 0.35) * above(value, 0.5)
    return torch.stack(
        [
            dark,
            plain * light,
            plain * (1 - light),
            around(356, 16) * strong,
            orange,
            yellow,
            around(118, 52) * tinted,
            around(210, 42) * tinted,
            around(283, 33) * tinted,
            (around(325, 18) * tinted + around(355, 12) * (tinted - strong)) * above(value, 0.5),
            (around(28, 20) * tinted - orange - yellow).clamp(min=0),
        ]
    )


def box_colours(colours: Tensor, boxes: Tensor) -> Tensor:
    """Each colour's share of a box's middle and of its chest, where a shirt would be: [N, 2, 11]."""
    cells = roi_align(colours[None], [boxes * colours.shape[-1]], output_size=(6, 5), aligned=True)
    return torch.stack([cells[..., 1:5, 1:4].mean((-2, -1)), cells[..., 1:3, 1:4].mean((-2, -1))], dim=1)
