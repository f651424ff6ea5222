"""One kill of each kind, and a crowd. `benchmarks/faults.py` makes a hundred kills, and holds the checks."""

import random

import pytest

import faults
import victims


@pytest.mark.parametrize("kill", [faults.kill_saving, faults.kill_importing, faults.kill_labelling])
def test_a_kill_loses_nothing_that_was_acknowledged(tmp_path, kill):
    assert kill(tmp_path, 1, random.Random(0))


def test_killed_training_goes_on_to_the_same_weights(tmp_path, engine, photos):
    faults.add_lessons(tmp_path / "training", engine, photos)
    assert faults.kill_and_resume(victims.train, tmp_path / "training", 1, random.Random(0))


def test_eight_reviewers_beside_a_batch_training_and_a_backup(tmp_path, engine, photos):
    faults.add_lessons(tmp_path / "team", engine, photos)
    assert len(faults.crowd(tmp_path / "team").boxes) >= faults.REVIEWERS


def test_the_check_sees_a_lost_save(workspace, predicted):
    (item,) = predicted([0.5])
    with pytest.raises(AssertionError):
        faults.Saves({(item.id, 1): (1, 1, 9, 9)}).check(workspace.folder)
