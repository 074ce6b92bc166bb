"""A frozen sentence encoder, and how like each move's descriptions it finds a text."""

import hashlib
import threading
import tomllib
from contextlib import suppress
from functools import lru_cache
from importlib import resources
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
from cachetools import cached
from numpy.typing import NDArray

from tomori_env.disk_cache import unwritable
from tomori_env.errors import TomoriError, import_extra
from tomori_env.storage import cache_folder, replacing

Vector: TypeAlias = NDArray[np.float32]

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
DESCRIPTIONS: dict[str, list[str]] = tomllib.loads(
    (resources.files(__package__) / "descriptions.toml").read_text("utf-8")
)

_DEPTHS = (1 / 2, 3 / 4, 1)
"""The layers that are pooled. The last alone blurs opposites, which earlier ones keep apart."""
_PROBE = "Turn it up."
_MOST_TOKENS = 128
_REMEMBERED = 20_000
_SHARPNESS, _RIDGE = 1.5, 0.1


class Meaning(NamedTuple):
    """A text in numbers, all between -1 and 1."""

    embedding: Vector
    """Of unit length."""
    likeness: Vector
    """To each list of `DESCRIPTIONS`: 1 for a text that is in it, 0 for one in another."""


class Encoder:
    """A transformers model, on the CPU. It remembers texts, and threads may share it."""

    def __init__(self, name: str) -> None:
        self._torch = import_extra("torch", "ppo")
        transformers = import_extra("transformers", "ppo")
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self._model = transformers.AutoModel.from_pretrained(name, dtype="float32").eval()
        except (OSError, ValueError) as error:
            raise TomoriError(f"Cannot load the sentence encoder {name}: {error}") from error
        self._lock = threading.Lock()
        # Other weights, or a processor that rounds differently, give another folder.
        self._folder = cache_folder() / "sentences" / _digest(self._compute(_PROBE).tobytes())
        pooled = np.stack([self._pooled(text) for text in chain(*DESCRIPTIONS.values())])
        self._centre = pooled.mean(axis=0)
        self._described = self._embeddings(pooled)
        self.size: int = self._described.shape[1]
        # Kernel ridge regression from the descriptions to their lists.
        lists = np.eye(len(DESCRIPTIONS)).repeat([*map(len, DESCRIPTIONS.values())], axis=0)
        gram = self._kernel(self._described) + _RIDGE * np.eye(len(lists))
        self._weights = np.linalg.solve(gram, lists).astype(np.float32)
        self.meaning = lru_cache(_REMEMBERED)(self._meaning)

    def __deepcopy__(self, memo: object) -> "Encoder":
        return self

    def _meaning(self, text: str) -> Meaning:
        (embedding,) = self._embeddings(self._pooled(text)[None])
        return Meaning(embedding, (self._kernel(embedding) @ self._weights).clip(-1, 1))

    def _pooled(self, text: str) -> Vector:
        """`_compute`, through the disk cache: a text takes as long as ten episodes."""
        path = self._folder / f"{_digest(text.encode(errors='replace'))}.npy"
        with suppress(OSError, ValueError, EOFError):  # Absent or cut off: it is made again.
            stored: Vector = np.load(path)
            return stored
        pooled = self._compute(text)
        try:
            with replacing(path) as scratch:
                np.save(scratch, pooled)
        except OSError as error:
            raise unwritable(self._folder, error) from error
        return pooled

    def _compute(self, text: str) -> Vector:
        """The mean over tokens, of shape (layers, width).

        One text at a time, since padding would make the last digits depend on the others.
        """
        with self._lock, self._torch.inference_mode():
            tokens = self._tokenizer(
                text.lower(), truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
            )
            states = self._model(**tokens, output_hidden_states=True).hidden_states
        layers = (states[round(depth * (len(states) - 1))] for depth in _DEPTHS)
        return np.stack([layer[0].mean(0).numpy() for layer in layers])

    def _embeddings(self, pooled: Vector) -> Vector:
        layers = pooled - self._centre
        layers /= np.linalg.norm(layers, axis=2, keepdims=True) * len(_DEPTHS) ** 0.5 + 1e-9
        return np.reshape(layers, (len(pooled), -1))

    def _kernel(self, embeddings: Vector) -> Vector:
        kernel: Vector = np.exp(_SHARPNESS * (embeddings @ self._described.T - 1))
        return kernel


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@cached({}, condition=threading.Condition())
def open_encoder(name: str) -> Encoder:
    """The process's one encoder of that name or folder."""
    return Encoder(name)
