"""A local vision-language model: closed questions read from its logits, and free replies."""

import inspect
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from lihe.errors import LiheError, ModelError
from lihe.models.device import Device
from lihe.models.hub import Pretrained, loading

SIDE = 512  # a smaller picture ruins the answers, and more tiles cost many times as much
PACKED_TOKENS = 512  # attention within one pass grows with the square of this
_SLOT = "<<question>>"
_ENDED = re.compile(r"[.,;:!?<\n]")


@dataclass(frozen=True)
class Viewing:
    """The language model's state once it has read a photo. All questions about the photo share it."""

    cache: Any
    length: int  # of the key-value cache
    position: int  # of the next token; less than `length` where a picture's tokens share positions
    depth: int | None  # how many layers read it, if not all


class Vlm:
    def __init__(self, name: str, device: Device) -> None:
        self.source = Pretrained(name)
        self.device = device

    @cached_property
    def model(self) -> Any:
        from transformers import AutoModelForImageTextToText

        return self.source.network(AutoModelForImageTextToText, self.device)

    @cached_property
    def processor(self) -> Any:
        from transformers import AutoProcessor

        with loading(self.source.name):
            processor = AutoProcessor.from_pretrained(self.source.folder)
        if getattr(processor.image_processor, "do_image_splitting", False):
            processor.image_processor.do_image_splitting = False
            # Else it enlarges the picture fourfold for tiles, and then shrinks it again.
            processor.image_processor.size = processor.image_processor.max_image_size
        return processor

    @torch.no_grad()
    def look(self, picture: Image.Image) -> dict[str, Tensor]:
        """The picture's tokens from the vision tower, with the text inputs that place them in a chat."""
        inputs = self._inputs(self._template[0], picture)
        tower = inspect.signature(self.model.base_model.get_image_features).parameters
        features = self.model.base_model.get_image_features(
            **{name: value for name, value in inputs.items() if name in tower}, return_dict=True
        )
        if getattr(features, "deepstack_features", None) is not None:
            raise ModelError(f'The VLM "{self.source.name}" works only with the prompted decoupler.')
        kept = {name: value for name, value in inputs.items() if not name.startswith("pixel")}
        return kept | {"image_tokens": torch.cat(list(features.pooler_output))}

    @torch.no_grad()
    def view(self, looked: dict[str, Tensor], depth: int | None = None) -> Viewing:
        from transformers.modeling_outputs import BaseModelOutputWithPooling

        inputs = {name: value.to(self.device.place) for name, value in looked.items()}
        tokens = BaseModelOutputWithPooling(pooler_output=[inputs.pop("image_tokens").to(self.device.dtype)])
        with self._down_to(depth):
            output = self.model.base_model(**inputs, mm_encoder_outputs={"image": tokens}, use_cache=True)
        length = inputs["input_ids"].shape[1]
        shift = getattr(self.model.base_model, "rope_deltas", None)
        return Viewing(output.cache, length, length + (0 if shift is None else int(shift)), depth)

    @torch.no_grad()
    def ask(self, viewing: Viewing, questions: Sequence[str]) -> Tensor:
        """Each question's logit of "yes" less that of "no": [Q, 1].

        From a viewing that stops at some depth, it is the state there at each question's last token: [Q, hidden].
        """
        tokenizer = self.processor.tokenizer
        ending = [] if viewing.depth else tokenizer.encode(self._template[1], add_special_tokens=False)
        # A user's "<image>" is text, not the model's own token.
        asked = tokenizer(list(questions), add_special_tokens=False, split_special_tokens=True)["input_ids"]
        packs: list[list[list[int]]] = [[]]
        for ids in asked:
            if sum(map(len, packs[-1])) > PACKED_TOKENS:
                packs.append([])
            packs[-1].append(ids + ending)
        states = []
        for pack in packs:
            with self._branches(viewing) as tree:
                states.append(tree.grow(pack).float())
        if viewing.depth:
            return torch.cat(states).half().cpu()
        yes, no = torch.einsum("vwh,qh->vqw", self._verdict_weights, torch.cat(states)).logsumexp(-1)
        return (yes - no)[:, None].cpu()

    @torch.no_grad()
    def complete(self, viewing: Viewing, prompts: Sequence[tuple[str, str]], max_tokens: int) -> list[str]:
        """For each question and opening of its answer, the rest of that sentence. All are written side by side."""
        tokenizer = self.processor.tokenizer
        rows = [
            tokenizer.encode(f"{asked}{self._template[1]} {opening}", add_special_tokens=False)
            for asked, opening in prompts
        ]
        said: list[list[int]] = [[] for _ in rows]
        with self._branches(viewing) as tree:
            going = list(range(len(rows)))
            while going and len(said[going[0]]) < max_tokens:
                hidden = tree.grow([rows[row] + said[row] for row in going])
                for row, token in zip(
                    going, self.model.get_output_embeddings()(hidden).argmax(-1).tolist(), strict=True
                ):
                    said[row].append(token)
                going = [row for row in going if not _ENDED.search(tokenizer.decode(said[row][-1:]))]
        return [_ENDED.split(tokenizer.decode(tokens))[0].strip() for tokens in said]

    @torch.no_grad()
    def reply(self, picture: Image.Image, system: str, user: str, *, max_tokens: int, timeout: float) -> str:
        for token in self.processor.tokenizer.get_added_vocab():
            user = user.replace(token, " ".join(token))
        messages = [
            {"role": "system", "content": [{"type": "text", "text": system}]},
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": user}]},
        ]
        inputs = self._inputs(self.processor.apply_chat_template(messages, add_generation_prompt=True), picture)
        model, start = self.model, time.monotonic()
        tokens = model.generate(**inputs, max_new_tokens=max_tokens, max_time=timeout, do_sample=False)
        if time.monotonic() - start > timeout:
            raise LiheError(f"The VLM did not finish its reply in {timeout:g} seconds. Raise LIHE_TIMEOUT.")
        return str(self.processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))

    @cached_property
    def _template(self) -> list[str]:
        """The chat's text before and after a question."""
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _SLOT}]}
        return str(self.processor.apply_chat_template([message], add_generation_prompt=True)).split(_SLOT)

    @cached_property
    def _verdict_weights(self) -> Tensor:
        """The output layer's rows for the ways to begin "yes" and "no": [2, ways, hidden]."""
        spellings = [[word, f" {word}", word.lower(), f" {word.lower()}"] for word in ("Yes", "No")]
        encode = self.processor.tokenizer.encode
        ids = torch.tensor([[encode(way, add_special_tokens=False)[0] for way in ways] for ways in spellings])
        return self.model.get_output_embeddings().weight[ids].float()

    def _inputs(self, text: str, picture: Image.Image) -> Any:
        shrink = SIDE / (picture.width * picture.height) ** 0.5
        if not hasattr(self.processor.image_processor, "max_image_size") and shrink < 1:
            picture = picture.resize((max(1, round(picture.width * shrink)), max(1, round(picture.height * shrink))))
        return self.processor(text=text, images=[picture], return_tensors="pt").to(self.device.place, self.device.dtype)

    @contextmanager
    def _branches(self, viewing: Viewing) -> Iterator["Tree"]:
        tree = Tree(self.model.base_model, viewing, self.device)
        try:
            with self._down_to(viewing.depth):
                yield tree
        finally:
            viewing.cache.crop(-len(tree.nodes))

    @contextmanager
    def _down_to(self, depth: int | None) -> Iterator[None]:
        config = self.model.config.get_text_config()
        layers = config.num_hidden_layers
        config.num_hidden_layers = depth or layers
        try:
            yield
        finally:
            config.num_hidden_layers = layers


