"""The published system's weights are large, so its code runs here on the same architectures, small and untrained."""

import shutil

import pytest
import torch
from PIL import Image

from lihe import Engine, LiheError, Settings
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.errors import ModelError
from lihe.finder import Finder
from lihe.models.detectors import import_yolo
from lihe.models.scene import Scene
from lihe.photos import Photo
from lihe.recipes import Recipe
from lihe.training.lessons import Lesson, Unit
from lihe.training.trainer import Trainer


@pytest.fixture(scope="module")
def yolo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yolo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLO_CONFIG_DIR", str(folder))
        model = import_yolo()("yolov3-tiny.yaml")
        model.save(folder / "small.pt")
    return str(folder / "small.pt")


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    import transformers as hf
    from tokenizers.pre_tokenizers import ByteLevel

    marks = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"]
    tokenizer = hf.Qwen2Tokenizer(vocab={byte: n for n, byte in enumerate(sorted(ByteLevel.alphabet()))}, merges=[])
    tokenizer.add_tokens(marks, special_tokens=True)
    start, image, end, video = tokenizer.convert_tokens_to_ids(marks)
    template = (
        "{% for message in messages %}{% for part in message.content %}"
        "{{ part.text if part.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}"
        "{% endfor %}\n{% endfor %}assistant:"
    )
    small = {"hidden_size": 32, "intermediate_size": 32}
    heads = {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
    rope = {"rope_type": "default", "mrope_section": [2, 3, 3], "rope_theta": 1e4}
    config = hf.Qwen2_5_VLConfig(
        text_config=small | heads | {"vocab_size": len(tokenizer), "rope_parameters": rope},
        vision_config=small | {"depth": 1, "num_heads": 2, "out_hidden_size": 32, "fullatt_block_indexes": [0]},
        vision_start_token_id=start,
        image_token_id=image,
        vision_end_token_id=end,
        video_token_id=video,
    )
    folder = tmp_path_factory.mktemp("qwen")
    torch.manual_seed(0)
    hf.Qwen2_5_VLForConditionalGeneration(config).save_pretrained(folder)
    parts = hf.Qwen2VLImageProcessor(), tokenizer, hf.Qwen2VLVideoProcessor()
    hf.Qwen2_5_VLProcessor(*parts, chat_template=template).save_pretrained(folder)
    yield str(folder)
    shutil.rmtree(folder)


@pytest.fixture
def paper(yolo, qwen, engine):
    def make(**settings):
        made = Engine(Settings(preset="paper", detector=yolo, vlm=qwen, **settings))
        made.models.owl = engine.models.owl
        return made

    return make


def test_the_presets_settings():
    settings = Settings(preset="paper", selection="assignment")
    assert (settings.decoupler, settings.anchors, settings.selection) == ("prompted", "grid", "assignment")


@pytest.mark.parametrize("example", [True, False])
def test_qwen_replies_to_the_prompt(paper, photos, example):
    with pytest.raises(LiheError, match="no count and no phrases"):
        paper(prompt_example=example).ground(photos["cat"], "the cat")


def test_qwen_answers_closed_questions_as_its_own_forward_pass_does(paper, photos):
    models = paper(precision="float32").models
    vlm, scene, question = models.vlm, models.scene(Photo.open(photos["cat"])), "Is there a cat?"
    with torch.no_grad():
        inputs = vlm._inputs(question.join(vlm._template), scene.photo.picture)
        yes, no = (vlm._verdict_weights @ vlm.model.base_model(**inputs).last_hidden_state[0, -1]).logsumexp(-1)
    assert scene.ask([question, "Is it?"])[0].item() == pytest.approx((yes - no).item(), abs=1e-5)


def test_qwen_and_the_grid_give_a_batch_of_mixed_sizes_what_they_give_each_photo(paper, photos, tmp_path):
    Image.open(photos["cat"]).rotate(90, expand=True).save(tmp_path / "tall.jpg")  # as many tokens, in other places
    opened = [Photo.open(path) for path in (photos["cat"], photos["coffee"], tmp_path / "tall.jpg")]
    models, said = paper(precision="float32", cache_gb=0).models, []
    for models.batcher.size in (1, 3):
        scenes = [Scene(photo, models) for photo in opened]
        best = [found["probabilities"].max() for found in Scene.look(scenes, "detections")]
        said.append((Scene.ask_each([(scene, f"Is it {scene.photo.name}?") for scene in scenes]), best))
    torch.testing.assert_close(*said)


def test_the_grid_trains_with_equation_3_and_refuses_the_starter_weights(paper, photos, tmp_path):
    engine = paper(decoupler="guided")
    opened = [Photo.open(path) for path in photos.values()]
    course = [Unit(each.digest, each.size, lambda each=each: each, [Lesson(each.name[:-4], "weak")]) for each in opened]
    untrained, points = Checkpoint.untrained(engine.models), []
    trainer = Trainer(engine.models, tmp_path / "run", plot=points.append)
    checkpoint, _ = trainer.train(untrained, lambda: course, Recipe())
    assert (checkpoint.card.design.grounder, checkpoint.card.recipe.weak_loss) == ("paper", "paper")
    assert (checkpoint.card.recipe.epochs, checkpoint.card.recipe.learning_rate) == (25, 1e-4)
    assert points[-1].loss < points[0].loss
    scene = engine.models.scene(opened[0])
    assert len(scene.detections.boxes) == 17  # a tenth of 13 × 13
    assert len(Finder(engine.models, checkpoint).answers(scene, ["a person"], one=True)[0].targets) == 1
    with pytest.raises(ModelError, match=r"small\.pt"):
        paper(checkpoint="starter").ground(photos["cat"], "cat", one=True)
