"""A request as clauses, each parted into its tracks, its numbers and the words that remain."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tomori_env.env.mentions import MARK, read_clauses, tracks_in
from tomori_env.env.numeric.encoder import Encoder

_MENTION = re.compile(rf"(?:the )?([{chr(MARK)}-\U0010ffff])(?: track\b| ?轨道?)?")
_LINK = re.compile(rf"^[^,:，：{chr(MARK)}-\U0010ffff]{{1,24}}[,:，：]")
"""What leads into a later clause, such as "and another thing:"."""
_CHINESE = re.compile("[一-鿿]")
_SPACE_IN_CHINESE = re.compile("(?<=[一-鿿，。：；？！]) | (?=[一-鿿，。：；？！])")
_PRONOUNS = {False: ("it", "that"), True: ("它", "那个")}
_NUMBER = re.compile(r"(?<![\w.])(?<!\d:)([-+]?\d{1,6}(?:\.\d+)?)( ?(?:db|k?hz)\b)?", re.ASCII)
_BAND_NUMBER = re.compile(r"(?<=band )\d\b|(?<=第 )\d\b")


class Numbers(NamedTuple):
    """The last number that a clause gives in decibels, in hertz, and in any other unit."""

    db: float | None = None
    hz: float | None = None
    other: float | None = None


class Clause(NamedTuple):
    """One thing that a request asks."""

    words: str
    """With pronouns for tracks and 1 for numbers, so that the same wish reads the same."""
    tracks: tuple[int, ...]
    numbers: Numbers


class Request(NamedTuple):
    """At least one clause, and whether a remark such as "that was too much" comes first."""

    clauses: tuple[Clause, ...]
    prefaced: bool


def parse_request(text: str, names: Sequence[str], encoder: Encoder) -> Request:
    """A request that mentions no track is taken to be about the one whose name is most like it."""
    preface, *clauses = read_clauses(text, names)
    if clauses:
        clauses[1:] = [_LINK.sub("", clause) for clause in clauses[1:]]
        return Request(tuple(map(_clause, clauses)), bool(preface))
    whole = _clause(preface)
    if preface and names:
        meant = encoder.meaning(whole.words).embedding
        likeness = [float(encoder.meaning(name).embedding @ meant) for name in names]
        whole = whole._replace(tracks=(likeness.index(max(likeness)),))
    return Request((whole,), False)


def _clause(text: str) -> Clause:
    tracks, pronouns = tracks_in(text), _PRONOUNS[bool(_CHINESE.search(text))]
    text = _MENTION.sub(lambda found: pronouns[ord(found[1]) - MARK != tracks[0]], text)
    numbers: dict[str, float] = {}

    def take(found: re.Match[str]) -> str:
        if _BAND_NUMBER.match(text, found.start()):
            return found[0]
        unit = (found[2] or "").strip()
        numbers[unit[-2:] or "other"] = float(found[1]) * (1000 if unit == "khz" else 1)
        return f"1 {unit[-2:]}".strip()

    words = _SPACE_IN_CHINESE.sub("", _NUMBER.sub(take, text)).strip()
    return Clause(words, tuple(tracks), Numbers(**numbers))
