"""Expressions written by the VLM, for a photo that has none (the paper's appendix H.1)."""

from lihe.grounding.anchors import AnchorPool
from lihe.models.scene import Scene


def write_expressions(scene: Scene, pool: AnchorPool) -> list[str]:
    raise NotImplementedError
