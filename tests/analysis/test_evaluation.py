import pytest

from analysis_cases import CAT, HAT, MISSES, RIGHT, true_row
from lihe.analysis import Evaluation
from lihe.errors import LiheError

TRUTH = [
    true_row(*[CAT] * (number % 2), image=f"{number // 2}.jpg", kind=("absent", "one")[number % 2])
    for number in range(40)
]
NOTHING = [(row, true_row()) for row in TRUTH]


def test_scores_by_a_key_of_the_rows():
    result = Evaluation(NOTHING)
    assert str(result.intervals["pr"]) == "50.0 (50.0 to 50.0)"  # every photo has one of each
    values = {kind: {name: each.value for name, each in scores.items()} for kind, scores in result.by("kind").items()}
    assert values == {"absent": {"pr": 100, "n_acc": 100}, "one": {"pr": 0, "t_acc": 0, "acc": 0}}


def test_misses_are_listed_by_cause():
    result = Evaluation([*MISSES.values(), RIGHT])
    assert [case.truth.expression for case in result.misses("not_proposed")] == ["the hat"]
    assert "Never proposed" in str(result)


def test_comparison_on_any_metric_numbers_rows_as_they_were_given():
    later = Evaluation((row, true_row(CAT if number < 30 else HAT)) for number, row in enumerate(TRUTH))
    by_pr, by_acc = later.against(Evaluation(NOTHING)), later.against(Evaluation(NOTHING), "acc")
    assert (len(by_pr.fixed), len(by_pr.broken), by_pr.verdict) == (15, 20, "noise")
    assert (by_acc.fixed, by_acc.broken, by_acc.verdict) == (list(range(1, 30, 2)), [], "better")


def test_different_rows_are_not_compared():
    with pytest.raises(LiheError, match="same true rows"):
        Evaluation(NOTHING).against(Evaluation(NOTHING[::-1]))
