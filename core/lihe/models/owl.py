"""OWL-ViT: anchors for any kind of thing, and the text features that every module shares."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from cachetools import LRUCache, cachedmethod
from PIL import Image
from torch import Tensor
from torch.nn.functional import elu, normalize

from lihe.models.batching import by_photo
from lihe.models.cache import Tensors
from lihe.models.device import Device
from lihe.models.hub import Pretrained, loading
from lihe.models.pixels import as_bytes, corners, network_input

CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
CLIP_STD = (0.26862954, 0.26130258, 0.27577711)
TEXT_BATCH = 128


@dataclass(frozen=True)
class Regions:
    """OWL-ViT's anchors in one photo."""

    boxes: Tensor  # [R, 4], in shares of the photo's sides
    embeddings: Tensor  # [R, D], unit length
    shifts: Tensor  # [R]
    scales: Tensor  # [R]

    def logits(self, texts: Tensor) -> Tensor:
        """OWL-ViT's own scoring of text embeddings [T, D]: [T, R]."""
        return (texts @ self.embeddings.T + self.shifts) * self.scales


class Owl:
    def __init__(self, name: str, device: Device) -> None:
        self.source = Pretrained(name)
        self.device = device
        self._texts: LRUCache[str, Tensor] = LRUCache(20_000)
        self._words: LRUCache[Any, Tensor] = LRUCache(20_000)

    @cached_property
    def model(self) -> Any:
        from transformers import OwlViTForObjectDetection

        model = self.source.network(OwlViTForObjectDetection, self.device)
        # Half precision would round a box's edges by several pixels.
        model.box_head.float()
        model.class_head.float()
        return model

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with loading(self.source.name):
            return AutoTokenizer.from_pretrained(self.source.folder)

    @property
    def revision(self) -> str:
        return self.source.revision

    @cached_property
    def width(self) -> int:
        with loading(self.source.name):
            return int(json.loads((self.source.folder / "config.json").read_bytes())["projection_dim"])

    def prepare(self, picture: Image.Image) -> Tensors:
        side = self.model.config.vision_config.image_size
        return as_bytes(picture.resize((side, side), Image.Resampling.BICUBIC))

    @torch.no_grad()
    def look(self, prepared: Sequence[Tensors]) -> list[Tensors]:
        """The fields of each picture's `Regions`."""
        grid = self.model.image_embedder(network_input(prepared, CLIP_MEAN, CLIP_STD, self.device))[0].float()
        features = grid.flatten(1, 2)  # [B, R, hidden]
        head = self.model.class_head
        return by_photo(
            boxes=corners(self.model.box_predictor(features, grid)),
            embeddings=normalize(head.dense0(features), dim=-1).half(),
            shifts=head.logit_shift(features)[..., 0],
            scales=elu(head.logit_scale(features))[..., 0] + 1,
        )

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit-length embeddings [T, D]. The encoder reads the first 14 tokens of each text."""
        known = {text: self._texts[text] for text in texts if text in self._texts}
        new = sorted(set(texts) - known.keys(), key=lambda text: (len(text), text))  # like lengths need less padding
        limit = self.model.config.text_config.max_position_embeddings
        for start in range(0, len(new), TEXT_BATCH):
            batch = new[start : start + TEXT_BATCH]
            tokens = self.tokenizer(
                batch, padding=True, truncation=True, max_length=limit, split_special_tokens=True, return_tensors="pt"
            )
            pooled = self.model.owlvit.text_model(**tokens.to(self.device.place)).pooler_output
            vectors = normalize(self.model.owlvit.text_projection(pooled).float(), dim=-1).cpu()
            known.update((text, vector.clone()) for text, vector in zip(batch, vectors, strict=True))
        self._texts.update(known)
        return torch.stack([known[text] for text in texts]) if texts else torch.zeros(0, self.width)

    def knows(self, word: str) -> bool:
        """Whether the word was common enough in the encoder's training to have a token of its own."""
        return len(self.tokenizer.tokenize(word)) == 1

    @cachedmethod(lambda self: self._words)
    def word_vector(self, word: str) -> Tensor:
        """The mean of its tokens' embeddings, at unit length. It costs no pass through the encoder."""
        ids = self.tokenizer(word, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        return normalize(self._token_table[ids].float().sum(0), dim=-1)

    @cached_property
    def _token_table(self) -> Tensor:
        """Kept off the GPU, which would be waited for at every new word."""
        return self.model.owlvit.text_model.embeddings.token_embedding.weight.cpu()
