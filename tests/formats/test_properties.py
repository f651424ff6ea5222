"""Seeded round trips of generated rows, and a bounded run of damaged files through every reader."""

import copy
import json
import pickle
import random
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from format_cases import REVIEWED, SIZE, STORED, TWO_WAY, bring, picture, red_box, save
from lihe.answers import clean_expression
from lihe.formats import read_rows
from lihe.formats.turning import upright_box
from lihe.tasks.exporting import Choice, export
from lihe.tasks.importing import import_files
from lihe.workspace import Workspace

FUZZ_FILES = 40  # for each format, and each of two ways to damage it
seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

letters = st.characters(exclude_categories=["Cc", "Cs", "Cn"]) | st.sampled_from("=+-@'\",;\\ #<&")
words = st.text(letters, min_size=1, max_size=12).filter(str.strip).map(clean_expression)


def spans(side):
    return st.tuples(st.floats(0, side - 4), st.floats(2, side)).map(lambda at: (at[0], min(at[0] + at[1], side)))


boxes = st.tuples(spans(SIZE[0]), spans(SIZE[1])).map(lambda xy: [xy[0][0], xy[1][0], xy[0][1], xy[1][1]])
answers = st.lists(
    st.tuples(words, st.lists(boxes, max_size=3)), min_size=1, max_size=4, unique_by=lambda a: a[0].casefold()
)


@settings(seeded, max_examples=20)
@given(answers, st.sampled_from([None, "train", "testA"]))
@example([("#N/A", []), ("'#REF!", []), ("#NAME?", [])], None)
def test_any_rows_come_back_from_every_two_way_format(said, split):
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder, "workspace")) as workspace:
        rows = [{"image": "a.jpg", "expression": text, "boxes": found, "split": split} for text, found in said]
        assert not bring(workspace, Path(folder), rows).refused
        for name in TWO_WAY:
            export(workspace, out := Path(folder, name), name, Choice(photos=False))
            main = min(file for file in out.iterdir() if file.suffix not in (".txt", ".xml"))
            back = {record.row.expression: record.row.boxes for record in read_rows(main)}
            assert back.keys() == dict(said).keys(), name
            for text, found in said:
                np.testing.assert_allclose(back[text], found, atol=0.01, err_msg=name)


@pytest.mark.parametrize("name", ["csv", "xlsx"])
def test_text_that_reads_like_a_spreadsheet_error_is_told_from_one(workspace, tmp_path, name):
    bring(workspace, tmp_path, [{"image": "a.jpg", "expression": "#REF!", "boxes": [], "note": "#N/A"}])
    export(workspace, out := tmp_path / f"out.{name}", name, Choice(photos=False))
    (row,) = [record.row for record in read_rows(out)]
    assert (row.expression, row.extras["note"]) == ("#REF!", "#N/A")
    (failed := tmp_path / "failed.csv").write_text("image,expression\na.jpg,#REF!")
    assert "spreadsheet error #REF!" in next(iter(read_rows(failed))).reason


@settings(seeded, max_examples=40)
@given(boxes, st.integers(1, len(STORED)))
def test_a_box_on_stored_pixels_turns_with_its_photo(tmp_path, box, turn):
    upright = tuple(map(int, box))
    stored = red_box(save(tmp_path / "a.png", picture(red=upright, blues=[]), turn))
    assert upright_box(stored, SIZE[::-1] if turn > 4 else SIZE, turn) == upright


ODD_VALUES = [None, True, -1, 0, 1e308, -1e308, 1e-320, 10**30, float("nan"), "", "\0", "\ud800", "../..", "a" * 300]
ODD_VALUES += ["http://[", "1", [], [[]], [None], [1, 2, 3, 4], [[1, 2]], {}, {"": {}}]
ODD_BYTES = [b'"', b",", b"\n", b"\r", b"\0", b"\xff", b"[", b"{", b"\\u", b"9" * 5000]


def with_odd_values(value, dice):
    places, waiting = [], [value := copy.deepcopy(value)]
    while waiting:
        holder = waiting.pop()
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            waiting += [holder[key]] if isinstance(holder[key], list | dict) else []
    for holder, key in dice.sample(places, 8):
        holder[key] = dice.choice(ODD_VALUES)
    return value


def with_odd_bytes(content, dice):
    damaged = bytearray(content)
    for _ in range(dice.randint(1, 4)):
        at, other = dice.randrange(len(damaged)), dice.choice([dice.randbytes(1), dice.choice(ODD_BYTES), b""])
        damaged[at : at + dice.choice([0, 1, 1, 1, 20])] = other
    return bytes(damaged)


@pytest.mark.parametrize("name", [*TWO_WAY, "pickle", "zip"])
def test_a_damaged_file_gives_rows_or_refusals_and_never_a_crash(labelled, workspace, tmp_path, name):
    out, dice = tmp_path / ("out.zip" if name == "zip" else "out"), random.Random(name)
    export(labelled, out, {"pickle": "grefcoco", "zip": "rows"}.get(name, name), Choice(only_split="val"))
    files = sorted(out.glob("*.[jcx][sl]*")) or [out]
    originals = {file: file.read_bytes() for file in files}
    dump = pickle.dumps if name == "pickle" else lambda value: json.dumps(value).encode()
    refusals = 0
    for turn in range(2 * FUZZ_FILES):
        file = files[0] if name == "pickle" else dice.choice(files)
        content = originals[file]
        if file.suffix in (".json", ".jsonl") and turn % 2:
            value = list(map(json.loads, content.splitlines())) if name == "rows" else json.loads(content)
            content = dump(with_odd_values(value, dice))
        else:
            content = with_odd_bytes(dump(json.loads(content)) if name == "pickle" else content, dice)
        file.write_bytes(content)
        report = import_files(workspace, [files[0]], dataset=str(turn), trust=REVIEWED)
        assert report.refused or report.rows or report.photos
        refusals += len(report.refused)
        file.write_bytes(originals[file])
    assert refusals
    assert export(workspace, tmp_path / "again", "csv", Choice(labels="all", photos=False)).rows
