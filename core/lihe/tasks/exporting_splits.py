"""Train, validation and test splits for an export: by photo or by group, and the same every time."""

import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from lihe.errors import LiheError
from lihe.formats.ledger import Ledger
from lihe.formats.output import part_of
from lihe.workspace import Item, Workspace, is_held_out

PARTS = ("train", "val", "test")
FOLDER = "folder"

Shares = tuple[float, float, float]


def shares_from(text: str) -> Shares:
    """From "80/10/10", or "80/20" with no test split."""
    try:
        numbers = [float(part) for part in re.split(r"[/,:\s]+", text.replace("%", "").strip())]
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 3) or min(numbers) < 0 or not 0 < sum(numbers) < float("inf"):
        raise LiheError(f'"{text}" is not a split. Give the shares of train, val and test, such as 80/10/10 or 80/20.')
    train, val, test = [*numbers, 0][:3]
    return train, val, test


class Splitter:
    """Show it every photo with `survey`, then ask for each one's split. A held-out photo never goes into train."""

    def __init__(self, workspace: Workspace, groups: Ledger, group_by: str | None, seed: int) -> None:
        self._workspace, self._groups, self._group_by, self._seed = workspace, groups, group_by, seed
        self.has_validation = False
        self._keyed = False

    def survey(self, items: Sequence[Item]) -> None:
        groups = self._groups_of(items)
        self._keyed |= bool(groups)
        # A photo whose rows name two groups joins them.
        roots = sorted({self._root(group) for group in groups})
        for root in roots[1:]:
            self._groups[f"parent {root}"] = roots[0]
        own = self._own(items)
        held = [own if is_held_out(own) else None, *(self._groups.get(f"split {root}") for root in roots)]
        if split := next(filter(None, held), None):
            self.has_validation |= part_of(split) == "val"
            if roots:
                self._groups[f"split {roots[0]}"] = split

    def check(self) -> None:
        if self._group_by and not self._keyed:
            raise LiheError(f'No row has the key "{self._group_by}" to group by. Give one of their keys, or "folder".')

    def split(self, items: Sequence[Item], shares: Shares | None, notes: Counter[str]) -> str | None:
        own = self._own(items)
        if moved := sum(item.split not in (None, own) for item in items):
            notes["rows went into the split of their photo, which has rows in several"] += moved
        if is_held_out(own):
            return own
        groups = self._groups_of(items)
        if self._group_by and not groups:
            notes[f'photos have no "{self._group_by}", and were each split by themselves'] += 1
        group = self._root(groups[0]) if groups else items[0].photo.digest
        if groups and (held := self._groups.get(f"split {group}")):
            return held
        if shares is None:
            return own
        # From the group alone, so that a photo keeps its split as the workspace grows.
        lot = int.from_bytes(hashlib.sha256(f"{self._seed} {group}".encode()).digest()[:6]) / 2**48
        return next(part for part, edge in zip(PARTS, accumulate(shares), strict=True) if lot * sum(shares) < edge)

    def _own(self, items: Sequence[Item]) -> str | None:
        splits = [item.split for item in items if item.split]
        if items[0].photo.held_out and not any(map(is_held_out, splits)):
            members = self._workspace.photos.members(items[0].photo.id)
            splits = [member.split for member in members if member.split]
        return max(splits, key=is_held_out, default=None)

    def _groups_of(self, items: Sequence[Item]) -> list[str]:
        if self._group_by is None:
            return []
        if self._group_by == FOLDER:
            return sorted({posixpath.dirname(item.image) + "/" for item in items})
        values = (item.row_id if self._group_by == "id" else item.extras.get(self._group_by) for item in items)
        return sorted({str(value) for value in values if value not in (None, "")})

    def _root(self, group: str) -> str:
        root = group
        while parent := self._groups.get(f"parent {root}"):
            root = parent
        if root != group:
            self._groups[f"parent {group}"] = root
        return root
