"""Where the frozen networks run, and at what precision."""

from dataclasses import dataclass

import torch
from torch import Tensor

from lihe.errors import ModelError


@dataclass(frozen=True)
class Device:
    place: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, name: str = "auto", precision: str = "auto") -> Device:
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        try:
            place = torch.empty(1, device=name).device
        except (RuntimeError, AssertionError, ImportError) as error:
            cause = str(error).splitlines()[0]
            raise ModelError(f'The device "{name}" cannot be used ({cause}). Try "auto" or "cpu".') from error
        return cls(place, fastest(place) if precision == "auto" else getattr(torch, precision))

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    def pin(self, tensor: Tensor) -> Tensor:
        """In memory from which a GPU can copy it while the processor goes on."""
        if self.place.type != "cuda":
            return tensor
        with torch.cuda.device(self.place):  # else a new thread would start up the first GPU too
            return tensor.pin_memory()

    def send(self, tensor: Tensor) -> Tensor:
        """To the device, without waiting for the work that is queued there."""
        return self.pin(tensor).to(self.place, non_blocking=self.place.type == "cuda")

    def release_memory(self) -> None:
        if self.place.type in ("cuda", "mps"):
            torch.get_device_module(self.place).empty_cache()

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.place) if self.place.type == "cuda" else self.place.type.upper()
        return f"{name}, {self.precision}"


def fastest(place: torch.device) -> torch.dtype:
    if place.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if place.type == "mps":
        return torch.float16
    # A processor without these instructions emulates bfloat16, more slowly than it runs float32.
    abilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else torch.float32
