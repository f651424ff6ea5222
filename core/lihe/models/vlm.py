"""A local vision-language model: closed questions read from its logits, and free replies."""

import inspect
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from itertools import zip_longest
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from lihe.errors import LiheError, ModelError
from lihe.models.batching import by_photo, by_shape
from lihe.models.cache import Tensors
from lihe.models.device import Device
from lihe.models.hub import Pretrained, loading
from lihe.models.tree import Trees, Viewing

SIDE = 512  # a smaller picture ruins the answers, and more tiles cost many times as much
PACKED_TOKENS = 512  # attention within one pass grows with the square of this
_SLOT = "<<question>>"
_ENDED = re.compile(r"[.,;:!?<\n]")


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

    @cached_property
    def tokenizer(self) -> Any:
        """Not the processor's own: a call's options stay set on a tokenizer, and other threads `prepare` meanwhile."""
        return deepcopy(self.processor.tokenizer)

    @property
    def revision(self) -> str:
        return self.source.revision

    def prepare(self, picture: Image.Image) -> Tensors:
        return self._inputs(self._template[0], picture)

    def look(self, prepared: Sequence[Tensors]) -> list[Tensors]:
        """Each picture's tokens from the vision tower, with the text inputs that place them in a chat."""
        return by_shape(self._look, prepared, prepared)

    @torch.no_grad()
    def view(self, looked: Sequence[Tensors], depth: int | None = None) -> Viewing:
        """The photos must have tokens of the same shape."""
        from transformers.modeling_outputs import BaseModelOutputWithPooling

        inputs = self._joined(looked)
        tokens = BaseModelOutputWithPooling(pooler_output=[inputs.pop("image_tokens")])
        with self._down_to(depth):
            output = self.model.base_model(**inputs, mm_encoder_outputs={"image": tokens}, use_cache=True)
        length = inputs["input_ids"].shape[1]
        shifts = getattr(self.model.base_model, "rope_deltas", None)
        positions = [length] * len(looked) if shifts is None else (length + shifts.long()).flatten().tolist()
        return Viewing(output.cache, length, positions, depth)

    @torch.no_grad()
    def ask(self, viewing: Viewing, questions: Sequence[Sequence[str]]) -> list[Tensor]:
        """For each photo's questions, the logit of "yes" less that of "no": [Q, 1].

        From a viewing that stops at some depth, it is the state there at each question's last token: [Q, hidden].
        """
        ending = [] if viewing.depth else self.tokenizer.encode(self._template[1], add_special_tokens=False)
        states, owners = [], []
        for packs in zip_longest(*(self._packs(own, ending) for own in questions), fillvalue=()):
            with self._down_to(viewing.depth):
                states.append(Trees(self.model.base_model, viewing, self.device).grow(packs).float())
            owners += [photo for photo, pack in enumerate(packs) for _ in pack]
        if viewing.depth:
            said = torch.cat(states).half().cpu()
        else:
            yes, no = torch.einsum("vwh,qh->vqw", self._verdict_weights, torch.cat(states)).logsumexp(-1)
            said = (yes - no)[:, None].cpu()
        owner = torch.tensor(owners)
        return [said[owner == photo] for photo in range(len(questions))]

    @torch.no_grad()
    def complete(self, viewing: Viewing, prompts: Sequence[tuple[str, str]], max_tokens: int) -> list[str]:
        """For each question and opening of its answer, the rest of that sentence. All are written side by side."""
        tokenizer, trees = self.tokenizer, Trees(self.model.base_model, viewing, self.device)
        rows = [
            tokenizer.encode(f"{asked}{self._template[1]} {opening}", add_special_tokens=False)
            for asked, opening in prompts
        ]
        said: list[list[int]] = [[] for _ in rows]
        with self._down_to(viewing.depth):
            going = list(range(len(rows)))
            while going and len(said[going[0]]) < max_tokens:
                hidden = trees.grow([[rows[row] + said[row] for row in going]])
                for row, token in zip(
                    going, self.model.get_output_embeddings()(hidden).argmax(-1).tolist(), strict=True
                ):
                    said[row].append(token)
                going = [row for row in going if not _ENDED.search(tokenizer.decode(said[row][-1:]))]
        return [_ENDED.split(tokenizer.decode(tokens))[0].strip() for tokens in said]

    @torch.no_grad()
    def reply(self, picture: Image.Image, system: str, user: str, *, max_tokens: int, timeout: float) -> str:
        for token in self.tokenizer.get_added_vocab():
            user = user.replace(token, " ".join(token))
        messages = [
            {"role": "system", "content": [{"type": "text", "text": system}]},
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": user}]},
        ]
        text = self.processor.apply_chat_template(messages, add_generation_prompt=True)
        inputs = self._joined([self._inputs(text, picture)])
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
        encode = self.tokenizer.encode
        ids = torch.tensor([[encode(way, add_special_tokens=False)[0] for way in ways] for ways in spellings])
        return self.model.get_output_embeddings().weight[ids].float()

    def _inputs(self, text: str, picture: Image.Image) -> Tensors:
        shrink = SIDE / (picture.width * picture.height) ** 0.5
        if not hasattr(self.processor.image_processor, "max_image_size") and shrink < 1:
            picture = picture.resize((max(1, round(picture.width * shrink)), max(1, round(picture.height * shrink))))
        return dict(self.processor(text=text, images=[picture], return_tensors="pt").to(self.device.dtype))

    def _joined(self, photos: Sequence[Tensors]) -> Tensors:
        """One batch on the device."""
        return {name: torch.cat([self.device.send(each[name]) for each in photos]) for name in photos[0]}

    @torch.no_grad()
    def _look(self, prepared: Sequence[Tensors]) -> list[Tensors]:
        tower = inspect.signature(self.model.base_model.get_image_features).parameters
        inputs = self._joined([{name: value for name, value in each.items() if name in tower} for each in prepared])
        features = self.model.base_model.get_image_features(**inputs, return_dict=True)
        if getattr(features, "deepstack_features", None) is not None:
            raise ModelError(f'The VLM "{self.source.name}" works only with the prompted decoupler.')
        tokens = by_photo(image_tokens=torch.cat(list(features.pooler_output)).unflatten(0, (len(prepared), -1)))
        return [
            {name: value for name, value in each.items() if not name.startswith("pixel")} | own
            for each, own in zip(prepared, tokens, strict=True)
        ]

    def _packs(self, questions: Sequence[str], ending: list[int]) -> list[list[list[int]]]:
        """The questions' tokens, in groups that each take one pass."""
        packs: list[list[list[int]]] = [[]]
        # A user's "<image>" is text, not the model's own token.
        for ids in self.tokenizer(list(questions), add_special_tokens=False, split_special_tokens=True)["input_ids"]:
            if sum(map(len, packs[-1])) > PACKED_TOKENS:
                packs.append([])
            packs[-1].append(ids + ending)
        return packs

    @contextmanager
    def _down_to(self, depth: int | None) -> Iterator[None]:
        config = self.model.config.get_text_config()
        layers = config.num_hidden_layers
        config.num_hidden_layers = depth or layers
        try:
            yield
        finally:
            config.num_hidden_layers = layers
