"""The parent's side of the workers: a small pool, shared by every episode in the process."""

import atexit
import itertools
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from tomori_env.errors import InfrastructureError
from tomori_env.project.rpp import Block
from tomori_env.reascript.wire import diff, patched, receive, send

MAX_WORKERS = min(os.cpu_count() or 1, 8)

_KEPT_CHARACTERS = 8_000_000
"""How much project text a worker keeps parsed before it starts afresh."""
_EDITED_CHARACTERS = 4000
"""What an edited block is reckoned to add, as it shares most of itself with the original."""
_INHERITED = (
    "SYSTEMROOT",
    "PYTHONHOME",
    "PYTHONPYCACHEPREFIX",
    "PYTHONDONTWRITEBYTECODE",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
)
"""What Python needs to start. Any other variable may hold an API key."""
_KEY = object()
_numbers = itertools.count(1)


class Worker:
    """One process, and a record of the blocks that it holds, which need not be sent again."""

    def __init__(self) -> None:
        launcher = str(Path(__file__).with_name("launch.py"))
        paths = [str(Path(path).absolute()) for path in sys.path]
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-S", launcher, *paths],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ}
                | {"TZ": "UTC0"},
            )
        except OSError as error:
            raise InfrastructureError(f"Cannot start a Lua worker: {error}") from error
        self.input = cast(IO[bytes], self.process.stdin)
        self.output = cast(IO[bytes], self.process.stdout)
        self.held: set[tuple[int, int]] = set()
        self.characters = 0
        self.started = False
        self.root: Block | None = None

    def run(self, root: Block, request: tuple[Any, ...], answer: Callable[..., Any]) -> Any:
        """Run one script, answering its questions, and return the worker's last message."""
        number = next(_numbers)
        known = root is self.root and self.characters < _KEPT_CHARACTERS
        send(self.input, (number, None if known else self._tree(root, number), *request))
        while True:
            kind, *message = receive(self.output)
            self.started = True
            if kind == "ask":
                send(self.input, answer(*message))
            elif kind == "stopped":
                return kind, *message
            elif kind == "done":
                *report, patch, added_characters, changes = message
                self.characters += added_characters
                self.root = patched(patch, root)
                if patch:
                    self._adopt(self.root, root, number)
                return kind, *report, self.root, changes

    def _tree(self, root: Block, number: int) -> tuple[Any, ...]:
        forget = self.characters >= _KEPT_CHARACTERS
        if forget:
            self.held, self.characters = set(), 0
        children: list[Any] = list(root.children)
        news = []
        for at, child in enumerate(root.children):
            if isinstance(child, Block):
                key = children[at] = child.memo.setdefault(_KEY, (number, at))
                if key not in self.held:
                    self.held.add(key)
                    self.characters += len(child.text)
                    news.append((key, diff(child)))
        return forget, news, root.head, children, root.foot

    def _adopt(self, root: Block, old_root: Block, number: int) -> None:
        old = set(map(id, old_root.children))
        for at, child in enumerate(root.children):
            if id(child) not in old and isinstance(child, Block):
                self.held.add(child.memo.setdefault(_KEY, (-number, at)))
                self.characters += _EDITED_CHARACTERS

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.disown()

    def disown(self) -> None:
        """Close the pipes beneath their buffers, whose locks a fork may have left taken."""
        for pipe in (self.input, self.output):
            with suppress(OSError):
                cast(Any, pipe).raw.close()


class Pool:
    """Starts workers as threads need them, up to `MAX_WORKERS`."""

    def __init__(self) -> None:
        self.workers: set[Worker] = set()
        self.idle: list[Worker] = []
        self.places = threading.Semaphore(MAX_WORKERS)

    def run(self, root: Block, request: tuple[Any, ...], answer: Callable[..., Any]) -> Any:
        """`Worker.run`, on a free worker."""
        with self.places:
            worker, reply = self._take(), None
            try:
                reply = worker.run(root, request, answer)
            except (EOFError, BrokenPipeError) as error:
                code = worker.process.wait()
                if not worker.started:
                    raise InfrastructureError(
                        f"The Lua worker did not start (status {code})."
                    ) from error
                reply = ("stopped", f"it brought down the Lua engine (exit status {code})", "")
            finally:
                if reply and reply[0] == "done":
                    self.idle.append(worker)
                else:
                    self._discard(worker)
            return reply

    def _take(self) -> Worker:
        with suppress(IndexError):
            while (worker := self.idle.pop()).process.poll() is not None:
                self._discard(worker)
            return worker
        worker = Worker()
        self.workers.add(worker)
        return worker

    def _discard(self, worker: Worker) -> None:
        self.workers.discard(worker)
        worker.stop()

    def stop_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._discard(self.idle.pop())

    def forget(self) -> None:
        """After a fork: leave the workers to the process that started them."""
        for worker in self.workers:
            worker.disown()
            worker.process.returncode = 0
        self.workers, self.idle, self.places = set(), [], threading.Semaphore(MAX_WORKERS)


POOL = Pool()
atexit.register(POOL.stop_idle)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.forget)
