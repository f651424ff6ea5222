import pytest

from lihe.metrics import OFFICIAL, PAPER, Rules, judge, summarise
from lihe.rows import Row

A = (0, 0, 10, 10)
TOP_HALF = (0, 0, 10, 5)


def said(*boxes, scores=None, **fields):
    return Row(image="a.jpg", expression="it", boxes=list(boxes), scores=scores or [0.9] * len(boxes), **fields)


WORKED = {
    "the score filter": ([], said(A, scores=[0.6]), 0, 1),
    "exactly a half counts": ([A], said(TOP_HALF), 1, 1),
    "a duplicate is a false positive": ([A], said(A, TOP_HALF), 2 / 3, 2 / 3),
    "generalised IoU is lower": ([(0, 0, 100, 100)], said((18, 18, 118, 118)), 1, 0),
    "matching is greedy": ([A, (4, 0, 14, 10)], said((1, 0, 11, 10), (0, 0, 6, 10)), 1 / 2, 1 / 2),
}


@pytest.mark.parametrize("name", WORKED)
def test_worked_case(name):
    truth, prediction, default, official = WORKED[name]
    assert judge(truth, prediction).f1 == pytest.approx(default)
    assert judge(truth, prediction, OFFICIAL).f1 == pytest.approx(official)


@pytest.mark.parametrize(("rules", "n_acc"), [(PAPER, 0), (OFFICIAL, 100)])
def test_worked_totals(rules, n_acc):
    totals = summarise(judge(truth, prediction, rules) for truth, prediction, *_ in WORKED.values())
    assert (totals["pr"], totals["n_acc"], totals["t_acc"]) == (40, n_acc, 100)


def test_a_metric_with_no_rows_is_undefined():
    assert summarise([]) == {"pr": None, "n_acc": None, "t_acc": None, "acc": None}
    assert summarise([judge([], said())]) == {"pr": 100, "n_acc": 100, "t_acc": None, "acc": None}


@pytest.mark.parametrize(
    "prediction",
    [None, Row(image="a.jpg", expression="it"), Row(image="a.jpg", expression="it", unplaced=["it"]), said(error="x")],
)
def test_no_answer_is_not_no_target(prediction):
    assert summarise([judge([], prediction), judge([A], prediction)]) == {"pr": 0, "n_acc": 0, "t_acc": 0, "acc": 0}


def test_rec_takes_the_best_scoring_box_strictly_above_a_half():
    elsewhere = (50, 50, 60, 60)
    assert judge([A], said(elsewhere, A, scores=[0.2, 0.3])).top_hit
    assert not judge([A], said(elsewhere, A, scores=[0.3, 0.2])).top_hit
    assert not judge([A], said(TOP_HALF)).top_hit


def test_one_box_cannot_match_two_targets():
    assert judge([A, (1, 0, 11, 10)], said(A)).f1 == pytest.approx(2 / 3)


def test_the_score_threshold_is_inclusive_and_a_setting():
    assert judge([A], said(A, scores=[0.7]), OFFICIAL).right
    assert not judge([A], said(A, scores=[0.7]), Rules(min_score=0.8)).right
