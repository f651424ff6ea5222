"""The one training loop, for every grounder and every kind of label."""

import io
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import torch

from lihe.errors import LiheError
from lihe.files import write_whole
from lihe.grounding.grounder import Batch, Grounder
from lihe.progress import Progress, quiet
from lihe.recipes import Recipe
from lihe.training.shards import Stream

WARM_UP = 0.05  # of the steps
PULL = 0.05  # of each weight back towards the parent's, for each unit of learning rate
POINTS = 60  # on the loss curve
MAX_GRADIENT = 5.0


@dataclass(frozen=True)
class Point:
    epoch: float
    loss: float
    accuracy: float | None  # on the validation phrases, from 0 to 100; measured at each epoch's end


def fit(
    grounder: Grounder,
    streams: Sequence[Stream],
    recipe: Recipe,
    *,
    validation: Stream | None = None,
    state: Path | None = None,
    progress: Progress = quiet,
    plot: Callable[[Point], None] = lambda point: None,
) -> None:
    """Train in place. A stream that is listed twice is seen twice in an epoch.

    After each epoch the `state` file is written, and a later call goes on from it.
    """
    assert recipe.epochs and recipe.batch and recipe.learning_rate
    weights: list[torch.Tensor] = list(grounder.parameters())
    parents = [weight.detach().clone() for weight in weights]
    optimiser = torch.optim.AdamW(weights, weight_decay=0 if grounder.DECAYS else 0.01, fused=True)
    steps = sum(stream.steps(recipe.batch) for stream in streams)
    total, losses = steps * recipe.epochs, []
    with torch.random.fork_rng([]), _without_denormals():
        for epoch in range(_resume(state, grounder, optimiser), recipe.epochs):
            torch.manual_seed(recipe.seed * 1000 + epoch)
            grounder.train()
            for step, batch in enumerate(_mixed(streams, recipe.batch), start=epoch * steps + 1):
                rate = recipe.learning_rate * (_schedule(step / (total + 1)) if grounder.DECAYS else 1)
                optimiser.param_groups[0]["lr"] = rate
                losses.append(_step(grounder, optimiser, batch, recipe))
                if grounder.DECAYS:
                    with torch.no_grad():
                        torch._foreach_lerp_(weights, parents, rate * PULL)
                progress("Training", step, total)
                if step % steps == 0 or len(losses) >= total / POINTS:
                    scored = accuracy(grounder, validation) if validation and step % steps == 0 else None
                    plot(Point(step / steps, sum(losses) / len(losses), scored))
                    losses = []
            if state:
                saved = io.BytesIO()
                torch.save(
                    {"epochs": epoch + 1, "weights": grounder.state_dict(), "adam": optimiser.state_dict()}, saved
                )
                write_whole(state, saved.getvalue())
    grounder.eval()


@torch.no_grad()
def accuracy(grounder: Grounder, stream: Stream) -> float:
    """The share of phrases whose best anchor is on the target, from 0 to 100."""
    grounder.eval()
    right = 0
    for phrases, anchors, truth in stream.batches(128):
        best = grounder.score(phrases, anchors).logits.argmax(-1, keepdim=True)
        right += int(((truth.fits > 0) | (truth.rivals == 0)).gather(1, best).sum())
    return 100 * right / len(stream)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """The gradients of unlikely anchors are so small that the processor would take its slow path for them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _step(grounder: Grounder, optimiser: torch.optim.Optimizer, batch: Batch, recipe: Recipe) -> float:
    loss = torch.stack(list(grounder.losses(batch, recipe).values())).sum()
    if not loss.isfinite():
        raise LiheError("Training diverged. Try a lower learning rate or a higher τ.")
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(grounder.parameters(), MAX_GRADIENT, foreach=True)
    optimiser.step()
    return loss.item()


def _mixed(streams: Sequence[Stream], batch: int) -> Iterator[Batch]:
    passes = {
        id(stream): chain.from_iterable(other.batches(batch) for other in [stream] * streams.count(stream))
        for stream in streams
    }
    turns = [id(stream) for stream in streams for _ in range(stream.steps(batch))]
    return (next(passes[turns[place]]) for place in torch.randperm(len(turns)))


def _schedule(done: float) -> float:
    return min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)


def _resume(state: Path | None, grounder: Grounder, optimiser: torch.optim.Optimizer) -> int:
    """How many epochs are already done."""
    if state:
        with suppress(OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            saved = torch.load(state, weights_only=True)
            grounder.load_state_dict(saved["weights"])
            optimiser.load_state_dict(saved["adam"])
            return int(saved["epochs"])
    return 0
