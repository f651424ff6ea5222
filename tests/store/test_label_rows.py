"""Labelling a file of rows."""

import json
import multiprocessing
import threading
from contextlib import closing

import pytest

from generated import ScriptedEngine, answer, photo, scripted_engine
from lihe import Settings
from lihe.errors import LiheError, ModelError
from lihe.photos import Photo
from lihe.tasks.labelling import Processes, label_file, label_rows


@pytest.fixture
def rows_file(tmp_path):
    def write(rows, photos=6):
        for number in range(photos):
            (tmp_path / f"{number}.png").write_bytes(photo(number).data)
        file = tmp_path / "rows.jsonl"
        file.write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))
        return file

    return write


def shuffled(count):
    return [{"id": n, "image": f"{n * 5 % 6}.png", "expression": f"thing {n}"} for n in range(count)]


def read(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


def test_a_photos_rows_are_answered_together_and_come_back_in_order(rows_file, monkeypatch):
    monkeypatch.setattr("lihe.workspace.spool.PAGE", 4)
    engine = ScriptedEngine()
    rows = list(label_rows(engine, rows_file(shuffled(30))))
    assert [row.id for row in rows] == list(range(30))
    assert [len(expressions) for _, expressions in engine.asked] == [5] * 6
    for row in rows:
        said = answer(row.expression, f"{photo(int(row.image[0])).digest} scripted")
        assert (row.boxes, row.confidence) == ([target.box for target in said.targets], said.confidence)


def test_what_a_row_says_is_not_read_and_its_other_keys_are_kept(rows_file):
    asked = {"image": "1.png", "expression": "the dog", "kind": "open", "split": "val", "answer": "yes", "note": None}
    known = {"boxes": [[1, 2, 3, 4]], "phrases": ["x"], "v": 0, "label_source": "person", "error": "old"}
    bare, told, wrong = label_rows(ScriptedEngine(), rows_file([asked, asked | known, asked | {"boxes": [[9, 9, 0]]}]))
    assert bare == told == wrong
    assert bare.as_dict().items() >= (asked | {"checkpoint": "scripted"}).items()


def test_one_and_trace_reach_the_rows(rows_file):
    rows = list(label_rows(ScriptedEngine(), rows_file(shuffled(8)), one=True, trace=True))
    assert {len(row.boxes) for row in rows} == {1}
    assert [row.extras["answer"]["expression"] for row in rows] == [row.expression for row in rows]


class Fussy(ScriptedEngine):
    def ground_many(self, photo, expressions, one=False):
        if "a bug" in expressions:
            raise IndexError("out of range")
        return super().ground_many(photo, expressions, one)


@pytest.mark.parametrize("batch_size", [1, 4])
def test_a_row_that_fails_costs_only_itself(rows_file, tmp_path, batch_size):
    (tmp_path / "cut.png").write_bytes(photo(1).data[:60])
    cases = [
        ({"image": "gone.png", "expression": "a", "boxes": [[1, 1, 2, 2]]}, "gone.png: the photo cannot be read"),
        ({"image": "cut.png", "expression": "a"}, "cut.png: the photo is damaged"),
        ({"image": "nul\0.png", "expression": "a"}, "cannot be read"),
        ({"image": "1.png", "expression": " "}, "empty"),
        ({"image": "1.png", "expression": "a" * 1001}, "limit"),
        ({"image": "1.png", "expression": "a bug"}, "IndexError"),
        ({"image": "1.png"}, "line 7: expression"),
        ("{not json", "line 8: this is not JSON"),
    ]
    file = rows_file([*(row for row, _ in cases), *({"image": f"{n}.png", "expression": "the dog"} for n in (1, 2))])
    labelled = label_file(Fussy(batch_size=batch_size), file, tmp_path / "out.jsonl")
    *failed, good, other = read(tmp_path / "out.jsonl")
    assert (labelled.rows, labelled.failed) == (10, 8)
    for row, (_, message) in zip(failed, cases, strict=True):
        assert message in row["error"]
        assert "boxes" not in row
    assert "boxes" in good
    assert "boxes" in other


def test_photos_reach_the_engine_in_batches_and_a_long_list_takes_several_turns(rows_file):
    class Counting(ScriptedEngine):
        def ground_photos(self, asked, one=False):
            turns.append([len(expressions) for _, expressions in asked])
            return super().ground_photos(asked, one)

    turns = []
    file = rows_file([*shuffled(6), *({"image": "0.png", "expression": f"more {n}"} for n in range(40))])
    assert list(label_rows(Counting(batch_size=4), file)) == list(label_rows(ScriptedEngine(), file))
    assert turns == [[32, 1, 1, 1], [9], [1, 1]]


class Dying(ScriptedEngine):
    def ground_many(self, photo, expressions, one=False):
        if len(self.asked) == 4:
            raise ModelError("The model is gone.")
        return super().ground_many(photo, expressions, one)


@pytest.mark.parametrize(("checkpoint", "photos"), [("scripted", 2), ("another", 6)])
def test_a_stopped_file_goes_on_unless_the_model_is_another(rows_file, tmp_path, checkpoint, photos):
    file, out = rows_file(shuffled(12)), tmp_path / "out" / "answers.jsonl"
    (tmp_path / "0.png").unlink()
    with pytest.raises(ModelError):
        label_file(Dying(), file, out)
    assert not out.exists()
    (tmp_path / "0.png").write_bytes(photo(0).data)
    engine = ScriptedEngine(checkpoint)
    label_file(engine, file, out)
    assert len(engine.asked) == photos  # with the same model: the one that was missing, and the last
    assert read(out) == [row.as_dict() for row in label_rows(ScriptedEngine(checkpoint), file)]
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(("name", "message"), [("rows.jsonl", "would be lost"), ("a.csv", "JSON Lines"), ("", "plain")])
def test_a_wrong_output_is_refused_before_any_work(rows_file, tmp_path, name, message):
    engine = ScriptedEngine()
    with pytest.raises(LiheError, match=message):
        label_file(engine, rows_file(shuffled(1)), tmp_path / name)
    assert engine.asked == []


def test_the_next_photo_is_decoded_while_this_one_is_answered(rows_file, monkeypatch):
    decoded, pixels = threading.Event(), Photo.pixels

    def noting(self, longest=None):
        if self.name == "5.png":
            decoded.set()
        return pixels(self, longest)

    class Waiting(ScriptedEngine):
        def ground_many(self, photo, expressions, one=False):
            assert decoded.wait(30)
            return super().ground_many(photo, expressions, one)

    monkeypatch.setattr(Photo, "pixels", noting)
    assert [row.error for row in label_rows(Waiting(), rows_file(shuffled(2)))] == [None, None]


def test_worker_processes_give_what_one_does_and_go_on_after_a_death(rows_file, tmp_path):
    def kill(stage, done, total):
        if (stage, done) == ("Labelling", 2):
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()

    others = set(multiprocessing.active_children())
    file = rows_file([{"image": f"{n % 50}.png", "expression": f"thing {n}"} for n in range(100)], photos=49)
    alone, out = label_file(ScriptedEngine(), file, tmp_path / "alone.jsonl"), tmp_path / "spread.jsonl"
    with closing(Processes(2, Settings(checkpoint="untrained"), scripted_engine)) as workers:
        with pytest.raises(LiheError, match="A worker died"):
            label_file(workers, file, out, progress=kill)
        assert label_file(workers, file, out) == alone
    assert out.read_bytes() == (tmp_path / "alone.jsonl").read_bytes()
    assert set(multiprocessing.active_children()) == others
