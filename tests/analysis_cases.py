"""Constructed cases for the analysis tests: a 600x400 scene with two dogs, a cat and a hat."""

from lihe.answers import Answer, Candidate, Module, Phrase, Question, Target, Trace
from lihe.photos import Photo
from lihe.rows import Row
from lihe.workspace import Label, NewItem

LEFT_DOG, RIGHT_DOG, CAT = (20, 100, 180, 300), (220, 100, 380, 300), (420, 100, 580, 300)
HAT = (60, 20, 120, 70)  # no detector proposes it
HALF_A_DOG = (20, 100, 180, 180)
LABELS = {LEFT_DOG: "dog", RIGHT_DOG: "dog", CAT: "cat", HALF_A_DOG: None}


def true_row(*boxes, expression="the dog", image="a.jpg", **keys):
    return Row(image=image, expression=expression, boxes=list(boxes), **keys)


def unknown(expression="the dog"):
    return Row(image="a.jpg", expression=expression)


def phrase(text, *boxes, count=1, score=0.9):
    """A phrase that took these boxes. The Euclidean branch ranks them first, and the hyperbolic one last."""
    ranked = dict.fromkeys([*boxes, *LABELS])
    candidates = [
        Candidate(
            box=box,
            score=score / (1 + rank),
            euclidean=4 - 2 * rank,
            hyperbolic=rank - 2,
            label=LABELS.get(box),
            point=(0.5 - 0.25 * rank, 0.1 + 0.1 * rank),
        )
        for rank, box in enumerate(ranked)
    ]
    targets = [Target(phrase=text, box=each.box, score=each.score) for each in candidates[: len(boxes)]]
    return Phrase(
        text=text, subject=text.split()[-1], count=count, targets=targets, candidates=candidates, point=(0.5, -0.3)
    )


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


def fill(workspace, photo, pairs, run="first", provenance=None, dataset="pets", picked="direct"):
    """Add pairs of a true row and what a run said, and give the items' ids. A row without boxes gets no review."""
    stored = workspace.photos.add(photo if isinstance(photo, Photo) else Photo.open(photo), dataset)
    ids = []
    with workspace.transaction():
        for truth, said in pairs:
            new = NewItem(stored, truth.expression, dataset, row_id=truth.id, split=truth.split, extras=truth.extras)
            (added,) = workspace.items.add_many([new])
            ids.append(added.id)
            if said:
                workspace.predictions.add(workspace.runs.ensure(run, provenance), added.id, said)
            if truth.boxes is not None:
                review(workspace, added.id, *truth.boxes, phrases=truth.phrases, picked=picked)
    return ids


def review(workspace, item, *boxes, phrases=None, reviewer="first reviewer", picked="direct"):
    label, version = Label(boxes=list(boxes), phrases=phrases), workspace.items.get(item).version
    workspace.reviews.save(item, label, version=version, reviewer=reviewer, picked=picked)


# Markup, the templates of JavaScript, Handlebars and Jinja, and a spreadsheet's formula.
MARKUP = '=1+1 </script><img src="x" onerror="document.title=1"><b id="made">b</b> ${6*7} {{6*7}} {% raw %} <!-- 狗'


def marked_up():
    """A miss with MARKUP wherever a person's or a model's text can stand."""
    said = answer(phrase(MARKUP, RIGHT_DOG), reply=MARKUP)
    said.trace.questions[0].text = said.trace.decoupler = said.phrases[0].candidates[0].label = MARKUP
    said.trace.notes = [MARKUP]
    said.phrases[0].modules = [Module(name="subject", weight=0.75, words=[(MARKUP, 1.0)])]
    return true_row(LEFT_DOG, expression=MARKUP, phrases=[MARKUP], **{MARKUP: MARKUP, "__proto__": "kept"}), said
