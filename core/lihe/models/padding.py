"""Pictures of different sizes in one batch of a ResNet, each with the features that it would get alone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from lihe.models.device import Device


@contextmanager
def padded(
    network: nn.Module, pixels: Tensor, sizes: Sequence[Sequence[int]], side: int, device: Device
) -> Iterator[tuple[Tensor, Tensor | None]]:
    """Pixels [B, 3, side, side] and their mask [B, side, side], or as they are if all the `sizes` are the same.

    A mask alone is not enough: biases make the padding non-zero, and it leaks into the picture's edge. So it is zeroed
    again before each layer that looks at neighbours. `side` must be a multiple of the network's stride.
    """
    if len(set(map(tuple, sizes))) == 1:
        yield pixels, None
        return
    rows, columns = (torch.arange(side, device=device.place) < device.send(torch.tensor(sizes))[..., None]).unbind(1)
    mask = rows[:, :, None] & columns[:, None, :]

    def blank(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        stride = side // inputs[0].shape[-1]
        return inputs[0] * mask[:, None, ::stride, ::stride]

    with ExitStack() as hooks:
        for layer in network.modules():
            # Pooling follows a ReLU, so there too a zero is as good as nothing.
            if isinstance(layer, nn.Conv2d | nn.MaxPool2d) and layer.kernel_size != (1, 1):
                hooks.enter_context(layer.register_forward_pre_hook(blank))
        # Always the one shape, since cuDNN plans anew for each.
        yield pad(pixels, (0, side - pixels.shape[-1], 0, side - pixels.shape[-2])), mask
