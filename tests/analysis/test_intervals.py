import numpy as np
import pytest

from lihe.analysis import compare, interval


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize("photos", [400, 6000])
def test_independent_rows_give_the_textbook_interval(photos):
    estimate = interval(range(photos), np.arange(photos) % 2)
    assert estimate.value == 50
    assert width(estimate) == pytest.approx(2 * 1.96 * 50 / photos**0.5, rel=0.12)


def test_repeating_a_photos_rows_adds_no_certainty():
    right = np.arange(40) % 2
    repeated = interval(np.repeat(range(40), 10).tolist(), np.repeat(right, 10))
    assert width(repeated) == pytest.approx(width(interval(range(40), right)))


def test_a_perfect_score_is_still_uncertain():
    assert interval(range(10), [True] * 10).low == pytest.approx(69.2, abs=0.1)
    assert interval(range(10), [False] * 10).high == pytest.approx(30.8, abs=0.1)


def test_too_few_photos_give_no_interval():
    assert interval(["a", "b"] * 50, [True, False] * 50).low is None


def test_comparison_lists_what_changed():
    result = compare("abcdef", before=[1, 1, 0, 0, 0, 1], after=[1, 0, 1, 1, 0, 1])
    assert (result.fixed, result.broken, result.verdict) == ([2, 3], [1], "noise")
    assert result.difference.value == pytest.approx(result.after - result.before)


def test_fixes_count_as_evidence_only_when_spread_over_photos():
    before, after = np.zeros(200, bool), np.arange(200) < 20
    spread, bunched = [row % 20 for row in range(200)], [row // 10 for row in range(200)]
    assert compare(spread, before, after).verdict == "better"
    assert compare(spread, after, before).verdict == "worse"
    assert compare(bunched, before, after).verdict == "noise"


def test_no_change_is_noise():
    result = compare(range(30), [True] * 30, [True] * 30)
    assert (result.p_value, result.difference.low, result.difference.high) == (1, 0, 0)
