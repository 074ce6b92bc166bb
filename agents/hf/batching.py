"""Gathering what many threads ask for into batches."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

GATHER_S = 0.1
"""A batch that is not full starts once nobody has joined it for this long."""


class Batcher(Generic[T, R]):
    """Calls `work` on one batch at a time. One of the threads that wait does the work."""

    def __init__(self, work: Callable[[Sequence[T]], Sequence[R]], size: int) -> None:
        self._work, self._size = work, size
        self._waiting: list[tuple[T, Future[R]]] = []
        self._changed = threading.Condition()
        self._busy = False

    def __call__(self, item: T) -> R:
        """The item's result. An error in `work` is raised to everyone in its batch."""
        result: Future[R] = Future()
        with self._changed:
            self._waiting.append((item, result))
            self._changed.notify_all()
        while self._take_turn(result):
            try:
                self._serve(self._gather())
            finally:
                with self._changed:
                    self._busy = False
                    self._changed.notify_all()
        return result.result()

    def _take_turn(self, result: Future[R]) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: result.done() or not self._busy)
            self._busy |= not result.done()
            return not result.done()

    def _gather(self) -> list[tuple[T, Future[R]]]:
        with self._changed:
            while len(self._waiting) < self._size and self._changed.wait(GATHER_S):
                pass
            batch, self._waiting = self._waiting[: self._size], self._waiting[self._size :]
        return batch

    def _serve(self, batch: Sequence[tuple[T, Future[R]]]) -> None:
        try:
            values = self._work([item for item, _ in batch])
        except BaseException as error:
            for _, result in batch:
                result.set_exception(error)
            raise
        for (_, result), value in zip(batch, values, strict=True):
            result.set_result(value)
