import json
from dataclasses import replace

import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from lihe import LiheError, Settings
from lihe.checkpoints.cards import Encoder
from lihe.checkpoints.catalogue import Catalogue
from lihe.checkpoints.checkpoint import Checkpoint
from lihe.errors import ModelError
from lihe.photos import Photo
from lihe.tasks.checkpoints import add_checkpoint, put_in_use
from lihe.tasks.teaching import concept_name, teach


@pytest.fixture
def catalogue():
    return Catalogue(Settings())


@pytest.fixture
def file(catalogue, tmp_path):
    catalogue.export("starter", tmp_path / "from a friend.safetensors")
    return tmp_path / "from a friend.safetensors"


def test_export_import_use_and_go_back(catalogue, file, lihe):
    assert file.stat().st_size < 10**7
    assert [add_checkpoint(Settings(), file) for _ in range(2)] == ["from-a-friend", "from-a-friend-1"]
    put_in_use(Settings(), "from-a-friend")
    assert any(line.split()[:2] == ["*", "from-a-friend"] for line in lihe("checkpoints", "list").stdout.splitlines())
    put_in_use(Settings(), "starter")
    assert catalogue.active == "starter"


@pytest.mark.parametrize("name", ["../out", "Starter", "a/b", ""])
def test_a_name_cannot_leave_the_folder_or_take_anothers(file, name):
    with pytest.raises(LiheError, match=r"cannot name|already"):
        add_checkpoint(Settings(), file, name)


def test_one_made_for_other_features_is_refused_saying_which(file):
    loaded = Checkpoint.load(file)
    card = loaded.card.model_copy(update={"encoders": {"owl": Encoder(name="another/owl", revision="0")}})
    replace(loaded, card=card).save(file)
    with pytest.raises(ModelError, match=r"another/owl.*google/owlvit"):
        add_checkpoint(Settings(), file)


@pytest.mark.parametrize(
    "harm", [lambda data: data[:-4] + b"\x01\x02\x03\x04", lambda data: data[:5000], lambda _: b""]
)
def test_a_damaged_one_is_refused(file, harm):
    file.write_bytes(harm(file.read_bytes()))
    with pytest.raises(ModelError, match="damaged"):
        Checkpoint.load(file)


def test_a_newer_format_and_other_tensors_are_told_apart(file, tmp_path):
    with safe_open(file, "pt") as opened:
        header = json.loads(opened.metadata()["lihe"]) | {"format": 99}
    for metadata, cause in [({"lihe": json.dumps(header)}, "newer release"), (None, "not a LIHE Studio checkpoint")]:
        save_file(load_file(file), tmp_path / "other", metadata)
        with pytest.raises(ModelError, match=cause):
            Checkpoint.load(tmp_path / "other")


def test_a_taught_thing_works_at_once_with_places_and_counts(variant, photos, slang, tmp_path):
    Image.open(photos["cat"]).crop((30, 0, 400, 290)).save(tmp_path / "crop.png")
    engine = variant()
    assert teach(engine, "Flurbs", [Photo.open(tmp_path / "crop.png"), Photo.open(photos["cat"])]) == "taught-1"
    answers = engine.ground_many(slang[0].source(), ["the left flurb", "flurb on the right", "two flurbs"])
    assert [sorted(target.box[0] > 360 for target in each.targets) for each in answers] == [[0], [1], [0, 1]]
    assert all(target.box[3] < 300 for each in answers for target in each.targets)
    assert engine.ground(photos["coffee"], "a flurb").status == "nothing"


@pytest.mark.parametrize("name", ["", "left", "the thing", "two", "?"])
def test_what_cannot_name_a_thing(name):
    with pytest.raises(LiheError, match="cannot name"):
        concept_name(name)
