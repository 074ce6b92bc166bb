"""A space of Unicode text that also works in vector environments."""

import multiprocessing
import string
from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector import utils

_LONGEST_SAMPLE = 80


class UnicodeText(Text):
    """Any string up to a length. Gymnasium's `Text` holds only the characters that it lists."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """A short ASCII string."""
        if mask is None and probability is None:
            mask = (int(self.np_random.integers(min(self.max_length, _LONGEST_SAMPLE) + 1)), None)
        return super().sample(mask, probability)

    def __repr__(self) -> str:
        return f"UnicodeText({self.max_length})"


class _SharedTexts(Sequence[str]):
    """The observations of async workers, decoded when read.

    `AsyncVectorEnv` reads its shared memory once, and hands out deep copies of what it got.
    """

    def __init__(self, buffers: list[Any]) -> None:
        self._buffers = buffers

    def __len__(self) -> int:
        return len(self._buffers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        data = memoryview(self._buffers[index]).cast("B")
        return str(data[4 : 4 + int.from_bytes(data[:4])], "utf-8")

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


@utils.create_shared_memory.register(UnicodeText)
def _create(space: UnicodeText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return [ctx.RawArray("B", 4 + 4 * space.max_length) for _ in range(n)]


@utils.write_to_shared_memory.register(UnicodeText)
def _write(space: UnicodeText, index: int, value: str, shared_memory: list[Any]) -> None:
    data = value.encode()
    memoryview(shared_memory[index]).cast("B")[: 4 + len(data)] = len(data).to_bytes(4) + data


@utils.read_from_shared_memory.register(UnicodeText)
def _read(space: UnicodeText, shared_memory: list[Any], n: int = 1) -> Any:
    return _SharedTexts(shared_memory)
