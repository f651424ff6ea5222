"""A scripted reviewer who knows the truth. A click or a key is one edit, a drag is two, and Enter is none."""

from dataclasses import dataclass

from lihe.answers import Answer
from lihe.metrics import match
from lihe.rows import Row

DRAG = 2


@dataclass(frozen=True)
class Effort:
    edits: int = 0
    drawn: int = 0  # boxes

    def __add__(self, other: Effort) -> Effort:
        return Effort(self.edits + other.edits, self.drawn + other.drawn)


def effort_from_nothing(row: Row) -> Effort:
    """A drag for each box, or one key for "no target". No phrase is typed."""
    boxes = len(row.boxes or [])
    return Effort(DRAG * boxes or 1, boxes)


def effort_to_correct(row: Row, answer: Answer) -> Effort:
    truth, targets = row.boxes or [], answer.targets
    if not truth:
        return Effort(int(answer.status != "nothing"))
    edits = 0
    if answer.status == "nothing":  # one key brings back what the model dismissed
        targets, edits = [target for phrase in answer.trace.dismissed for target in phrase.targets], 1
    pairs = match(truth, [target.box for target in targets])
    missing = [box for index, box in enumerate(truth) if index not in {true for true, _ in pairs}]
    wrong = [target for index, target in enumerate(targets) if index not in {said for _, said in pairs}]
    for target in list(wrong):
        # A click on a ghost swaps it in. Only the selected box's are on show, and at first that is the first box.
        for true, _ in match(missing, [ghost.box for ghost in target.runners_up])[:1]:
            del missing[true]
            wrong.remove(target)
            edits += 1 + (target is not targets[0])
    # A wrong box is selected and deleted, and a missing one is drawn.
    edits += sum(1 + (target is not targets[0]) for target in wrong)
    return Effort(edits + DRAG * len(missing), len(missing))
