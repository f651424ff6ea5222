"""Constructed cases for the analysis tests: a 600x400 scene with two dogs, a cat and a hat."""

from lihe.answers import Answer, Candidate, Phrase, Question, Target, Trace
from lihe.rows import Row

LEFT_DOG, RIGHT_DOG, CAT = (20, 100, 180, 300), (220, 100, 380, 300), (420, 100, 580, 300)
HAT = (60, 20, 120, 70)  # no detector proposes it
HALF_A_DOG = (20, 100, 180, 180)
LABELS = {LEFT_DOG: "dog", RIGHT_DOG: "dog", CAT: "cat", HALF_A_DOG: None}


def true_row(*boxes, expression="the dog", image="a.jpg", **keys):
    return Row(image=image, expression=expression, boxes=list(boxes), **keys)


def phrase(text, *boxes, count=1, score=0.9):
    """A phrase that took these boxes. The Euclidean branch ranks them first, and the hyperbolic one last."""
    ranked = dict.fromkeys([*boxes, *LABELS])
    candidates = [
        Candidate(box=box, score=score / (1 + rank), euclidean=4 - 2 * rank, hyperbolic=rank - 2, label=LABELS.get(box))
        for rank, box in enumerate(ranked)
    ]
    targets = [Target(phrase=text, box=each.box, score=each.score) for each in candidates[: len(boxes)]]
    return Phrase(text=text, subject=text.split()[-1], count=count, targets=targets, candidates=candidates)


def answer(*phrases, dismissed=(), confidence=0.5, reply=None):
    trace = Trace(
        decoupler="guided",
        questions=[Question(text="Is there a dog in this image?", yes=0.93)],
        dismissed=list(dismissed),
        reply=reply,
    )
    return Answer(expression="the dog", phrases=list(phrases), confidence=confidence, trace=trace)


# One miss for each cause that a trace can prove.
MISSES = {
    "false_target": (true_row(expression="the horse"), answer(phrase("horse", CAT), confidence=0.95)),
    "missed_target": (true_row(LEFT_DOG, expression="left dog"), answer(dismissed=[phrase("left dog", LEFT_DOG)])),
    "duplicate": (
        true_row(LEFT_DOG, CAT, expression="the left dog and the cat"),
        answer(phrase("dog", LEFT_DOG), phrase("dog", RIGHT_DOG)),
    ),
    "wrong_count": (true_row(LEFT_DOG, RIGHT_DOG, expression="the dogs"), answer(phrase("dogs", LEFT_DOG))),
    "not_proposed": (true_row(HAT, expression="the hat"), answer(phrase("hat", CAT))),
    "wrong_class": (true_row(CAT, expression="the cat"), answer(phrase("cat", RIGHT_DOG))),
    "wrong_instance": (true_row(RIGHT_DOG, expression="right dog"), answer(phrase("right dog", LEFT_DOG))),
    "loose_box": (true_row(LEFT_DOG, expression="the first dog"), answer(phrase("first dog", HALF_A_DOG))),
}
RIGHT = (true_row(CAT, expression="the animal on the right"), answer(phrase("animal", CAT), confidence=0.9))


def traced(truth, said):
    """The row that `lihe label --trace` writes."""
    return Row(**truth.answered(said).as_dict(), answer=said.model_dump(mode="json"))
