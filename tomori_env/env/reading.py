"""What a policy can learn from observations: the request, and a sketch of the project."""

import json
import re
from contextlib import suppress
from functools import lru_cache

from tomori_env.errors import TomoriError
from tomori_env.project import PLUGINS, Fx, Project, Track
from tomori_env.project.effects import from_db, stock

_REQUEST = re.compile(r"^Request: (.*?)(?=\n\nProject: |\Z)", re.MULTILINE | re.DOTALL)
_EARLIER = re.compile(r"^- (.*)\nRequest: ", re.MULTILINE)
_TRACK = re.compile(
    r'^track \d+ ("(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"): '
    r"(-inf|-?\d{1,3}(?:\.\d+)?) dB, pan (-?\d(?:\.\d+)?(?:e-\d+)?)(.*(?:\n  fx .*)*)",
    re.MULTILINE,
)
_EFFECT = re.compile(r'(?:\| |, |\n  )fx \d+ ("(?:[^"\\\n]|\\.)*"|[^,:(\n]+)(.*?(?=, fx |$))', re.M)
_CONTROL = re.compile(r"\[(\d{1,3})\] [^=]+ = ([-+]?\d{1,6}(?:\.\d+)?|-inf)([^;]*)")
_UNKNOWN = stock.VOLUME
"""Holds the place of a plug-in that the engine does not model."""


def read_request(observation: str) -> str:
    """The current request in a first observation, or nothing."""
    found = _REQUEST.search(observation)
    return found[1] if found else ""


def read_earlier_request(observation: str) -> str:
    """The request before the current one, or nothing."""
    found = _EARLIER.search(observation)
    return found[1] if found else ""


def read_project(observation: str) -> Project:
    """The tracks that an overview or `inspect_project` shows: names, faders, pans and effects.

    Controls that are not shown have their defaults. Other text gives a project with no tracks.
    """
    return _project(tuple(_TRACK.findall(observation)))


@lru_cache(maxsize=4096)
def _project(lines: tuple[tuple[str, ...], ...]) -> Project:
    return Project.new().with_tracks([_track(index, *line) for index, line in enumerate(lines)])


@lru_cache(maxsize=4096)
def _track(index: int, name: str, gain_db: str, pan: str, rest: str) -> Track:
    track = Track.new(f"{{{index}}}", json.loads(name))
    track = track.replace(gain=from_db(float(gain_db)), pan=float(pan))
    return track.with_effects(_effect(*found) for found in _EFFECT.findall(rest))


def _effect(name: str, controls: str) -> Fx:
    fx = Fx.new(PLUGINS.get(name.strip(), _UNKNOWN), "{0}")
    for index, value, notes in _CONTROL.findall(controls):
        # Passes over a band or a tap that a new instance lacks, and a value that no control holds.
        with suppress(LookupError, OverflowError, TomoriError):
            fx = fx.with_value(fx.key(int(index)), float(value))
            if fx.name == "ReaEQ":
                enabled = "band off" not in notes
                fx = fx.with_value(f"BANDENABLED{int(index) // 3}", enabled)
    return fx
