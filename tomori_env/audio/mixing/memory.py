"""The mixer's memory: buffers that are used again, and a cache of rendered planes."""

import itertools
import math
import threading
import weakref
from collections import OrderedDict, deque

import numpy as np
from cachetools import FIFOCache

from tomori_env.audio.lanes import Floats, aligned
from tomori_env.audio.media import Audio

CACHE_BYTES = 512 * 2**20
SPARE_BYTES = 64 * 2**20

_SIZE_STEP = 2**12  # Samples, so that renders of nearly the same length share buffers.
_MOST_SPARES = 64
_ENTRY_BYTES = 1024  # What an entry takes beside its samples, generously.


class Buffers:
    """Hands out arrays, and takes their memory back once nothing refers to them.

    The system's page faults on a fresh array cost more than most effects do.
    """

    def __init__(self, spare_bytes: int) -> None:
        self._spare_bytes = spare_bytes
        self._spare: list[Floats] = []
        # Finalizers run at any moment, even while the lock is held, so they only append.
        self._returned: deque[Floats] = deque(maxlen=16)
        self._lock = threading.Lock()

    def take(self, channels: int, frames: int, *, is_handed_out: bool = False) -> Audio:
        """An uninitialised array. A large one that outlives its render is not taken back."""
        size = math.ceil(max(channels * frames, 1) / _SIZE_STEP) * _SIZE_STEP
        with self._lock:
            self._collect()
            at = next((at for at, spare in enumerate(self._spare) if len(spare) == size), None)
            memory = aligned(size) if at is None else self._spare.pop(at)
        # Through a memoryview, every later view keeps `samples` alive, not just `memory`.
        samples = np.frombuffer(memory.data, np.float32)
        if not is_handed_out or memory.nbytes <= self._spare_bytes // 4:
            weakref.finalize(samples, self._returned.append, memory).atexit = False
        return samples[: channels * frames].reshape(channels, frames)

    def trim(self) -> None:
        """Free the oldest spare memory beyond the bound."""
        with self._lock:
            self._collect()
            totals = itertools.accumulate(spare.nbytes for spare in self._spare[:_MOST_SPARES])
            del self._spare[sum(total <= self._spare_bytes for total in totals) :]

    def _collect(self) -> None:
        while self._returned:
            self._spare.insert(0, self._returned.popleft())


class _Segment:
    """Entries from oldest to newest."""

    def __init__(self) -> None:
        self.entries: OrderedDict[bytes, Audio] = OrderedDict()
        self.nbytes = 0

    def push(self, key: bytes, audio: Audio) -> None:
        self.entries[key] = audio
        self.nbytes += _size(audio)

    def pop(self, key: bytes) -> Audio:
        self.nbytes -= _size(self.entries[key])
        return self.entries.pop(key)


class Cache:
    """A segmented LRU cache, bounded in bytes.

    Most edits are rendered once, while the rest of the project is needed in every episode. So a
    new entry is on trial until it is asked for again, and those on trial are dropped first. The
    entries of a small render, which is most likely an edit's, are dropped sooner still, so that
    the next edit gets their memory. An entry that is made again after being dropped is kept.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._segments = self._small, self._trial, self._proven = [_Segment() for _ in range(3)]
        self._dropped: FIFOCache[bytes, bool] = FIFOCache(16_384)
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        return sum(segment.nbytes for segment in self._segments)

    def get(self, key: bytes) -> Audio | None:
        with self._lock:
            for segment in self._segments:
                if key in segment.entries:
                    self._proven.push(key, segment.pop(key))
                    return self._proven.entries[key]
            return None

    def put(self, key: bytes, audio: Audio, render_bytes: int) -> None:
        """Add an entry, made by a render that adds `render_bytes` in all."""
        with self._lock:
            if _size(audio) > self.capacity // 4 or any(key in s.entries for s in self._segments):
                return
            new = self._small if render_bytes <= self.capacity // 16 else self._trial
            (self._proven if self._dropped.pop(key, False) else new).push(key, audio)
            while self._small.nbytes > self.capacity // 8:
                self._drop(self._small)
            while self.nbytes > self.capacity:
                self._drop(self._trial if self._trial.nbytes > self.capacity // 3 else self._proven)

    def _drop(self, segment: _Segment) -> None:
        key = next(iter(segment.entries))
        segment.pop(key)
        if segment is not self._proven:
            self._dropped[key] = True


def _size(audio: Audio) -> int:
    return audio.nbytes + 4 * _SIZE_STEP + _ENTRY_BYTES


BUFFERS = Buffers(SPARE_BYTES)
CACHE = Cache(CACHE_BYTES)
