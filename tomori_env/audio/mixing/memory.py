"""The mixer's memory: buffers that are used again, and a cache of rendered planes."""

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
_ENTRY_BYTES = 1024  # What an entry takes beside its samples, generously.


class Buffers:
    """Hands out arrays, and takes their memory back once nothing refers to them.

    The system's page faults on a fresh array cost more than most effects do.
    """

    def __init__(self, spare_bytes: int) -> None:
        self._spare_bytes = spare_bytes
        self._spare: deque[Floats] = deque()
        # Finalizers run at any moment, even while the lock is held, so they only append.
        self._returned: deque[Floats] = deque(maxlen=16)
        self._lock = threading.Lock()

    def take(self, channels: int, frames: int) -> Audio:
        """An uninitialised array."""
        size = math.ceil(max(channels * frames, 1) / _SIZE_STEP) * _SIZE_STEP
        memory = self._reuse(size)
        if memory is None:
            memory = aligned(size)
        # Through a memoryview, every later view keeps `samples` alive, not just `memory`.
        samples = np.frombuffer(memory.data, np.float32)
        if memory.nbytes <= self._spare_bytes // 4:
            weakref.finalize(samples, self._returned.append, memory).atexit = False
        return samples[: channels * frames].reshape(channels, frames)

    def _reuse(self, size: int) -> Floats | None:
        with self._lock:
            while self._returned:
                self._spare.appendleft(self._returned.popleft())
            at = next((at for at, spare in enumerate(self._spare) if len(spare) == size), None)
            found = None if at is None else self._spare[at]
            if at is not None:
                del self._spare[at]
            held = sum(spare.nbytes for spare in self._spare)
            while held > self._spare_bytes or len(self._spare) > 64:
                held -= self._spare.pop().nbytes
            return found


class Cache:
    """A segmented LRU cache, bounded in bytes.

    Most edits are rendered once, while the rest of the project is needed in every episode. So an
    entry stays on trial until it is asked for again, and those on trial are dropped first.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.nbytes = 0
        self._trial_bytes = 0
        self._trial: OrderedDict[bytes, Audio] = OrderedDict()
        self._proven: OrderedDict[bytes, Audio] = OrderedDict()
        self._dropped: FIFOCache[bytes, bool] = FIFOCache(4096)
        self._lock = threading.Lock()

    def get(self, key: bytes) -> Audio | None:
        with self._lock:
            if key in self._trial:
                self._proven[key] = self._trial.pop(key)
                self._trial_bytes -= _size(self._proven[key])
            elif key in self._proven:
                self._proven.move_to_end(key)
            return self._proven.get(key)

    def put(self, key: bytes, audio: Audio) -> None:
        with self._lock:
            if _size(audio) > self.capacity // 4 or key in self._trial or key in self._proven:
                return
            self.nbytes += _size(audio)
            if self._dropped.pop(key, False):
                self._proven[key] = audio
            else:
                self._trial[key] = audio
                self._trial_bytes += _size(audio)
            while self.nbytes > self.capacity:
                self._drop_one()

    def _drop_one(self) -> None:
        if self._trial_bytes > self.capacity // 4:
            key, audio = self._trial.popitem(last=False)
            self._trial_bytes -= _size(audio)
            self._dropped[key] = True
        else:
            key, audio = self._proven.popitem(last=False)
        self.nbytes -= _size(audio)


def _size(audio: Audio) -> int:
    return audio.nbytes + 4 * _SIZE_STEP + _ENTRY_BYTES


BUFFERS = Buffers(SPARE_BYTES)
CACHE = Cache(CACHE_BYTES)
