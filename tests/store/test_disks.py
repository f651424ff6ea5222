"""Disks that are full, read-only or shared, and databases that are damaged or of another release."""

import errno
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest

from faults import check_sound
from generated import ScriptedEngine, fill, photo
from lihe import LiheError
from lihe.tasks import labelling
from lihe.workspace import Label, Workspace, WorkspaceError, database
from lihe.workspace.database import on_network_drive
from lihe.workspace.migrations import MIGRATIONS

BOX = Label(boxes=[(1, 1, 9, 9)])


@pytest.fixture
def disk(tmp_path):
    """A real file system of 3 MB. Permissions would not stop root, and no quota fills as a disk does."""
    folder = tmp_path / "small disk"
    folder.mkdir()
    if (
        not shutil.which("mount")
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "lihe", folder]).returncode
    ):
        pytest.skip("Only root on Linux can mount a small disk.")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def use_up(disk):
    with pytest.raises(OSError) as full:
        (disk / "filler").write_bytes(bytes(4_000_000))
    assert full.value.errno == errno.ENOSPC


def save_until_refused(workspace, items, saved):
    for item in items:
        saved.append(workspace.reviews.save(item.id, BOX, version=0, reviewer="first"))


def test_a_full_disk_refuses_a_save_by_name_and_takes_it_later(disk):
    with Workspace(disk / "workspace") as workspace:
        items, saved = fill(workspace, range(1), [f"thing {number}" for number in range(20)]), []
        use_up(disk)
        with pytest.raises(WorkspaceError, match="is on a full disk"):
            save_until_refused(workspace, items, saved)
        with pytest.raises(WorkspaceError, match=r"9\.png cannot be copied .*No space left"):
            workspace.photos.add(photo(9))
        assert workspace.items.statuses()["reviewed"] == len(saved)
        (disk / "filler").unlink()
        save_until_refused(workspace, items[len(saved) :], saved)
        assert workspace.items.statuses()["reviewed"] == 20
    check_sound(disk / "workspace")


def test_a_workspace_on_a_full_disk_says_so_when_it_is_opened(disk):
    Workspace(disk / "workspace").close()
    use_up(disk)
    for folder in ("workspace", "new"):
        with pytest.raises(WorkspaceError, match="full"):
            Workspace(disk / folder)


def test_a_batch_that_fills_the_disk_goes_on_once_there_is_room(disk):
    with Workspace(disk / "workspace") as workspace:
        fill(workspace, range(20), ["the dog"])

        def fill_disk(stage, done, total):
            if done == 5:
                use_up(disk)

        job = labelling.start(workspace, labelling.Batch())
        with pytest.raises(WorkspaceError, match="full disk"):
            labelling.run(workspace, ScriptedEngine, job.id, fill_disk)
        assert "full disk" in labelling.summary(workspace.jobs.get(job.id))
        (disk / "filler").unlink()
        assert labelling.start(workspace, labelling.Batch()).id == job.id
        assert labelling.run(workspace, ScriptedEngine, job.id).state == "done"
        assert workspace.items.statuses()["predicted"] == 20


def test_a_backup_to_a_full_disk_leaves_nothing_there(workspace, predicted, disk):
    predicted([0.5])
    use_up(disk)
    with pytest.raises(LiheError, match=r"backup .* could not be written"):
        workspace.backup(disk / "copy")
    assert [file.name for file in disk.iterdir()] == ["filler"]


@pytest.mark.parametrize("crashed", [False, True])
def test_a_read_only_workspace_can_be_read_and_backed_up(workspace, predicted, disk, tmp_path, crashed):
    first, second = predicted([0.5, 0.6])
    workspace.reviews.save(first.id, BOX, version=0, reviewer="first")
    if not crashed:  # else the review is still in the write-ahead log
        workspace.close()
    shutil.copytree(workspace.folder, disk / "workspace")
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    with Workspace(disk / "workspace") as frozen:
        assert frozen.items.get(first.id).review.boxes == BOX.boxes
        with pytest.raises(WorkspaceError, match="is read-only, so nothing can be saved"):
            frozen.reviews.save(second.id, BOX, version=0, reviewer="first")
        with pytest.raises(WorkspaceError, match="Read-only"):
            frozen.photos.add(photo(9))
        assert frozen.backup(tmp_path / "copy").items == 2
    with pytest.raises(WorkspaceError, match=r"cannot be made \(Read-only"):
        Workspace(disk / "new")


