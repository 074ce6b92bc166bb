"""Where a request mentions tracks, by name or by instrument, and the clauses that this gives."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tomori_env.bench_cases.instructions.phrasebook import load

_LONGEST_REQUEST = 2000
MARK = 0xF0000
"""The private-use characters from here on stand for tracks."""
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])")


def read_clauses(request: str, names: Sequence[str]) -> list[str]:
    """What comes before any mention, maybe nothing, and then each clause.

    A clause starts at each sentence that mentions a track. All is in lower case, with a mark in
    place of each mention.
    """
    text = "".join(c for c in request[:_LONGEST_REQUEST].lower() if ord(c) < MARK)
    for words, track in _listed(tuple(names)):
        if words in text:
            text = re.sub(rf"(?<![a-z]){re.escape(words)}(?![a-z])", chr(MARK + track), text)
    clauses: list[list[str]] = [[]]
    for sentence in _SENTENCE_END.split(text):
        if tracks_in(sentence):
            clauses.append([])
        clauses[-1].append(sentence)
    return [" ".join(sentences) for sentences in clauses]


def tracks_in(clause: str) -> list[int]:
    """The tracks that a clause mentions, in order, once each."""
    return list(dict.fromkeys(ord(c) - MARK for c in clause if ord(c) >= MARK))


@lru_cache(maxsize=256)
def _listed(names: tuple[str, ...]) -> list[tuple[str, int]]:
    return list(_ways_to_call(names))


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
