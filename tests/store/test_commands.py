"""What the commands say of a workspace."""

import pytest

from generated import fill
from lihe import LiheError


@pytest.mark.parametrize("words", ["status", "datasets", "export out.zip", "student --class car", "train"])
def test_a_mistyped_workspace_is_named_and_not_made(command, tmp_path, words):
    with pytest.raises(LiheError, match=r"There is no workspace at .*typo"):
        command(*words.split(), "--workspace", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_data_sets_are_listed_with_their_sizes(workspace, command):
    fill(workspace, range(1), ["the dog", "the cat"], "pets")
    assert command("datasets").stdout == "pets: 1 photo, 2 items; splits: none\n"
