"""Example photos that are free of copyright, as scikit-image ships them, saved again as JPEG."""

from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Example:
    name: str
    expression: str
    credit: str

    @property
    def path(self) -> Path:
        return FOLDER / f"{self.name}.jpg"


EXAMPLES = (
    Example("coffee", "the cup and the spoon", "Rachel Michetti, CC0"),
    Example("astronaut", "the woman and the flag", "NASA, public domain"),
    Example("rocket", "the rocket", "SpaceX, public domain"),
    Example("cat", "a dog", "Stefan van der Walt, CC0"),
)
