"""What kind of grounder to build, and how to train it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lihe.errors import LiheError, explain

Kind = Literal["hemix", "arn", "ccd", "paper"]
Mapping = Literal["linear", "exponential"]
WeakLoss = Literal["soft", "paper"]


class Design(BaseModel):
    """All that is needed to build a grounder before its weights are loaded."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    grounder: Kind = "hemix"
    alpha: float = Field(0.5, ge=0, le=1)  # Eq. 7: 0 is Euclidean only, 1 is hyperbolic only
    curvature: float = Field(1.0, ge=0.01, le=10)  # κ
    mapping: Mapping = "linear"  # onto the hyperboloid
    text_width: int = Field(512, gt=0, le=8192)
    visual_width: int = Field(512, gt=0, le=8192)


class Recipe(BaseModel):
    """One training run's settings. What is None follows the parent checkpoint, the grounder or the data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    grounder: Kind | None = None
    alpha: float | None = Field(None, ge=0, le=1)
    curvature: float | None = Field(None, ge=0.01, le=10)
    mapping: Mapping | None = None

    weak_loss: WeakLoss | None = None  # "paper" is Eq. 3 as printed
    temperature: float = Field(1.0, gt=0)  # τ
    hierarchy: float = Field(0.0, ge=0)  # the weight of appendix H.2's loss
    keep_v0: bool = False  # train on weak labels that match nothing as if they did, as the paper's Table 12 does

    learning_rate: float | None = Field(None, gt=0, le=1)
    epochs: int | None = Field(None, ge=1, le=1000)
    batch: int | None = Field(None, ge=2, le=1024)
    seed: int = Field(0, ge=0, lt=2**32)

    def over(self, **defaults: Any) -> Recipe:
        """With these values wherever the recipe has none."""
        return self.model_copy(update={name: value for name, value in defaults.items() if getattr(self, name) is None})

    def design(self, parent: Design) -> Design:
        return parent.model_copy(update=self.model_dump(include=set(Design.model_fields), exclude_none=True))


def recipe_from(options: dict[str, Any]) -> Recipe:
    """From those options that a recipe has and that were given."""
    try:
        return Recipe(**{name: options[name] for name in Recipe.model_fields if options.get(name) is not None})
    except ValidationError as error:
        raise LiheError(f"A training setting is wrong. {explain(error)}") from error
