"""Compiling kernels with numba, and keeping their machine code on disk.

numba's own cache watches only a kernel's file, so it would serve stale code after a change to a
helper in another. It also raises where it cannot write, or finds an entry cut off.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, compiler, serialize

from tomori_env.storage import cache_folder, replacing

F = TypeVar("F", bound=Callable[..., Any])


def cached_jit(**options: Any) -> Callable[[F], F]:
    """`numba.njit` without the GIL. A kernel may use code from its own folder and from `audio`."""

    def decorate(function: F) -> F:
        kernel = numba.njit(nogil=True, **options)(function)
        kernel._cache = _Cache(function)
        return cast(F, kernel)

    return decorate


class _Cache(caching.NullCache):
    """A file for each signature and processor, beside the source or else in the cache folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._source, self._name = Path(inspect.getfile(function)), function.__name__
        self._stamp = _digest(Path(__file__).parent) + _digest(self._source.parent)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        for path in self._places(sig, target_context.codegen()):
            with suppress(OSError):
                stored = path.read_bytes()
                if stored[:32] == self._seal(stored[32:]):
                    rebuild: Any = compiler.CompileResult._rebuild
                    return rebuild(target_context, *pickle.loads(stored[32:]))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        code = cast(Any, serialize).dumps(cres._reduce())
        for path in self._places(sig, cres.codegen):
            with suppress(OSError):  # Read-only or full. At worst, the next process compiles too.
                with replacing(path) as scratch:
                    scratch.write_bytes(self._seal(code) + code)
                return

    def _seal(self, code: bytes) -> bytes:
        """Holds only for undamaged code that was compiled from the present source."""
        return hashlib.sha256(self._stamp + code).digest()

    def _places(self, sig: Any, codegen: Any) -> list[Path]:
        kind = ascii((self._source, sig, codegen.magic_tuple(), numba.__version__, sys.version))
        name = f"{self._source.stem}.{self._name}.{hashlib.sha256(kind.encode()).hexdigest()[:16]}"
        folders = self._source.parent / "__pycache__", cache_folder() / "compiled"
        return [folder / f"{name}.nbc" for folder in folders]


@cache
def _digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.rglob("*.py"))))).digest()
