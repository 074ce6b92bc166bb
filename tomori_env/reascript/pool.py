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
from tomori_env.reascript.wire import ROOT, diff, new_blocks, patched, receive, send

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

    def run(self, root: Block, request: tuple[Any, ...], answer: Callable[..., Any]) -> Any:
        """Run one script, answering its questions.

        Returns its status and output; then why it was stopped, or else its results, its error, and
        what `Daw.finish` gave.
        """
        number, forget = next(_numbers), self.characters >= _KEPT_CHARACTERS
        if forget:
            self.held.clear()
        key = root.memo.setdefault(_KEY, (number, ROOT))
        tree = None if key in self.held else self._tree(root, number)
        if forget:  # The project at hand is not counted, or a large one would be sent every time.
            self.characters = 0
        send(self.input, (number, forget, key, tree, *request))
        while True:
            kind, *message = receive(self.output)
            self.started = True
            if kind == "ask":
                send(self.input, answer(*message))
            elif kind == "stopped":
                return kind, *message
            elif kind != "running":
                *report, patch, added_characters, changes = message
                self.characters += added_characters
                edited = patched(patch, root)
                for at, block in new_blocks(edited, root):
                    self._hold(block, (-number, at), _EDITED_CHARACTERS)
                return kind, *report, edited, changes

    def _tree(self, root: Block, number: int) -> tuple[Any, ...]:
        """The blocks that the worker lacks, and the project with keys in place of its blocks."""
        self._hold(root, (number, ROOT), _EDITED_CHARACTERS)
        children: list[Any] = list(root.children)
        news = []
        for at, child in enumerate(root.children):
            if isinstance(child, Block):
                key = children[at] = child.memo.setdefault(_KEY, (number, at))
                if key not in self.held:
                    self._hold(child, key, len(child.text))
                    news.append((key, diff(child)))
        return news, root.head, children, root.foot

    def _hold(self, block: Block, key: tuple[int, int], characters: int) -> None:
        self.held.add(block.memo.setdefault(_KEY, key))
        self.characters += characters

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
            except EOFError as error:
                code = worker.process.wait()
                if not worker.started:
                    raise InfrastructureError(
                        f"The Lua worker did not start (status {code})."
                    ) from error
                reply = ("stopped", "", f"it brought down the Lua engine (exit status {code})")
            finally:
                if reply and reply[0] != "stopped":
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
