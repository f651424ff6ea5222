"""Several photos at once, as on a GPU. The networks are small and random, so that float32 can show any difference."""

import io
import json
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import pytest
import torch
from PIL import Image

from lihe import Engine, Settings
from lihe.errors import ModelError
from lihe.models.hub import Pretrained
from lihe.models.scene import Scene
from lihe.photos import Photo
from lihe.tasks.labelling import label_rows
from random_models import write_random_models
from second_device import answers_and_waits

SIDE = 160
ASKED = [["the cup and the spoon", "two dogs"], ["everyone except the woman in red"], [], ["a cat", "the left cat"]]


def shrink(config):
    if config.model_type == "detr":
        config.backbone_config.architecture = "resnet10t"
        config.update({"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32})
        return
    for part in (config.text_config, config.vision_config):
        part.update({"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2})
    config.text_config.update({"num_key_value_heads": 1, "head_dim": 16})
    config.projection_dim = 32


@pytest.fixture(scope="module")
def small(photos, tmp_path_factory):
    """Makes engines that share the small networks, and keep no features."""
    folder = tmp_path_factory.mktemp("small")
    write_random_models(lambda name: Pretrained(name).folder, folder, Image.open(photos["coffee"]), shrink)
    names = {role: str(folder / Settings.model_fields[role].default) for role in ("owl", "detector", "vlm")}
    given = {"workspace": folder, "checkpoint": "untrained", "precision": "float32", "cache_gb": 0, **names}
    first = Engine(Settings(**given))

    def make(batch):
        made = Engine(Settings(**given, batch_photos=batch))
        for role in names:
            setattr(made.models, role, getattr(first.models, role))
        return made

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lihe.models.detectors.SIDE", SIDE)
        yield make
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def mixed(photos):
    """Wide, tall and square, with sides that no stride divides."""
    made = []
    for name, size in [("coffee", (640, 283)), ("astronaut", (181, 640)), ("cat", (99, 99)), ("cat", (640, 250))]:
        file = io.BytesIO()
        Image.open(photos[name]).resize(size).save(file, "JPEG")
        made.append(Photo(f"{len(made)}.jpg", file.getvalue()))
    return made


@pytest.fixture(scope="module")
def alone(small, mixed):
    engine = small(1)
    return [engine.ground_many(photo, texts) for photo, texts in zip(mixed, ASKED, strict=True)]


def numbers(answers):
    """What the VLM said of each question, and the best box of each phrase."""
    yes = [question.yes for answer in answers for question in answer.trace.questions]
    phrases = [phrase for answer in answers for phrase in answer.phrases + answer.trace.dismissed]
    return torch.tensor([*yes, *(edge / 640 for phrase in phrases for edge in phrase.candidates[0].box)])


@pytest.mark.parametrize("feature", ["regions", "detections", "image tokens"])
def test_a_photo_gets_the_features_in_a_batch_that_it_gets_alone(small, mixed, feature):
    models = (small(batch).models for batch in (2, 1))
    together, apart = (Scene.look([Scene(photo, each) for photo in mixed[:2]], feature) for each in models)
    assert all(len(tensor) for own in apart for tensor in own.values())
    torch.testing.assert_close(together, apart, atol=1e-3, rtol=1e-3)


def test_a_batch_gets_the_same_answers_with_one_pass_of_each_network(small, mixed, alone):
    engine, passes = small(4), []
    networks = engine.models.owl.model.owlvit.vision_model, engine.models.detector.model.model
    hooks = [
        network.register_forward_hook(lambda _, __, output: passes.append(len(output.last_hidden_state)))
        for network in (*networks, engine.models.vlm.model.base_model)
    ]
    together = engine.ground_photos(zip(mixed, ASKED, strict=True))
    for hook in hooks:
        hook.remove()
    assert passes == [3] * 4  # the VLM reads the photos, and then the questions
    torch.testing.assert_close(list(map(numbers, together)), list(map(numbers, alone)), atol=3e-4, rtol=0)


def test_another_device_gives_the_same_answers_and_is_waited_for_by_the_batch(small, mixed, alone):
    def copies(photos, mark):
        return [(Photo("", photo.data + bytes([mark, n])), ASKED[0]) for n, photo in enumerate(photos)]

    batches = [list(zip(mixed, ASKED, strict=True)), copies(mixed[:2], 1), copies(mixed, 2)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        (answers, _), (_, few), (_, many) = process.submit(answers_and_waits, small(4).settings, SIDE, batches).result()
    torch.testing.assert_close(list(map(numbers, answers)), list(map(numbers, alone)), atol=3e-4, rtol=0)
    assert 0 < few == many


def test_questions_that_take_several_passes_go_back_to_their_own_photos(small, mixed, monkeypatch):
    models = small(2).models
    scenes = [Scene(photo, models) for photo in mixed[:2]]
    asked = [(scenes[n % 3 == 0], f"Is there {'a ' * n}cup?") for n in range(7)]
    apart = torch.cat([scene.ask([question], 1) for scene, question in asked])
    monkeypatch.setattr("lihe.models.vlm.PACKED_TOKENS", 8)
    torch.testing.assert_close(Scene.ask_each(asked, 1), apart, atol=5e-3, rtol=0)


def test_labelling_halves_the_batch_when_memory_runs_out(small, mixed, alone, tmp_path):
    def tight(_, inputs):
        if len(inputs[0]) > 1:
            raise torch.OutOfMemoryError

    rows = [{"image": photo.name, "expression": text} for photo, own in zip(mixed, ASKED, strict=True) for text in own]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for photo in mixed:
        (tmp_path / photo.name).write_bytes(photo.data)
    engine = small(4)
    with engine.models.detector.model.model.backbone.register_forward_pre_hook(tight):
        said = [row.extras["answer"] for row in label_rows(engine, tmp_path / "rows.jsonl", trace=True)]
    assert engine.batch_size == 1
    expected = [answer for own in alone for answer in own]
    torch.testing.assert_close(numbers(list(map(expected[0].model_validate, said))), numbers(expected))


def test_no_memory_for_one_photo_ends_the_work_and_spoils_no_later_answer(small, mixed, alone):
    def full(*_):
        raise RuntimeError("MPS backend out of memory")

    engine = small(1)
    engine.prepare(mixed[0])
    last_layer = engine.models.vlm.model.base_model.text_model.layers[-1]
    with last_layer.register_forward_pre_hook(full), pytest.raises(ModelError, match="LIHE_DEVICE=cpu"):
        engine.ground_many(mixed[0], ASKED[0])
    assert engine.ground_many(mixed[0], ASKED[0]) == alone[0]
