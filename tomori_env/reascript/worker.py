"""The process that runs scripts, one at a time, and ends itself when one runs too long.

Lua runs without the GIL, so a watchdog thread can end any loop, even one inside a C function.
"""

import faulthandler
import gc
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from tomori_env.project.rpp import Block, ProjectError
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.interpreter import Interpreter
from tomori_env.reascript.limits import ScriptError, ScriptStopped
from tomori_env.reascript.wire import diff, new_blocks, patched, receive, send

_TICK_S = 0.05
_STUCK_S = 10


class _Worker:
    def __init__(self) -> None:
        self.input, self.output = sys.stdin.buffer, sys.stdout.buffer
        self.lock = threading.Lock()
        self.deadline = math.inf
        self.timeout_s = 0.0
        self.blocks: dict[Any, Block] = {}
        self.output_so_far: Callable[[], str] = str
        self.interpreter = Interpreter(self.stop)

    def serve(self, number: int, forget: bool, key: Any, tree: Any, *request: Any) -> None:
        """Serve one request of `pool.Worker.run`."""
        if forget:
            self.blocks.clear()
        if tree:
            self.blocks[key] = self.assemble(*tree)
        root = self.blocks[key]
        for at, block in new_blocks(self.run(root, *request), root):
            self.blocks[-number, at] = block
        self.interpreter.renew()

    def run(self, root: Block, code: str, timeout_s: float, *memory: Any) -> Block:
        daw = Daw(root, self.ask, *memory)
        self.output_so_far = daw.printed
        self.timeout_s, self.deadline = timeout_s, time.monotonic() + timeout_s
        status, error, results = self.interpreter.run(daw, code)
        try:
            edited, changes = daw.finish()
        except ProjectError as fault:
            self.stop(f"it left a project that cannot be saved ({fault})")
        reply = status, daw.printed(), results, error, diff(edited, root), daw.spent, changes
        with self.lock:
            self.deadline = math.inf
            send(self.output, reply)
        return edited

    def assemble(self, news: Any, head: str, children: Any, foot: str) -> Block:
        self.blocks.update((key, patched(patch)) for key, patch in news)
        nodes = [child if isinstance(child, str) else self.blocks[child] for child in children]
        return Block(head, tuple(nodes), foot)

    def ask(self, *question: Any) -> Any:
        """Have the parent do something, with the script's clock stopped."""
        try:
            with self.lock:
                left_s, self.deadline = self.deadline - time.monotonic(), math.inf
                send(self.output, ("ask", *question))
            ok, answer = receive(self.input)
        except EOFError:
            os._exit(0)
        self.deadline = time.monotonic() + left_s
        if ok is None:
            raise ScriptStopped(answer)
        if not ok:
            raise ScriptError(answer)
        return answer

    def stop(self, reason: str) -> NoReturn:
        """End the script and this process, which no `pcall` can prevent."""
        with self.lock, suppress(EOFError):
            send(self.output, ("stopped", self.output_so_far(), reason))
        os._exit(0)

    def watch(self) -> None:
        parent, nowhere = os.getppid(), os.open(os.devnull, os.O_WRONLY)
        for tick in range(sys.maxsize):
            if tick % 20 == 0:  # Needs no GIL, so it ends the process even if this thread starves.
                faulthandler.dump_traceback_later(_STUCK_S, file=nowhere, exit=True)
            time.sleep(_TICK_S)
            if os.getppid() != parent:
                os._exit(0)
            if time.monotonic() > self.deadline - _TICK_S:
                self.stop(f"it ran past the time limit of {self.timeout_s:g} s")
            with self.lock:
                try:  # On Windows, only a broken pipe tells that the parent has gone.
                    if self.deadline < math.inf:
                        send(self.output, ("running",))
                except EOFError:
                    os._exit(0)


def serve() -> None:
    """Run scripts until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    worker = _Worker()
    gc.freeze()
    gc.set_threshold(10_000)
    threading.Thread(target=worker.watch, daemon=True).start()
    with suppress(EOFError):
        send(worker.output, ("running",))
        while True:
            worker.serve(*receive(worker.input))
    os._exit(0)