class Tree:
    """Token sequences that all follow one photo. A shared beginning is computed once, and nothing is padded."""

    def __init__(self, network: Any, viewing: Viewing, device: Device) -> None:
        self.network, self.viewing, self.device = network, viewing, device
        self.nodes: dict[tuple[int, ...], int] = {}

    def grow(self, sequences: list[list[int]]) -> Tensor:
        """The hidden state at the end of each sequence, which must be new to the tree: [sequences, hidden]."""
        nodes, old, seen, place = self.nodes, len(self.nodes), self.viewing.length, self.device.place
        paths = [[nodes.setdefault(tuple(ids[: end + 1]), len(nodes)) for end in range(len(ids))] for ids in sequences]
        mask = torch.full((len(nodes), seen + len(nodes)), torch.finfo(self.device.dtype).min)
        mask[:, :seen] = 0
        for path in paths:
            rows, columns = torch.tensor(path)[torch.tril_indices(len(path), len(path))]
            mask[rows, seen + columns] = 0
        new = list(nodes)[old:]
        return self.network(
            input_ids=torch.tensor([[node[-1] for node in new]], device=place),
            position_ids=torch.tensor([[self.viewing.position + len(node) - 1 for node in new]], device=place),
            attention_mask=mask[None, None, old:].to(place, self.device.dtype),
            cache=self.viewing.cache,
            use_cache=True,
        ).last_hidden_state[0, [path[-1] - old for path in paths]]
