import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lihe.decoupling.prompted import parse
from lihe.decoupling.splitter import Splitter
from lihe.errors import LiheError
from lihe.language.lexicon import Lexicon
from lihe.language.words import FUNCTION_WORDS, NUMBERS, PLACES

ALL = None
CASES = {
    "the dog": [("dog", 1)],
    "the two men on the left": [("man on the left", 2)],
    "3 zebras": [("zebra", 3)],
    "both giraffes": [("giraffe", 2)],
    "all the chairs": [("chair", ALL)],
    "elephants": [("elephant", ALL)],
    "everyone": [("person", ALL)],
    "the scissors": [("scissors", 1)],
    "all the way left horse": [("way left horse", 1)],
    "cat and laptop": [("cat", 1), ("laptop", 1)],
    "batter, catcher and umpire": [("batter", 1), ("catcher", 1), ("umpire", 1)],
    "left and right bowls": [("left bowl", 1), ("right bowl", 1)],
    "the men on the left and right": [("man on the left", 1), ("man on the right", 1)],
    "the brown horse and the white one": [("brown horse", 1), ("white horse", 1)],
    "two cups and a plate": [("cup", 2), ("plate", 1)],
    "black and white dog": [("black and white dog", 1)],
    "man in a red shirt and blue jeans": [("man in a red shirt and blue jeans", 1)],
    "the cup between the fork and the knife": [("cup between the fork and the knife", 1)],
    "man holding two dogs": [("man holding two dogs", 1)],
    "the smaller of the three elephants": [("smaller elephant", 1)],
    "a giraffe stands next to a tree": [("giraffe stands next to a tree", 1)],
    "there are two cats": [("cat", 2)],
    "a two decker bus": [("two decker bus", 1)],
    "bottle 3": [("bottle 3", 1)],
    "the women": [("woman", ALL)],
    "girl in glasses and a pink top": [("girl in glasses and a pink shirt", 1)],
    "jar with a red top": [("jar with a red top", 1)],
    "b&w van": [("b&w van", 1)],
    "cat&dog": [("cat", 1), ("dog", 1)],
    "Find THE Red Door": [("red door", 1)],
}


@pytest.fixture(params=["grammar", "starter"])
def split(request, engine):
    """Training must not undo what the grammar gets right."""
    with engine.finder() as finder:
        splitter = Splitter() if request.param == "grammar" else finder.guided.splitter
        return lambda text: splitter.split(finder.lexicon.words(text))


def test_phrases_and_counts(split):
    assert {text: [(part.reading.text, part.count) for part in split(text)] for text in CASES} == CASES


def test_exclusion(split):
    (part,) = split("all the horses except the white one")
    assert (part.reading.text, part.count) == ("horse", ALL)
    assert [each.reading.text for each in part.excluded] == ["white horse"]


@pytest.mark.parametrize(
    ("text", "subject", "landmarks"),
    [
        ("small red cup next to the laptop", "small red cup", ["laptop"]),
        ("the man's shorts", "shorts", ["man"]),
        ("guy blue shirt", "guy", ["blue shirt"]),
        ("the cow ' s ear", "ear", ["cow"]),
        ("the back of a truck", "truck", []),
        ("left of the truck", "thing", ["truck"]),
        ("second from left bottle", "bottle", []),
        ("top row third sink", "row sink", []),
        ("cut off person", "cut off person", []),
        ("a boat sits in the water", "boat", ["water"]),
        ("the car behind the red one", "car", ["red car"]),
        ("white shirt green tie", "white shirt", ["green tie"]),
        ("left girafe", "giraffe", []),
    ],
)
def test_subjects(split, text, subject, landmarks):
    reading = split(text)[0].reading
    assert (reading.subject.text, [each.text for each in reading.landmarks]) == (subject, landmarks)


def test_a_teams_word_is_read_as_its_meaning_and_shown_as_typed():
    (part,) = Splitter().split(Lexicon({"blorp": "man", "zib": "left"}).words("two Blorps on the zib"))
    assert (part.reading.text, part.reading.shown, part.count) == ("man on the left", "Blorp on the zib", 2)


WORDS = sorted([*FUNCTION_WORDS, *PLACES, *NUMBERS, "dog", "dogs", "red", "one", "holding", "pair", "2", "犬", "?"])


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.one_of(st.text(min_size=1).filter(str.strip), st.lists(st.sampled_from(WORDS), min_size=1).map(" ".join)))
def test_any_text_gives_phrases(text):
    parts = Splitter().split(Lexicon().words(text))
    assert parts
    assert all(part.reading.words and part.reading.subject.noun and (part.count or 1) >= 1 for part in parts)


@pytest.mark.parametrize(
    ("reply", "phrases", "noted"),
    [
        ("2\n1. red kite\n2. Child on the left.", {"red kite": 1, "child on the left": 1}, False),
        ("0", {}, False),
        ("None.", {}, False),
        ("**Count: 1**\n- the dog", {"the dog": 1}, False),
        ("2\n1. dog\n2. dog", {"dog": 2}, False),
        ("3\n1. dog", {"dog": 1}, True),
        ("1\n1. dog\n2. dog\n3. dog", {"dog": 1}, True),
        ("2", {"the pets": 2}, True),
    ],
)
def test_a_vlms_reply(reply, phrases, noted):
    found, notes = parse(reply, "the pets")
    assert (found, bool(notes)) == (phrases, noted)


@pytest.mark.parametrize("reply", ["", "I cannot help with that.", "99999"])
def test_a_reply_that_is_no_answer_is_not_taken_for_nothing(reply):
    with pytest.raises(LiheError, match="no count and no phrases"):
        parse(reply, "the pets")
