import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis_cases import CAT, HALF_A_DOG, HAT, LEFT_DOG, MISSES, RIGHT, RIGHT_DOG, answer, phrase, traced, true_row
from lihe.analysis import Evaluation
from lihe.analysis.words import head_word
from lihe.metrics import OFFICIAL, PAPER


def diagnosis(truth, said, *others, rules=PAPER):
    return Evaluation([(truth, said), *((row, row) for row in others)], rules).diagnoses[0]


@pytest.mark.parametrize("cause", MISSES)
def test_each_cause_from_an_answer_or_a_row_that_carries_one(cause):
    truth, said = MISSES[cause]
    assert diagnosis(truth, said).cause == cause
    assert diagnosis(truth, traced(truth, said)).cause == cause


def test_plain_rows_claim_no_more_than_they_show():
    found = {cause: diagnosis(truth, truth.answered(said)).cause for cause, (truth, said) in MISSES.items()}
    hidden = ("duplicate", "not_proposed", "wrong_class", "wrong_instance")
    assert found == {cause: "wrong_thing" if cause in hidden else cause for cause in MISSES}


def test_other_rows_of_the_photo_tell_class_from_instance():
    truth = true_row(LEFT_DOG, category="dog")
    others = true_row(RIGHT_DOG, category="dog"), true_row(CAT, category="cat")
    assert diagnosis(truth, true_row(RIGHT_DOG), *others).cause == "wrong_instance"
    assert diagnosis(truth, true_row(CAT), *others).cause == "wrong_class"
    unnamed = true_row(RIGHT_DOG, expression="a brown dog in the middle")
    assert diagnosis(true_row(LEFT_DOG), true_row(RIGHT_DOG), unnamed).cause == "wrong_instance"


def test_a_list_of_things_does_not_lend_its_first_name_to_the_others():
    both = true_row(LEFT_DOG, CAT, expression="the dog and the cat")
    assert diagnosis(true_row(LEFT_DOG), true_row(CAT), both).cause == "wrong_thing"


def test_a_box_on_an_overlapping_neighbour_is_not_loose():
    neighbour = (90, 100, 250, 300)
    assert diagnosis(true_row(LEFT_DOG), true_row(neighbour)).cause == "loose_box"
    assert diagnosis(true_row(LEFT_DOG), true_row(neighbour), true_row(neighbour)).cause == "wrong_instance"


def test_two_boxes_on_one_thing_are_duplicates_even_without_a_trace():
    assert diagnosis(true_row(LEFT_DOG), true_row(LEFT_DOG, (22, 104, 180, 300))).cause == "duplicate"


def test_repeated_phrases_are_not_blamed_for_a_loose_box():
    said = answer(phrase("dog", HALF_A_DOG), phrase("dog", RIGHT_DOG))
    assert diagnosis(true_row(LEFT_DOG, RIGHT_DOG), said).cause == "loose_box"


def test_a_phrase_that_got_no_box():
    assert diagnosis(true_row(HAT), answer(phrase("hat"))).cause == "not_proposed"
    assert diagnosis(true_row(CAT), answer(phrase("cat"))).cause == "missed_target"
    assert diagnosis(true_row(), answer(phrase("hat"))).cause == "false_target"


def test_missing_and_failed_predictions():
    truth = true_row(CAT)
    assert [diagnosis(truth, said).cause for said in (None, truth.failed("broken"))] == ["no_answer"] * 2


def test_the_score_filter_decides_what_was_said():
    assert diagnosis(true_row(CAT), true_row(CAT, scores=[0.4]), rules=OFFICIAL).cause == "missed_target"


def test_a_foreign_answer_key_is_not_a_trace():
    assert diagnosis(true_row(CAT), true_row(HAT, answer={"text": "a cat"})).cause == "wrong_thing"


def test_the_truth_in_each_stages_place():
    mended = {cause: diagnosis(*pair).mended_by - {"phrases"} for cause, pair in MISSES.items()}
    assert mended == {
        "false_target": {"existence", "count", "ceiling"},
        "missed_target": {"existence", "count", "ceiling"},
        "duplicate": {"choice", "boxes", "ceiling"},
        "wrong_count": {"count", "ceiling"},
        "not_proposed": {"detector", "boxes"},
        "wrong_class": {"choice", "boxes", "ceiling"},
        "wrong_instance": {"choice", "boxes", "ceiling"},
        "loose_box": {"choice", "boxes", "ceiling"},
    }
    assert Evaluation([*MISSES.values(), RIGHT, RIGHT]).gains["count"] == 30


def test_mending_one_stage_does_not_hide_anothers_fault():
    assert diagnosis(true_row(CAT), answer(dismissed=[phrase("cat", LEFT_DOG)])).mended_by == {"ceiling"}
    assert diagnosis(true_row(LEFT_DOG, CAT), answer(phrase("pets", LEFT_DOG))).mended_by == {"ceiling"}


def test_the_true_count_drops_the_weakest_box_of_a_plain_row():
    assert "count" in diagnosis(true_row(CAT), true_row(HAT, CAT, scores=[0.2, 0.8])).mended_by
    assert "count" not in diagnosis(true_row(CAT), true_row(HAT, CAT, scores=[0.8, 0.2])).mended_by


boxes = st.lists(st.sampled_from([LEFT_DOG, RIGHT_DOG, CAT, HAT, HALF_A_DOG]), max_size=3, unique=True)
phrases = st.lists(
    st.builds(lambda text, took: phrase(text, *took), st.sampled_from(["dog", "cat"]), boxes), max_size=3
)
answers = st.builds(lambda kept, dismissed: answer(*kept, dismissed=dismissed), phrases, phrases)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.tuples(boxes, st.none() | answers), min_size=1, max_size=6), st.sampled_from([PAPER, OFFICIAL]))
def test_causes_add_up_to_the_misses(cases, rules):
    result = Evaluation([(true_row(*truth), said) for truth, said in cases], rules)
    assert sum(result.causes.values()) == round(len(cases) * (1 - result.scores["pr"] / 100))
    assert all(result.scores["pr"] + gain <= 100.001 for gain in result.gains.values())


@pytest.mark.parametrize(
    ("text", "head"),
    [
        ("the two brown dogs lying on the left", "dog"),
        ("left most glasses", "glass"),
        ("the man's red shirt", "shirt"),
        ("woman holding an umbrella", "woman"),
        ("bus behind the car", "bus"),
        ("far left", None),
        ("左边的狗", None),
    ],
)
def test_head_word(text, head):
    assert head_word(text) == head
