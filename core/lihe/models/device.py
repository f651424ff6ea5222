"""Where the frozen networks run, and at what precision."""

import platform
from dataclasses import dataclass

import torch
from torch import Tensor

from lihe.errors import ModelError


@dataclass(frozen=True)
class Device:
    place: torch.device
    dtype: torch.dtype
    int8: bool = False  # for the large linear layers; all else is in `dtype`

    @classmethod
    def choose(cls, name: str = "auto", precision: str = "auto") -> Device:
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        try:
            place = torch.empty(1, device=name).device
        except (RuntimeError, AssertionError, ImportError) as error:
            cause = str(error).splitlines()[0]
            raise ModelError(f'The device "{name}" cannot be used ({cause}). Try "auto" or "cpu".') from error
        if precision == "auto":
            precision = fastest(place)
        if precision != "int8":
            return cls(place, getattr(torch, precision))
        if not is_x86(place):
            raise ModelError(
                f'The precision "int8" is only for x86 processors, and the device is "{name}". Try "auto".'
            )
        return cls(place, torch.float32, int8=True)

    @property
    def precision(self) -> str:
        return "int8" if self.int8 else str(self.dtype).removeprefix("torch.")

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


def is_x86(place: torch.device) -> bool:
    return place.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")


def fastest(place: torch.device) -> str:
    """The name of a precision."""
    if place.type == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    if place.type == "mps":
        return "float16"
    # A processor without these instructions emulates bfloat16, more slowly than it runs float32.
    abilities = torch.cpu.get_capabilities()
    if abilities.get("avx512_bf16") or abilities.get("amx_bf16"):
        return "bfloat16"
    return "int8" if abilities.get("avx2") else "float32"
