"""A checkpoint file's header: its card, and what it has learned beside the tensors."""

import json
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, PositiveInt, ValidationError
from safetensors import SafetensorError, safe_open

from lihe.errors import ModelError, explain
from lihe.recipes import Design, Recipe

FORMAT = 1
HEADER_KEY = "lihe"
Scores = dict[str, float | None]


class Encoder(BaseModel):
    """A frozen network whose features the weights expect."""

    name: str
    revision: str

    def fits(self, other: Encoder) -> bool:
        return self.name == other.name or self.revision == other.revision


class Card(BaseModel):
    """Where a checkpoint came from. The counts, photos and notes include its ancestors'."""

    name: str
    created_at: float = 0.0
    parent: str | None = None
    design: Design = Design()
    recipe: Recipe | None = None
    encoders: dict[str, Encoder] = {}  # by the name of the setting
    labels: dict[str, int] = {}  # how many of each kind it trained on
    photos: list[str] = []  # the digests of those it trained on
    notes: list[str] = []
    validated_on: int = 0  # labels
    before: Scores = {}  # there, by the checkpoint that was active
    after: Scores = {}

    @property
    def supervision(self) -> str:
        counts = "; ".join(f"{count:,} {kind}" for kind, count in self.labels.items() if count)
        return counts or "none: it is untrained"

    @property
    def cells(self) -> list[str]:
        """For a table: its name, grounder, parent, supervision, and Pr on the validation photos."""
        before, after = self.before.get("pr"), self.after.get("pr")
        scores = "" if after is None else f"{after:.1f}" if before is None else f"{before:.1f} → {after:.1f}"
        return [self.name, self.design.grounder, self.parent or "", self.supervision, scores]


class Probe(BaseModel):
    """Reads "yes" or "no" from one VLM's state part of the way up, where it knows more than it goes on to say."""

    vlm: Encoder
    depth: PositiveInt
    weights: list[FiniteFloat]
    bias: FiniteFloat


class Knowledge(BaseModel):
    vocabulary: list[str] = []  # the grounder's words
    meanings: dict[str, str] = {}  # a team's word -> the plain word for it
    decisions: dict[str, dict[str, FiniteFloat]] = {}  # the weights of each learned yes-or-no decision
    probe: Probe | None = None


class Header(BaseModel):
    format: int = FORMAT
    card: Card
    knowledge: Knowledge
    checksum: str  # of the knowledge and the tensors


def read_header(path: Path) -> Header:
    try:
        with safe_open(path, framework="numpy") as file:
            fields = json.loads((file.metadata() or {})[HEADER_KEY])
        if fields["format"] > FORMAT:
            raise ModelError(f"The checkpoint {path} is from a newer release. Upgrade LIHE Studio to use it.")
        return Header.model_validate(fields)
    except (KeyError, TypeError) as error:
        raise ModelError(f"{path} holds tensors, but is not a LIHE Studio checkpoint.") from error
    except (OSError, SafetensorError, ValueError, RecursionError) as error:
        raise damaged(path, explain(error) if isinstance(error, ValidationError) else str(error)) from error


def damaged(path: Path, cause: str) -> ModelError:
    return ModelError(
        f"The checkpoint {path} is damaged or unreadable ({cause}). "
        "Choose another in the Train tab or with `lihe checkpoints use NAME`."
    )
