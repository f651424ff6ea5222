"""Scores on photos that a checkpoint learned from are kept apart."""

import json

import pytest
from safetensors.numpy import save_file
from typer.testing import CliRunner

from analysis_cases import MISSES, RIGHT, fill
from lihe.checkpoints.cards import HEADER_KEY, Card, Header, Knowledge
from lihe.formats import write_rows
from lihe.photos import Photo
from lihe.workspace import Workspace
from lihe_app.cli import app


@pytest.mark.parametrize("source", ["workspace", "files"])
def test_photos_that_were_trained_on_are_scored_apart_and_the_supervision_is_stated(tmp_path, photos, source):
    folder, seen = tmp_path / "workspace", Photo.open(photos["coffee"]).digest
    card = Card(name="mine", labels={"corrections": 12}, photos=[seen], notes=["Its layouts hold RefCOCO's tests."])
    (folder / "checkpoints").mkdir(parents=True)
    header = Header(card=card, knowledge=Knowledge(), checksum="")
    save_file({}, folder / "checkpoints/mine.safetensors", {HEADER_KEY: header.model_dump_json()})
    scenes = {photos["coffee"]: RIGHT, photos["cat"]: MISSES["wrong_class"]}
    files = [tmp_path / "truth.jsonl", tmp_path / "said.jsonl"] if source == "files" else []
    if files:
        truths = [truth.model_copy(update={"image": str(photo)}) for photo, (truth, _) in scenes.items()]
        answered = [truth.answered(said) for truth, (_, said) in zip(truths, scenes.values(), strict=True)]
        write_rows(files[0], truths)
        write_rows(files[1], [row.model_copy(update={"checkpoint": "mine"}) for row in answered])
    else:
        with Workspace(folder) as workspace:
            for photo, pair in scenes.items():
                fill(workspace, photo, [pair], provenance={"checkpoint": "mine"})

    def evaluate(*options):
        return CliRunner().invoke(app, ["evaluate", *map(str, files), *options], catch_exceptions=False)

    ran = evaluate("--json")
    scores = json.loads(ran.stdout)
    assert (scores["pr"], scores["trained_on"]["pr"], scores["held_out"]["pr"]) == (50, 100, 0)
    assert "trained on the photos of 1 of the 2 rows" in ran.stderr
    assert "Checkpoint mine. Supervision: 12 corrections. Its layouts hold RefCOCO's tests." in evaluate().stdout
