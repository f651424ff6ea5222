"""The recurrent reader of a phrase's words, which every grounder uses."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from lihe.grounding.phrases import UNKNOWN_WORD

WORD_WIDTH = 96
STATE_WIDTH = 128
DROPOUT = 0.2


class Read(NamedTuple):
    embeddings: Tensor  # [B, W, WORD_WIDTH]
    states: Tensor  # [B, W, state]
    ends: Tensor  # [B, state] the last state of each direction
    attention: Tensor  # [B, pools, W]
    pooled: Tensor  # [B, pools, state] the states under each attention


class Words(nn.Module):
    def __init__(self, width: int, vocabulary: int, *, state: int = STATE_WIDTH, pools: int = 2) -> None:
        super().__init__()
        self.pretrained = nn.Linear(width, WORD_WIDTH)
        self.learned = nn.Parameter(torch.zeros(id_count(vocabulary), WORD_WIDTH))
        self.recurrent = nn.GRU(WORD_WIDTH, state // 2, batch_first=True, bidirectional=True)
        self.attention = nn.Linear(state, pools)

    def forward(self, vectors: Tensor, ids: Tensor) -> Read:
        """`vectors` is [B, W, width] and `ids` is [B, W]."""
        present = ids > 0
        if self.training:
            # So that a word with only its pretrained vector still means something.
            ids = ids.masked_fill(torch.rand(ids.shape) < DROPOUT, UNKNOWN_WORD)
        words = self.pretrained(vectors) * vectors.shape[-1] ** 0.5 / 2 + embedding(ids, self.learned)
        packed = pack_padded_sequence(words, present.sum(1), batch_first=True, enforce_sorted=False)
        outputs, ends = self.recurrent(packed._replace(data=dropout(packed.data, DROPOUT, self.training)))
        states, _ = pad_packed_sequence(outputs, batch_first=True, total_length=ids.shape[1])
        attention = self.attention(states).masked_fill(~present[..., None], -torch.inf).softmax(1).transpose(1, 2)
        pooled = dropout(attention @ states, DROPOUT, self.training)
        return Read(words, states, ends.transpose(0, 1).flatten(1), attention, pooled)


def id_count(vocabulary: int) -> int:
    return vocabulary + UNKNOWN_WORD + 1
