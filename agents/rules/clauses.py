"""A request cut into clauses, one for each thing asked, and the keywords that are found in them."""

import re
import tomllib
from collections.abc import Sequence
from importlib import resources
from typing import NamedTuple

from tomori_env.env.mentions import read_clauses, tracks_in

KEYWORDS = tomllib.loads((resources.files(__package__) / "keywords.toml").read_text("utf-8"))


class Clause(NamedTuple):
    """What is said of one track, in lower case and without the track's name."""

    track: int
    text: str

    def says(self, cue: str) -> bool:
        return self.matches(KEYWORDS["cues"][cue])

    def matches(self, pattern: str | None) -> bool:
        return bool(pattern and re.search(pattern, self.text))

    def first(self, table: dict[str, str]) -> str | None:
        """The first key of a table whose pattern is here."""
        return next((key for key, pattern in table.items() if self.matches(pattern)), None)


def clauses_of(request: str, names: Sequence[str]) -> list[Clause]:
    """The clauses that mention a track. Each is about the first one."""
    return [Clause(tracks_in(text)[0], text) for text in read_clauses(request, names)[1:]]
