"""A request cut into clauses, one for each thing asked, and the keywords that are found in them."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import NamedTuple

from tomori_env.bench_cases.instructions.phrasebook import load

KEYWORDS = tomllib.loads((resources.files(__package__) / "keywords.toml").read_text("utf-8"))

_LONGEST_REQUEST = 2000
_MARK = 0xF0000  # Private-use characters from here on stand for tracks.
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])")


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
    """A clause starts at each sentence that mentions a track, and is about the first one."""
    text = "".join(c for c in request[:_LONGEST_REQUEST].lower() if ord(c) < _MARK)
    for words, track in _ways_to_call(names):
        text = re.sub(rf"(?<![a-z]){re.escape(words)}(?![a-z])", chr(_MARK + track), text)
    clauses: list[Clause] = []
    for sentence in _SENTENCE_END.split(text):
        if tracks := [ord(c) - _MARK for c in sentence if ord(c) >= _MARK]:
            clauses.append(Clause(tracks[0], sentence))
        elif clauses:
            clauses[-1] = clauses[-1]._replace(text=f"{clauses[-1].text} {sentence}")
    return clauses


def _ways_to_call(names: Sequence[str]) -> Iterator[tuple[str, int]]:
    """The surest first: a name in quotes, a number, an instrument, and then a bare name."""
    named = [(name.lower(), track) for track, name in enumerate(names) if name.strip()]
    named.sort(key=lambda pair: -len(pair[0]))
    for name, track in named:
        yield from ((f'"{name}"', track), (f"“{name}”", track))
    for track in range(len(names)):
        yield from ((f"track {track} (counting from 0)", track), (f"编号 {track} 的轨道", track))
    nouns = []
    for noun in load("instruments")["nouns"]:
        fits = [track for name, track in named if re.search(noun["names"], name)]
        if len(fits) == 1:
            nouns += [(noun["en"], fits[0]), (noun["zh"], fits[0])]
    yield from sorted(nouns, key=lambda pair: -len(pair[0]))
    # A bare "room" or "bass" may be about the sound, so bare names count only as they are called.
    yield from ((f"{name} track", track) for name, track in named)
    yield from ((f"the {name}", track) for name, track in named if name != "room")
