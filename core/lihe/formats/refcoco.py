"""RefCOCO, RefCOCO+ and RefCOCOg: a pickled list of refs that point into `instances.json`."""

import io
import pickle
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from lihe.errors import explain
from lihe.formats import instances
from lihe.formats.files import FormatError
from lihe.formats.instances import Annotation, Id, Image
from lihe.formats.records import Record, Refusal, checked

MAX_PICKLE_BYTES = 500_000_000
MAX_REPEATS = 20  # how many times its own size a pickle may stand for
# Lists, dicts, text and numbers. Nothing here can name a function; tuples and sets are out too, since hashing
# nested ones can take for ever.
PLAIN_OPCODES = (
    "PROTO FRAME STOP MARK NONE NEWTRUE NEWFALSE INT BININT BININT1 BININT2 LONG LONG1 FLOAT BINFLOAT "
    "STRING BINSTRING SHORT_BINSTRING UNICODE BINUNICODE SHORT_BINUNICODE EMPTY_LIST LIST APPEND APPENDS "
    "EMPTY_DICT DICT SETITEM SETITEMS PUT BINPUT LONG_BINPUT MEMOIZE GET BINGET LONG_BINGET"
)


class Sentence(BaseModel):
    sent_id: Id | None = None
    raw: str | None = None
    sent: str | None = None


class Ref(BaseModel):
    image_id: Id
    ann_id: Id | list[Id] | None = None
    split: str | None = None
    source: str | None = None  # Ref-ZOM
    sentences: list[Sentence]
    lihe: dict[str, Any] = {}

    @property
    def ann_ids(self) -> list[Id | None]:
        return list(self.ann_id) if isinstance(self.ann_id, list) else [self.ann_id]


class PlainUnpickler(pickle._Unpickler):
    """The Python unpickler, since the C one cannot be given fewer opcodes, and sizes its memo as the file says."""

    dispatch = {  # noqa: RUF012
        code: pickle._Unpickler.dispatch[code] for code in (getattr(pickle, name)[0] for name in PLAIN_OPCODES.split())
    }


def is_pickle(head: bytes) -> bool:
    return head.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"(lp", b"]q"))


def unpickled(data: bytes) -> Any:
    try:
        # The published files were written by Python 2.
        value = PlainUnpickler(io.BytesIO(data), encoding="latin1").load()
    except KeyError:
        raise FormatError("the pickle holds more than lists, text and numbers, and could run code") from None
    except (
        pickle.UnpicklingError,
        EOFError,
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        OverflowError,
    ) as error:
        raise FormatError(f"the pickle is damaged or cut short ({error})") from error
    _check_size(value, MAX_REPEATS * len(data))
    return value


def _check_size(value: Any, room: int) -> None:
    """A few bytes can name a list again, or put it inside itself, and so stand for any number of values."""
    waiting = [value]
    while waiting:
        found = waiting.pop()
        if isinstance(found, str | list | dict) and (room := room - len(found)) < 0:
            raise FormatError(f"the pickle repeats itself to over the limit of {MAX_REPEATS} times its size")
        if isinstance(found, list | dict):
            waiting.extend(found.values() if isinstance(found, dict) else found)


def is_ref(entry: Any) -> bool:
    return isinstance(entry, dict) and "sentences" in entry


def read(
    refs: list[Any], document: dict[str, Any], has_no_target: Callable[[Ref], bool] = lambda ref: False
) -> Iterator[Record | Refusal]:
    """A row for each sentence."""
    images = {instances.id_of(entry): entry for entry in instances.entries(document, "images")}
    annotations = {instances.id_of(entry): entry for entry in instances.entries(document, "annotations")}
    annotations.pop(None, None)
    for number, entry in enumerate(refs, 1):
        try:
            ref = Ref.model_validate(entry)
            # The ref's own file_name has a suffix that no file has.
            image = Image.model_validate(images[ref.image_id])
            targets = [] if has_no_target(ref) else ref.ann_ids
            boxes = [Annotation.model_validate(annotations[key]).box for key in targets]
        except ValidationError as error:
            yield Refusal(number, explain(error), unit="ref")
        except KeyError as error:
            yield Refusal(number, f"instances.json has no image or annotation with the id {error}", unit="ref")
        else:
            for sentence in ref.sentences:
                fields = {"image": image.file_name, "expression": sentence.raw or sentence.sent, "boxes": boxes}
                marks = ref.lihe or {"id": sentence.sent_id}
                yield checked(number, marks | fields | {"split": ref.split}, "ref", image.frame)
