"""Examples on disk, a few thousand to a file, so that training needs the same memory for any number of them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import embedding, pad

from lihe.files import write_whole
from lihe.grounding.anchors import Anchors
from lihe.grounding.grounder import Batch, Truth
from lihe.grounding.phrases import Phrases

SHARD = 8192
# Stored as places in the shard's table of vectors, since the same ones recur in many examples.
_VECTORS = {"words", "texts", "nouns", "classes", "appearance", "parent_words"}
# The fields whose length varies, each with the field that it is as long as.
_RAGGED = (
    dict.fromkeys(["words", "word_ids", "describing"], "word_ids")
    | dict.fromkeys(["parent_words", "parent_ids"], "parent_ids")
    | dict.fromkeys([*Anchors._fields, "fits", "rivals"], "boxes")
)
_RECORDS = (Phrases, Anchors, Truth)


class ShardWriter:
    """Writes one stream. Weak and boxed examples need different losses, and layouts skip half the grounder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._written = 0
        self._begin()

    def add(self, example: Batch) -> None:
        for record in example:
            for name, values in record._asdict().items():
                stored = self._places(name, values) if name in _VECTORS else values.numpy()
                self._fields[name].append(stored if name in _RAGGED else stored[None])
        if len(self._fields["photo"]) == SHARD:
            self.flush()

    def flush(self) -> None:
        if not (count := len(self._fields["photo"])):
            return
        arrays = {name: np.concatenate(values) for name, values in self._fields.items()}
        arrays |= {f"{name} lengths": np.array(list(map(len, self._fields[name]))) for name in set(_RAGGED.values())}
        for name, table in self._tables.items():
            arrays[f"{name} table"] = np.frombuffer(bytearray().join(table), np.float16).reshape(len(table), -1)
        content = save({name: torch.from_numpy(values) for name, values in arrays.items()})
        write_whole(self.folder / f"{self._written:06}-{count}.safetensors", content)
        self._written += 1
        self._begin()

    def _begin(self) -> None:
        self._fields: dict[str, list[np.ndarray]] = defaultdict(list)
        self._tables: dict[str, dict[bytes, int]] = defaultdict(dict)

    def _places(self, name: str, vectors: Tensor) -> np.ndarray:
        table = self._tables[name]
        return np.array([table.setdefault(row.tobytes(), len(table)) for row in vectors.half().numpy()], np.int32)


class Stream:
    def __init__(self, folder: Path) -> None:
        self.files = sorted(folder.glob("*.safetensors"))
        self._sizes = [int(file.stem.split("-")[1]) for file in self.files]

    def __len__(self) -> int:
        return sum(self._sizes)

    def steps(self, batch: int) -> int:
        return sum(-(-size // batch) for size in self._sizes)

    def batches(self, batch: int) -> Iterator[Batch]:
        """One pass, in an order that follows torch's random state."""
        for index in torch.randperm(len(self.files)):
            shard = _Shard(self.files[index])
            groups = shard.order(batch).tensor_split(-(-self._sizes[index] // batch))
            for place in torch.randperm(len(groups)):
                yield shard.batch(groups[place])


class _Shard:
    def __init__(self, file: Path) -> None:
        self.fields = load_file(file)
        # A last row of zeros, for padding to point at.
        self.tables = {name: pad(self.fields.pop(f"{name} table").float(), (0, 0, 0, 1)) for name in _VECTORS}
        self.lengths = {name: self.fields[f"{name} lengths"] for name in set(_RAGGED.values())}
        self.starts = {name: lengths.cumsum(0) - lengths for name, lengths in self.lengths.items()}

    def order(self, batch: int) -> Tensor:
        count = len(self.fields["photo"])
        if self.fields["fits"].any():
            # Examples with about as many anchors need less padding.
            return (self.lengths["boxes"].log() + torch.randn(count) / 4).argsort()
        # Against photos of other things, the noun alone wins, and "left" is never learned. So a batch is made
        # of a few runs of examples that share their noun.
        nouns = self.fields["nouns"][:, 0].long()
        runs = (torch.randperm(int(nouns.max()) + 1)[nouns] + torch.rand(count)).argsort().split(max(2, batch // 4))
        return torch.cat([runs[place] for place in torch.randperm(len(runs))])

    def batch(self, rows: Tensor) -> Batch:
        spans = {}
        for name, lengths in self.lengths.items():
            steps = torch.arange(int(lengths[rows].max()))
            inside = steps < lengths[rows, None]
            spans[name] = (self.starts[name][rows, None] + steps) * inside, ~inside

        def field(name: str) -> Tensor:
            places, padding = spans[_RAGGED[name]] if name in _RAGGED else (rows, None)
            values = self.fields[name][places]
            if padding is not None:
                blank = len(self.tables[name]) - 1 if name in _VECTORS else 0
                values = values.masked_fill(padding.view(*padding.shape, *[1] * (values.dim() - 2)), blank)
            return embedding(values, self.tables[name]) if name in _VECTORS else values

        return Batch._make(record._make(map(field, record._fields)) for record in _RECORDS)
