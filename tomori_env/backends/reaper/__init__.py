"""The `reaper` back end: REAPER itself, driven through a Lua bridge. See docs/reaper.md."""

from tomori_env.backends.reaper.backend import ReaperBackend

__all__ = ["ReaperBackend"]
