"""Resizing or closing LMDB's map ends every open transaction of the process, so it must wait for them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Gate:
    """A readers-writer lock that prefers the exclusive side."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._sharing = self._waiting = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._condition:
            self._condition.wait_for(lambda: not self._waiting)
            self._sharing += 1
        try:
            yield
        finally:
            with self._condition:
                self._sharing -= 1
                self._condition.notify_all()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._condition:
            self._waiting += 1
            try:
                self._condition.wait_for(lambda: not self._sharing)
                yield
            finally:
                self._waiting -= 1
                self._condition.notify_all()
