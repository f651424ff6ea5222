"""The default networks built from their configs with seeded random weights, for a machine that cannot download them.

Their answers mean nothing, but they take the real ones' time.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from lihe.models.detectors import IMAGENET_MEAN, IMAGENET_STD
from lihe.models.device import Device
from lihe.models.pixels import as_bytes, network_input
from lihe.settings import Settings


def write_random_models(
    configs: Callable[[str], Path], out: Path, sample: Image.Image, change: Callable[[Any], None] = lambda config: None
) -> None:
    """Each into `out / name`. `configs` gives a name's folder of config and tokenizer files."""
    import transformers as hf

    def pixels(side: int) -> Tensor:
        picture = as_bytes(sample.convert("RGB").resize((side, side)))
        return network_input([picture], IMAGENET_MEAN, IMAGENET_STD, Device(torch.device("cpu"), torch.float32))

    hf.utils.logging.disable_progress_bar()
    for role in ("owl", "detector", "vlm"):
        name = Settings.model_fields[role].default
        shutil.copytree(configs(name), out / name, ignore=shutil.ignore_patterns("*.safetensors"))
        config = hf.AutoConfig.from_pretrained(out / name)
        change(config)
        with torch.random.fork_rng([]), torch.no_grad():
            torch.manual_seed(0)
            if role == "owl":
                model = _owl(hf.OwlViTForObjectDetection(config).eval(), pixels(config.vision_config.image_size))
            elif role == "detector":
                model = _detr(hf.DetrForObjectDetection(config).eval(), pixels(480))
            else:
                model = hf.AutoModelForImageTextToText.from_config(config)
        model.save_pretrained(out / name)


def _owl(model: Any, pixels: Tensor) -> Any:
    features, box, head = model.image_embedder(pixels)[0].flatten(0, 2), model.box_head, model.class_head
    _spread(box.dense2, box(features), [0, 0, 1.5, 1.5], 0.7)
    _spread(head.logit_shift, head.logit_shift(features), [-0.7], 0.1)
    _spread(head.logit_scale, head.logit_scale(features), [10], 1)
    return model


def _detr(model: Any, pixels: Tensor) -> Any:
    """As initialised it detects nothing, which would spare the grounder most of its work."""
    for name, weights in model.named_parameters():
        if weights.dim() > 1:
            nn.init.kaiming_normal_(weights, nonlinearity="relu" if "backbone" in name else "linear")
    model.model.query_position_embeddings.weight.normal_(std=8)  # so that each query looks somewhere else
    projection = model.model.input_projection
    projection.weight /= projection(model.model.backbone.model(pixels)[-1]).std()
    queries = model.model(pixel_values=pixels).last_hidden_state[0]
    classes, boxes = model.class_labels_classifier, model.bbox_predictor
    _spread(classes, classes(queries), [0.0] * (classes.out_features - 1) + [9.0], 2)  # the last is "no object"
    _spread(boxes.layers[-1], boxes(queries), [0, 0, -1.3, -1.3], 1)
    return model


def _spread(layer: nn.Linear, outputs: Tensor, means: list[float], deviation: float) -> None:
    """Rescale a layer so that these outputs of it [N, features] get these means and this standard deviation."""
    scale = deviation / outputs.std(0)
    layer.weight *= scale[:, None]
    layer.bias.copy_((layer.bias - outputs.mean(0)) * scale + torch.tensor(means))
