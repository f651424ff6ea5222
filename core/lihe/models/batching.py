"""Putting several photos through a network at once: as many as the device's memory allows."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence

import torch

from lihe.errors import ModelError
from lihe.models.cache import Tensors
from lihe.models.device import Device

log = logging.getLogger(__name__)

# Only CUDA's own allocator raises OutOfMemoryError. Its libraries and MPS say so in a plain RuntimeError.
_NO_MEMORY = ("out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED")


class Batcher:
    def __init__(self, device: Device, size: int) -> None:
        self.device = device
        self.size = size  # halved for good each time that the memory runs out

    def map[Item, Result](
        self, compute: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """`compute` gives one result for each item of a batch."""
        results: list[Result] = []
        while batch := items[len(results) : len(results) + self.size]:
            try:
                results += compute(batch)
                continue
            except RuntimeError as error:
                if not (isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in _NO_MEMORY)):
                    raise
            # Not in the handler, whose traceback holds the failed batch's tensors.
            self._halve(len(batch))
        return results

    def _halve(self, failed: int) -> None:
        self.device.release_memory()
        if failed == 1:
            raise ModelError(
                f"The device ({self.device}) has too little free memory for even one photo. "
                "Stop what else uses it, or set LIHE_DEVICE=cpu."
            )
        self.size = failed // 2
        log.warning("The device ran out of memory on %d photos at once. Going on with %d.", failed, self.size)


def by_shape[Item, Result](
    compute: Callable[[list[Item]], list[Result]], items: Sequence[Item], tensors: Sequence[Tensors]
) -> list[Result]:
    """One call for each group of items whose `tensors` can be stacked. The results are in the items' order."""
    groups = defaultdict(list)
    for index, own in enumerate(tensors):
        groups[frozenset((name, tensor.shape) for name, tensor in own.items())].append(index)
    results: dict[int, Result] = {}
    for group in groups.values():
        results.update(zip(group, compute([items[index] for index in group]), strict=True))
    return [results[index] for index in range(len(items))]


def by_photo(**batch: torch.Tensor) -> list[Tensors]:
    """A batch's fields [B, ...] as each photo's own. The device is waited for here, and not for each photo."""
    fields = [tensor.cpu() for tensor in batch.values()]
    return [dict(zip(batch, own, strict=True)) for own in zip(*fields, strict=True)]
