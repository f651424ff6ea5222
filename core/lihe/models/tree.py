"""Many short texts after each photo, in one pass of a language model."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lihe.models.device import Device


@dataclass(frozen=True)
class Viewing:
    """The language model's state once it has read a batch of photos. All questions about them share it."""

    cache: Any
    length: int  # of the key-value cache
    positions: list[int]  # of each photo's next token; less than `length` where a picture's tokens share positions
    depth: int | None  # how many layers read them, if not all


class Trees:
    """For each photo, token sequences that all follow it. A shared beginning is computed once."""

    def __init__(self, network: Any, viewing: Viewing, device: Device) -> None:
        self.network, self.viewing, self.device = network, viewing, device
        # A layer grows by replacing its tensors, so this leaves the viewing as it was, even if a pass fails midway.
        self.cache = copy(viewing.cache)
        self.cache.layers = list(map(copy, viewing.cache.layers))
        self.length = viewing.length
        self.slots: list[dict[tuple[int, ...], int]] = [{} for _ in viewing.positions]  # each beginning's, in the cache

    def grow(self, sequences: Sequence[Sequence[list[int]]]) -> Tensor:
        """The hidden state at the end of each sequence, photo after photo: [sequences, hidden]. Each must be new."""
        old, added, ends = self.length, [], []
        for photo, (slots, own) in enumerate(zip(self.slots, sequences, strict=True)):
            beginnings = dict.fromkeys(tuple(ids[: end + 1]) for ids in own for end in range(len(ids)))
            added.append([node for node in beginnings if node not in slots])
            slots.update((node, old + index) for index, node in enumerate(added[-1]))
            ends += [(photo, slots[tuple(ids)] - old) for ids in own]
        width = max(map(len, added))
        self.length += width
        # A token sees its photo and its own beginnings. Padding sees only the photo, and nothing sees it.
        tokens, positions = np.zeros((2, len(added), width), dtype=np.int64)
        unseen = np.ones((len(added), 1, width, self.length), dtype=bool)
        unseen[..., : self.viewing.length] = False
        for photo, (slots, nodes) in enumerate(zip(self.slots, added, strict=True)):
            for row, node in enumerate(nodes):
                tokens[photo, row], positions[photo, row] = node[-1], self.viewing.positions[photo] + len(node) - 1
                unseen[photo, 0, row, [slots[node[: end + 1]] for end in range(len(node))]] = False
        ids, places, mask, last = (
            self.device.send(torch.as_tensor(each)) for each in (tokens, positions, unseen, ends)
        )
        states = self.network(
            input_ids=ids,
            position_ids=places,
            attention_mask=mask.to(self.device.dtype) * torch.finfo(self.device.dtype).min,
            cache=self.cache,
            use_cache=True,
        ).last_hidden_state
        return states[last[:, 0], last[:, 1]]
