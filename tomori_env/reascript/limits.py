"""How much a script may make, and the two ways in which a call can fail."""

import difflib
from collections.abc import Iterable

MAX_LUA_BYTES = 256 * 2**20
OUT_OF_MEMORY = f"it ran past the memory limit of {MAX_LUA_BYTES >> 20} MiB"
MAX_TEXT_BYTES = 64 * 2**20
"""Of text that one script may add to the project or pass to the API in long strings."""
POINT_BYTES = 48
"""What an envelope point is reckoned to add to that text."""
MAX_KEPT_BYTES = 4 * 2**20
"""Of extended state, and of the script's own files."""
MAX_RENDER_BYTES = 2 * 2**30
MAX_UNDO_POINTS = 32
MAX_COUNTS = {
    "tracks": 4096,
    "effects in a chain": 256,
    "receives on a track": 4096,
    "items on a track": 10_000,
    "takes in an item": 256,
    "points in an envelope": 100_000,
    "automation items": 1000,
    "markers and regions": 10_000,
    "tempo markers": 1000,
    "handles": 200_000,
}


class ScriptError(Exception):
    """Becomes a Lua error at the script's line."""


class ScriptStopped(Exception):
    """Ends the script and discards its edits."""


def check_count(count: int, what: str) -> None:
    """Refuse to reach `count` of something, if that is past its limit."""
    if count > MAX_COUNTS[what]:
        raise ScriptError(f"the limit is {MAX_COUNTS[what]:,} {what}")


def nearest(name: str, names: Iterable[str]) -> str:
    """The one of `names` that is most like `name`."""
    folded = {other.lower(): other for other in names}
    return folded[difflib.get_close_matches(name[:80].lower(), folded, 1, 0)[0]]