def test_a_workspace_of_a_newer_release_is_refused_untouched(tmp_path):
    Workspace(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "lihe.db")) as db:
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    before = (tmp_path / "lihe.db").read_bytes()
    with pytest.raises(WorkspaceError, match="newer release"):
        Workspace(tmp_path)
    assert (tmp_path / "lihe.db").read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda data: b"not SQLite" * 100, "is no database"), (lambda data: data[: len(data) // 2], "damaged lihe.db")],
)
def test_a_damaged_database_points_to_the_backup(workspace, predicted, spoil, message):
    predicted([0.5])
    workspace.close()
    file = workspace.folder / "lihe.db"
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(WorkspaceError, match=f"{message}.*lihe backup"):
        Workspace(workspace.folder).items.find()


def test_a_later_migration_keeps_the_labels_and_a_failed_one_changes_nothing(workspace, predicted, monkeypatch):
    (item,) = predicted([0.5])
    workspace.reviews.save(item.id, BOX, version=0, reviewer="first")

    def adds(db):
        db["items"].add_column("later", str)
        db.executescript("CREATE TABLE later (id); CREATE INDEX later_by_id ON later (id);")

    def fails(db):
        raise KeyboardInterrupt

    def schema():
        with closing(sqlite3.connect(workspace.folder / "lihe.db")) as db:
            return db.execute("PRAGMA user_version").fetchone()[0], "\n".join(db.iterdump()).count("later") > 0

    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, adds, fails])
    with pytest.raises(KeyboardInterrupt):
        Workspace(workspace.folder)
    assert schema() == (len(MIGRATIONS), False)
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, adds])
    for _ in range(2):  # a second run of it would fail
        with Workspace(workspace.folder) as migrated:
            assert migrated.items.get(item.id).review.boxes == BOX.boxes
    assert schema() == (len(MIGRATIONS) + 1, True)


def mount(place, kind, options="rw"):
    return SimpleNamespace(mountpoint=place, fstype=kind, opts=options)


@pytest.mark.parametrize(
    ("folder", "shared"),
    [
        (Path("/home/a"), True),
        (Path("/home/scratch/a"), False),
        (Path("/homely"), False),
        (Path("/mnt/remote/a"), True),
        (Path("/mnt/usb/a"), False),
        (PureWindowsPath(r"\\server\share\a"), True),
        (PureWindowsPath(r"Z:\a"), True),
        (PureWindowsPath(r"C:\a"), False),
    ],
)
def test_a_network_drive_is_known_by_its_nearest_mount(folder, shared):
    mounts = [
        *(mount("/", "ext4"), mount("/home", "autofs"), mount("/home", "nfs4"), mount("/home/scratch", "xfs")),
        *(mount("/mnt/remote", "fuse.sshfs"), mount("/mnt/usb", "fuseblk")),
        *(mount("C:\\", "NTFS", "rw,fixed"), mount("Z:\\", "NTFS", "rw,remote")),
    ]
    assert on_network_drive(folder, mounts) == shared


def test_the_journal_follows_the_drive_that_the_workspace_is_on(tmp_path, monkeypatch):
    for kind, logged in (("ext4", True), ("nfs4", False), ("ext4", True)):
        monkeypatch.setattr(psutil, "disk_partitions", lambda all, kind=kind: [mount(tmp_path.anchor, kind)])
        with Workspace(tmp_path) as workspace:
            fill(workspace, range(1), [f"thing {workspace.items.count()}"])
            assert (tmp_path / "lihe.db-wal").exists() == logged
    with Workspace(tmp_path) as workspace:
        assert workspace.items.count() == 3
