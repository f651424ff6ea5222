"""A facet sorts cases into groups. Every figure is about one group, or about where several meet."""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lihe.analysis.cases import Case
from lihe.analysis.intervals import Indices
from lihe.analysis.words import CLASS_KEYS, POSITIONS, head_word, position_kinds, stated_classes, words_of
from lihe.boxes import area

MAX_GROUPS = 30
MAX_KEYS = 30
OTHERS = "(all others)"
TARGETS = ("none", "one", "many")
SIZES = ("under 1% of the photo", "1 to 5%", "5 to 20%", "over 20%")
LENGTHS = ("1 or 2 words", "3 to 5 words", "6 to 9 words", "10 or more words")


@dataclass(frozen=True)
class Facet:
    title: str
    groups: dict[str, Indices]

    @classmethod
    def of(cls, title: str, values: Iterable[Iterable[str]], order: Iterable[str] | None = None) -> Facet:
        """From the groups that each case is in. Without an order, the largest come first."""
        members: dict[str, list[int]] = defaultdict(list)
        for index, names in enumerate(values):
            for name in set(names):
                members[name].append(index)
        names = sorted(members, key=lambda name: (-len(members[name]), name)) if order is None else order
        return cls(title, {name: np.array(members[name], dtype=np.intp) for name in names if name in members})

    def largest(self) -> Facet:
        """With a long tail of small groups joined into one."""
        if len(self.groups) <= MAX_GROUPS + 1:
            return self
        groups = list(self.groups.items())
        tail = np.unique(np.concatenate([members for _, members in groups[MAX_GROUPS:]]))
        return Facet(self.title, dict(groups[:MAX_GROUPS]) | {OTHERS: tail})


def slices(cases: Sequence[Case]) -> dict[str, Facet]:
    """The facets that depend on the truth alone."""
    words = [words_of(case.truth.expression) for case in cases]
    facets = {
        "targets": Facet.of("Targets", ([TARGETS[min(len(case.true_boxes), 2)]] for case in cases), TARGETS),
        "size": Facet.of("Smallest target", map(_size, cases), SIZES),
        "length": Facet.of("Sentence length", ([LENGTHS[bisect_left((2, 5, 9), len(w))]] for w in words), LENGTHS),
        "position": Facet.of("Position words", (position_kinds(w) or ["none"] for w in words), [*POSITIONS, "none"]),
        "class": Facet.of("Class", map(_classes, cases)).largest(),
    }
    return {key: facet for key, facet in (facets | _key_facets(cases)).items() if facet.groups}


def _size(case: Case) -> list[str]:
    if not case.true_boxes or case.size is None:
        return []
    share = min(map(area, case.true_boxes)) / (case.size[0] * case.size[1])
    return [SIZES[bisect_right((0.01, 0.05, 0.2), share)]]


def _classes(case: Case) -> list[str]:
    row = case.truth
    return stated_classes(row) or list(filter(None, map(head_word, row.phrases or [row.expression])))


def row_keys(case: Case) -> dict[str, Any]:
    """The further keys of a case's rows. The truth's win."""
    keys = (case.prediction.extras if case.prediction else {}) | case.truth.extras | {"split": case.truth.split}
    return {key: value for key, value in keys.items() if value is not None and not isinstance(value, dict)}


def _key_facets(cases: Sequence[Case]) -> dict[str, Facet]:
    columns: dict[str, dict[int, Any]] = defaultdict(dict)
    for index, case in enumerate(cases):
        for key, value in row_keys(case).items():
            columns[key][index] = value
    facets = {}
    for key in sorted(columns, key=lambda key: -len(columns[key]))[:MAX_KEYS]:
        column = columns[key]
        if key in CLASS_KEYS and isinstance(next(iter(column.values())), str | list):
            continue
        facet = Facet.of(key, (_names(column[index]) if index in column else () for index in range(len(cases))))
        if len(facet.groups) > MAX_GROUPS and _is_measure(key, column):
            facet = _quartiles(key, column)
        # One group that holds every case, or a great many with one case each, say nothing.
        sizes = [len(members) for members in facet.groups.values()]
        if sizes != [len(cases)] and (len(sizes) <= MAX_GROUPS or max(sizes) > 1):
            facets[f"key:{key}"] = facet.largest()
    return facets


def _names(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each if isinstance(each, str) else json.dumps(each) for each in values if not isinstance(each, list | dict)]


def _is_measure(key: str, column: dict[int, Any]) -> bool:
    numbers = all(isinstance(value, int | float) and abs(value) < 1e300 for value in column.values())
    return numbers and key.casefold().rpartition("_")[2] not in ("id", "ids")


def _quartiles(key: str, column: dict[int, Any]) -> Facet:
    rows, values = np.array(list(column), dtype=np.intp), np.array(list(column.values()), dtype=float)
    quarter = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    parts = [quarter == each for each in np.unique(quarter)]
    return Facet(key, {f"{values[part].min():.10g} to {values[part].max():.10g}": rows[part] for part in parts})
