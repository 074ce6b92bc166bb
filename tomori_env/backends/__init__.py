"""The two ways to run scripts and render audio: the embedded engine, and REAPER itself."""

import importlib
import threading

from cachetools import cached

from tomori_env.backends.protocol import Backend
from tomori_env.errors import TomoriError

BACKENDS = {"embedded": "EmbeddedBackend", "reaper": "ReaperBackend"}
"""The class of each back end, in the module of its name."""


def open_backend(backend: str | Backend) -> Backend:
    """The back end itself, or this process's shared one of that name."""
    return _shared(backend) if isinstance(backend, str) else backend


@cached({}, lock=threading.Lock())
def _shared(name: str) -> Backend:
    if name not in BACKENDS:
        raise TomoriError(f"backend must be one of {', '.join(BACKENDS)}, not {name!r}")
    backend: Backend = getattr(importlib.import_module(f"{__name__}.{name}"), BACKENDS[name])()
    return backend
