"""A checkpoint in memory, and its file: one safetensors file whose header holds all that is not a tensor."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from lihe.checkpoints.cards import HEADER_KEY, Card, Encoder, Header, Knowledge, damaged, read_header
from lihe.checkpoints.catalogue import UNTRAINED, Catalogue
from lihe.errors import ModelError
from lihe.files import write_whole
from lihe.grounding.grounder import Grounder
from lihe.grounding.kinds import build_grounder
from lihe.models.scene import Models
from lihe.recipes import Design

_GROUNDER, _CONCEPT = "grounder/", "concept/"


@dataclass(frozen=True)
class Checkpoint:
    card: Card
    grounder: Grounder
    knowledge: Knowledge = field(default_factory=Knowledge)
    concepts: dict[str, Tensor] = field(default_factory=dict)  # by name: [2, D], its looks and its class

    @classmethod
    def named(cls, name: str, catalogue: Catalogue, models: Models) -> Checkpoint:
        """Raises ModelError if it is missing, damaged or made for other features."""
        if name == UNTRAINED:
            return cls.untrained(models)
        checkpoint = cls.load(catalogue.path(name), name)
        checkpoint.check_fits(models)
        return checkpoint

    @classmethod
    def untrained(cls, models: Models, design: Design | None = None, seed: int = 0) -> Checkpoint:
        design = design or Design(grounder="paper" if models.own_features else "hemix")
        design = design.model_copy(update={"text_width": models.owl.width, "visual_width": models.visual_width})
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            return cls(Card(name=UNTRAINED, design=design, encoders=_encoders(models)), build_grounder(design, 0))

    @classmethod
    def load(cls, path: Path, name: str | None = None) -> Checkpoint:
        header = read_header(path)
        try:
            tensors = load(path.read_bytes())
            if _checksum(header.knowledge, tensors) != header.checksum:
                raise damaged(path, "its checksum is wrong")
            grounder = build_grounder(header.card.design, len(header.knowledge.vocabulary))
            grounder.load_state_dict(_under(_GROUNDER, tensors))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise damaged(path, str(error).splitlines()[0]) from error
        card = header.card.model_copy(update={"name": name or header.card.name})
        return cls(card, grounder, header.knowledge, _under(_CONCEPT, tensors))

    def save(self, path: Path) -> None:
        tensors = {_GROUNDER + name: tensor for name, tensor in self.grounder.state_dict().items()}
        tensors |= {_CONCEPT + name: tensor for name, tensor in self.concepts.items()}
        tensors = {name: tensor.contiguous().clone() for name, tensor in tensors.items()}
        header = Header(card=self.card, knowledge=self.knowledge, checksum=_checksum(self.knowledge, tensors))
        write_whole(path, save(tensors, {HEADER_KEY: header.model_dump_json()}))

    def check_fits(self, models: Models) -> None:
        needed, present = self.card.encoders, _encoders(models)
        if needed.keys() != present.keys() or not all(needed[role].fits(present[role]) for role in needed):
            wanted, given = (" and ".join(each.name for each in group.values()) for group in (needed, present))
            raise ModelError(
                f'The checkpoint "{self.card.name}" was made for the features of {wanted}, and these settings give '
                f'those of {given}. Change the settings, or start from the checkpoint "{UNTRAINED}".'
            )


def _encoders(models: Models) -> dict[str, Encoder]:
    """Classes are matched by name, so the detector binds a checkpoint only if its own features are used."""
    encoders = {"owl": Encoder(name=models.owl.source.name, revision=models.owl.source.revision)}
    if models.own_features:
        encoders["detector"] = Encoder(name=models.settings.detector, revision=models.detector.revision)
    return encoders


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _checksum(knowledge: Knowledge, tensors: dict[str, Tensor]) -> str:
    # Without defaults, so that a field which a later release adds leaves old files' checksums true.
    digest = hashlib.sha256(knowledge.model_dump_json(exclude_defaults=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].float().numpy().tobytes())
    return digest.hexdigest()
