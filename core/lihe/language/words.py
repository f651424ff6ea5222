"""Words, and what kind each is. The closed classes are listed here; the open ones come from a dictionary."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from lemminflect import getAllInflections, getAllLemmas


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COUNTING = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
NUMBERS = {word: number for number, word in enumerate(_COUNTING.split(), start=2)} | {
    "both": 2,
    "twenty": 20,
    "dozen": 12,
}
ARTICLES = _words("a an the this these those some any another")
POSSESSIVES = _words("his her its their my your our")
UNIVERSALS = _words("all every each")
SEPARATORS = _words("and , & ; plus")
PREPOSITIONS = _words(
    "of in on at by to from with without w for near nearby next beside besides between behind above below under "
    "underneath beneath over atop inside outside into onto through across along alongside around against among "
    "amongst towards toward past beyond within off up down out away opposite adjacent before like than as except"
)
_LINKS = _words(
    "that which who whose whom where thats that's whos who's is are was were has have had be being does do not no "
    "but or while it it's he she they him them us me you we i there itself himself herself"
)
FUNCTION_WORDS = ARTICLES | POSSESSIVES | UNIVERSALS | SEPARATORS | PREPOSITIONS | _LINKS | {"'s"}
ORDINALS = _words("first second third fourth fifth sixth seventh last 1st 2nd 3rd 4th 5th 6th")
PLACES = ORDINALS | _words(
    "left right top bottom front back rear middle center centre central upper lower far near leftmost rightmost "
    "topmost bottommost closest nearest farthest furthest closer nearer farther further foreground background "
    "highest lowest left-hand right-hand"
)
# Words about the view itself, which name no thing in it.
FRAME = PLACES | _words(
    "side corner edge row picture pic image photo frame screen camera view way most very just half part end other "
    "others distance directly only partly partially barely slightly visible one ones"
)
# In the order of the colours that `grounding.colours` measures.
COLOURS = {
    word: index
    for index, names in enumerate(
        [
            "black dark",
            "white cream",
            "grey gray silver steel",
            "red maroon burgundy",
            "orange ginger",
            "yellow gold golden",
            "green lime",
            "blue navy teal turquoise",
            "purple violet",
            "pink",
            "brown tan beige khaki wooden",
        ]
    )
    for word in names.split()
}
EVERYONE = {"everyone": "person", "everybody": "person", "everything": "thing"}
PEOPLE = _words(
    "person man woman guy lady boy girl kid child baby dude player toddler adult gentleman skier batter catcher umpire "
    "surfer skater skateboarder snowboarder rider someone male female mom dad mother father grandma grandpa bride "
    "groom teen teenager gal officer cop soldier worker hitter goalie referee ump"
)
# These can also describe another noun, as in "baby elephant".
AGES = _words("baby adult child kid toddler male female mother father teen")
# After a noun, these begin what is said about it: "glass full of milk".
SEQUELS = _words(
    "close full just about almost only also still sit stuck cut set half number visible stands looks lies "
    "lays walks rests plays rides runs leans waits holds"
)
# Words for the view that are things too, when nothing else is named.
SHOWING = _words("screen camera picture photo frame")
# "The back of the bus" is found as the bus is.
ASPECTS = _words("back front rear top bottom side end half part edge corner section portion view row")
WORN = _words(
    "shirt t-shirt tshirt tee top jacket coat sweater hoodie vest dress skirt suit tie uniform jersey apron scarf hat "
    "cap helmet pants jeans shorts trousers shoe boot sock glove glasses sunglasses goggles hair beard mustache sleeve "
    "stripe backpack"
)
# "A bunch of bananas" is one thing, and it looks like bananas.
AMOUNTS = _words("bunch piece slice stack pile half batch group cluster chunk bit set pair bundle heap portion")
# Plural in form, but one thing.
PAIRED = _words(
    "glasses sunglasses eyeglasses goggles scissors pants jeans shorts trousers leggings tights overalls pajamas skis "
    "headphones tongs pliers binoculars chopsticks fries noodles greens stairs blinds clothes handlebars"
)
_ING_NOUNS = _words("building painting ceiling railing awning clothing frosting icing drawing topping dining parking")
# The dictionary has these wrong.
_IRREGULAR = {"women": "woman", "people": "person", "folks": "person", "oxen": "ox", "cattle": "cow"}
_IRREGULAR |= {"leaves": "leaf", "graffiti": "graffiti"}
_TOKEN = re.compile(r"(?<=\w)['’]s\b|\w+(?:(?:-|(?<=\b\w)&|['’](?!s\b))\w+)*|[,&;]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Word:
    text: str  # as the models read it: in lower case, and with a taught word's meaning in its place
    shown: str  # as the user wrote it

    @property
    def is_function(self) -> bool:
        return self.text in FUNCTION_WORDS

    @property
    def is_participle(self) -> bool:
        if self.text in _ING_NOUNS or self.text in PLACES:
            return False
        lemmas = _lemmas(self.text)
        if self.text.endswith(("ing", "ed")) and len(self.text) > 4 and not lemmas:
            return True
        inflected = self.text not in lemmas.get("VERB", [self.text])
        return inflected and not self.text.endswith("s") and (self.text.endswith("ing") or "NOUN" not in lemmas)

    @property
    def is_modifier(self) -> bool:
        """Whether it can stand before a noun to describe it."""
        lemmas = _lemmas(self.text)
        described = self.text in COLOURS or self.text in PLACES or self.text in ("most", "very", "other")
        return described or self.is_participle or "ADJ" in lemmas or ("ADV" in lemmas and "NOUN" not in lemmas)

    @property
    def is_noun(self) -> bool:
        return "NOUN" in _lemmas(self.text) and self.text not in PLACES

    @property
    def is_verb(self) -> bool:
        """Whether it can be a verb such as "sits"."""
        return self.text.endswith("s") and self.text not in _lemmas(self.text).get("VERB", [self.text])

    @property
    def only_follows(self) -> bool:
        """Whether it is a verb or an adverb and nothing else, as "sits" and "nearly" are."""
        kinds = _lemmas(self.text).keys()
        return (self.is_verb and "NOUN" not in kinds) or (self.text.endswith("ly") and kinds == {"ADV"})

    @property
    def compares(self) -> bool:
        """As "smaller" and "leftmost" do."""
        inflected = self.text not in _lemmas(self.text).get("ADJ", [self.text])
        return inflected or self.text in ORDINALS or self.text.endswith("most")

    @property
    def is_plural(self) -> bool:
        return singular(self.text) != self.text

    @property
    def number(self) -> int | None:
        return int(self.text) if self.text.isdecimal() and len(self.text) <= 2 else NUMBERS.get(self.text)

    def as_singular(self) -> Word:
        if not self.is_plural:
            return self
        shown = singular(self.shown.lower())
        return Word(singular(self.text), shown.capitalize() if self.shown[0].isupper() else shown)


def tokenise(text: str) -> list[Word]:
    tokens = _TOKEN.findall(re.sub(r" (['’]) ?(?=s\b)", r"\1", text)) or [text.strip()]
    return [Word(token.lower().replace("’", "'"), token) for token in tokens]


def spoken(words: Iterable[str]) -> str:
    return re.sub(r" (['’][sS]\b|[,;])", r"\1", " ".join(words))


def in_dictionary(word: str) -> bool:
    return bool(_lemmas(word)) or word in FUNCTION_WORDS or word in FRAME or word in COLOURS or word in NUMBERS


def singular(word: str) -> str:
    if word in _IRREGULAR or word in FUNCTION_WORDS:
        return _IRREGULAR.get(word, word)
    if lemmas := _lemmas(word):
        if "NOUN" in lemmas:
            return str(lemmas["NOUN"][0])
        if "ADJ" in lemmas or "VERB" not in lemmas:
            return word
    if len(word) < 3 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    return re.sub(r"ies$", "ys", word)[:-1] if not word.endswith(("ches", "shes", "xes", "sses")) else word[:-2]


def plural(word: str) -> str:
    forms = getAllInflections(word, upos="NOUN").get("NNS", ())
    return next((form for form in forms if form != word), f"{word}s")


@lru_cache(maxsize=50_000)
def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    return dict(getAllLemmas(word))
