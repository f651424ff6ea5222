"""Settings. Each can also be given in the environment, as LIHE_ and its name in capitals."""

from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

Preset = Literal["default", "thorough", "paper"]
# What a preset changes, unless that setting is given too.
PAPER = {
    "decoupler": "prompted",
    "vlm": "Qwen/Qwen2.5-VL-7B-Instruct",
    "detector": "yolov3u.pt",
    "anchors": "grid",
    "selection": "argmax",
}
GPU_BATCH = 16  # photos


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LIHE_", env_ignore_empty=True, hide_input_in_errors=True)

    workspace: Path = Field(default_factory=lambda: user_data_path("lihe-studio", appauthor=False))
    # A checkpoint's name or file, "starter" or "untrained". None is the workspace's active one.
    checkpoint: str | None = None

    preset: Preset = "default"
    decoupler: Literal["guided", "prompted"] = "guided"
    vlm: str = "HuggingFaceTB/SmolVLM-500M-Instruct"
    owl: str = "google/owlvit-base-patch32"
    detector: str = "facebook/detr-resnet-50"

    anchors: Literal["both", "grid"] = "both"  # "grid": an Ultralytics detector's own cells and features
    # "argmax" lets phrases take the same box; "threshold" does not decouple, and takes every box above `threshold`.
    selection: Literal["assignment", "argmax", "threshold"] = "assignment"
    threshold: float = 0.0
    prompt_example: bool = True

    # An OpenAI-compatible base URL, which then serves `vlm` to the prompted decoupler.
    endpoint: str | None = None
    api_key: SecretStr | None = None
    timeout: float = Field(120.0, gt=0)  # seconds for one reply of the prompted decoupler

    device: str = "auto"
    precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    batch_photos: int | None = Field(None, ge=1)  # through a network at once; None leaves it to the device
    cache_gb: float = Field(10.0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return PAPER | given if given.get("preset") == "paper" else given

    @field_validator("workspace")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    def batch_size(self, *, on_gpu: bool) -> int:
        # A batch is no faster on a processor, and free replies are written one at a time.
        return self.batch_photos or (GPU_BATCH if on_gpu and self.decoupler == "guided" else 1)

    @property
    def cache_folder(self) -> Path:
        return self.workspace / "cache"

    @property
    def checkpoint_folder(self) -> Path:
        return self.workspace / "checkpoints"
