"""`lihe backup`. One made while eight people save is in test_kills.py."""

import shutil

import pytest

from faults import check_sound
from generated import fill, photo
from lihe import LiheError
from lihe.workspace import Label, Workspace


@pytest.mark.parametrize("name", ["copy", "copy.zip"])
def test_the_copy_opens_elsewhere_without_the_original(workspace, predicted, tmp_path, name):
    (item,) = predicted([0.5])
    workspace.reviews.save(item.id, Label(boxes=[]), version=0, reviewer="first")
    (outside := tmp_path / "7.png").write_bytes(photo(7).data)
    workspace.photos.add(photo(7), in_place=outside)
    for file in ("checkpoints/active.txt", "cache/features", "users.json"):
        (workspace.folder / file).parent.mkdir(exist_ok=True)
        (workspace.folder / file).write_text("mine")
    workspace.backup(tmp_path / name)
    workspace.close()
    shutil.rmtree(workspace.folder)
    outside.unlink()

    elsewhere = tmp_path / "another machine"
    (shutil.unpack_archive if name.endswith(".zip") else shutil.move)(tmp_path / name, elsewhere)
    check_sound(elsewhere)
    with Workspace(elsewhere) as copy:
        assert (copy.photos.count(), copy.items.get(item.id).review.boxes) == (2, [])
    assert (elsewhere / "checkpoints/active.txt").read_text() == (elsewhere / "users.json").read_text() == "mine"
    assert not (elsewhere / "cache").exists()


def test_a_job_that_was_running_can_go_on_in_the_copy(workspace, tmp_path):
    with workspace.jobs.running(workspace.jobs.create("label", {}).id) as job:
        workspace.backup(tmp_path / "copy")
        with Workspace(tmp_path / "copy") as copy:
            assert (copy.jobs.get(job.id).state, workspace.jobs.get(job.id).state) == ("interrupted", "running")


def test_a_missing_photo_is_named_and_its_labels_are_copied(workspace, tmp_path, command):
    fill(workspace, range(2), ["the dog"])[0].photo.path.unlink()
    ran = command("backup", tmp_path / "copy")
    assert (ran.exit_code, "Copied 2 items" in ran.stdout) == (1, True)
    assert "0.png: the photo is missing" in ran.stderr


def test_nothing_is_overwritten_and_no_copy_goes_inside(workspace, tmp_path):
    workspace.backup(tmp_path / "copy")
    with pytest.raises(LiheError, match="never overwrites"):
        workspace.backup(tmp_path / "copy")
    with pytest.raises(LiheError, match="inside the workspace"):
        workspace.backup(workspace.folder / "copy")
