"""A lock that is granted in the order asked for."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    """With a plain lock, a batch that lets go and asks again at once would keep a person waiting until it ended."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._line: deque[object] = deque()

    @contextmanager
    def take(self) -> Iterator[None]:
        ticket = object()
        try:
            with self._changed:
                self._line.append(ticket)
                self._changed.wait_for(lambda: self._line[0] is ticket)
            yield
        finally:
            with self._changed:
                self._line.remove(ticket)
                self._changed.notify_all()
