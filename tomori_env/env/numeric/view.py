"""One episode, seen through its text alone: observations to arrays, and actions to tool calls."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from tomori_env.bench_cases.building.rules import OCTAVES_HZ
from tomori_env.bench_cases.edits import Edit, Step
from tomori_env.env.numeric import features
from tomori_env.env.numeric.clauses import Clause, parse_request
from tomori_env.env.numeric.encoder import Encoder, Vector
from tomori_env.env.numeric.features import CALLS, MEASURED, OPERATIONS, ROWS, SCALES, TRACK
from tomori_env.env.numeric.moves import AMOUNTS, MOVES, edits_of
from tomori_env.env.reading import read_earlier_request, read_project, read_request
from tomori_env.tools.actions import action, split_results

Observation: TypeAlias = dict[str, Vector]

MAX_STEPS = 10
"""The default, and the most that `steps left` tells apart."""

_STEPS_LEFT = re.compile(r"^Steps left: (\d+)\Z", re.MULTILINE)
_LOUDNESS = re.compile(r"^loudness (-?[\d.]+) LUFS", re.MULTILINE)
_PERCENTILES = re.compile(r"^50 ms RMS percentiles, dBFS: (p.*)", re.MULTILINE)
_BANDS = re.compile(r"^bands, Hz and dBFS: (.*)", re.MULTILINE)


class NumericView:
    """What a policy knows of an episode. It never touches the case or the real project.

    A request is shown one clause at a time: each edit that succeeds brings up the next.
    """

    def __init__(self, first: str, encoder: Encoder, *, can_measure: bool = True) -> None:
        self._encoder, self._can_measure = encoder, can_measure
        self.project = read_project(first)
        names = [track.name for track in self.project.tracks]
        self._request = parse_request(read_request(first), names, encoder)
        earlier = read_earlier_request(first)
        self._earlier = parse_request(earlier, names, encoder).clauses[-1] if earlier else None
        mentioned = [track for clause in self._request.clauses for track in clause.tracks]
        self.rows = sorted([*dict.fromkeys([*mentioned, *range(len(names))])][:ROWS])
        """The track in each row."""
        budget = _STEPS_LEFT.search(first)
        self.steps_left = int(budget[1]) if budget else MAX_STEPS
        self.inspected = False
        self.edited: list[int] = []
        """The track of each edit that was made."""
        self.heard: defaultdict[int, dict[str, float]] = defaultdict(dict)
        self.measured: set[tuple[str, int]] = set()
        self._must_measure = False
        self._sent: tuple[str, list[int], tuple[Edit, ...]] = ("", [], ())

    @property
    def clause(self) -> Clause:
        clauses = self._request.clauses
        return clauses[min(len(self.edited), len(clauses) - 1)]

    @property
    def clauses_left(self) -> int:
        return max(len(self._request.clauses) - len(self.edited), 0)

    def edits(self, track: int, move: int, amount: int) -> tuple[Edit, ...]:
        """What one of `MOVES`, by one of `AMOUNTS`, would do to a track now."""
        known = self.project.tracks[track], self.clause.numbers, self.heard[track]
        return edits_of(MOVES[move], AMOUNTS[amount], track, *known)

    def compile(self, choice: Sequence[int]) -> str:
        """The tool calls for an action. Rows wrap around, and what does not apply inspects."""
        row, operation, amount = choice
        name = OPERATIONS[operation]
        if name == "deliver" or not self.rows:
            self._sent = ("deliver", [], ())
            return action("deliver")
        track = self.rows[row % len(self.rows)]
        if name.startswith("measure") and self._can_measure:
            others = [other for other in self.clause.tracks if other != track][:1]
            tracks = [track] if name == "measure source" else [track, *others]
            point = "pre_fx" if name == "measure source" else "post_fader"
            self._sent = (name, tracks, ())
            return "\n".join(action("measure_audio", track=at, point=point) for at in tracks)
        if name not in CALLS and (edits := self.edits(track, operation - len(CALLS), amount)):
            self._sent = ("edit", [track], edits)
            first = action("measure_audio", track=track) if self._must_measure else ""
            return first + action("run_lua", code=Step(edits).lua(self.project))
        self._sent = ("inspect", [], ())
        return action("inspect_project")

    def read(self, observation: str) -> None:
        """Take in the answer to the last action."""
        self.steps_left -= 1
        name, tracks, edits = self._sent
        if name == "inspect":
            project = read_project(observation)
            # A long summary is cut, and the tracks that it lost stay as the overview had them.
            rest = self.project.tracks[len(project.tracks) :]
            self.project = project.with_tracks([*project.tracks, *rest]) if rest else project
            self.inspected = True
        elif name == "edit":
            result = split_results(observation, 1 + self._must_measure)[-1]
            self._must_measure = "Measure the audio before" in result
            if result.startswith("OK"):
                self.project = Step(edits).apply(self.project)
                self.edited += tracks
                self._forget_loudness()
        elif tracks:
            self.measured.add((name, tracks[0]))
            results = split_results(observation, len(tracks))
            self.heard[tracks[0]] |= _source(*results) if "source" in name else _gap(results)

    def _forget_loudness(self) -> None:
        self.measured = {pair for pair in self.measured if pair[0] == "measure source"}
        for heard in self.heard.values():
            heard.pop("loudness gap", None)

    def observe(self) -> Observation:
        clause, count = self.clause, len(self.rows)
        episode = [
            *(self.steps_left / MAX_STEPS, self.clauses_left / 2, len(self.edited) / 2),
            *(self.inspected, self._can_measure, self._request.prefaced),
            *(number is not None for number in clause.numbers),
        ]
        tracks = np.zeros((ROWS, len(TRACK) + len(MEASURED)), np.float32)
        controls = np.zeros((ROWS, features.CONTROLS), np.float32)
        for row, track in enumerate(self.rows):
            tracks[row] = self._row(track)
            controls[row] = features.controls(self.project.tracks[track], clause.numbers.hz)
        tracks[:count].clip(-1, 1, out=tracks[:count])
        meant = np.concatenate(self._encoder.meaning(clause.words))
        earlier = self._earlier and np.concatenate(self._encoder.meaning(self._earlier.words))
        return {
            "clause": meant,
            "controls": controls,
            "earlier": np.zeros_like(meant) if earlier is None else earlier,
            "episode": np.array(episode, np.float32).clip(0, 1),
            "tracks": tracks,
        }

    def _row(self, track: int) -> list[float]:
        mentioned, heard = self.clause.tracks, self.heard[track]
        return [
            *(True, track in mentioned[:1], track in mentioned[1:]),
            *(self._earlier is not None and track in self._earlier.tracks, track in self.edited),
            *((call, track) in self.measured for call in CALLS[2:]),
            *(heard.get(name, 0) / scale for name, scale in SCALES.items()),
        ]


def _source(result: str) -> dict[str, float]:
    """A track's levels and its strongest octave. A silent track has neither."""
    percentiles, bands = _PERCENTILES.search(result), _BANDS.search(result)
    if not (percentiles and bands):
        return {}
    heard = {rank: float(level) for rank, level in map(str.split, percentiles[1].split(", "))}
    levels = [float(band.split()[1].replace("none", "-inf")) for band in bands[1].split(", ")]
    return heard | {
        "midway": round((heard["p10"] + heard["p90"]) / 2, 1),
        "strongest octave": OCTAVES_HZ[levels.index(max(levels))],
    }


def _gap(results: list[str]) -> dict[str, float]:
    """How much louder the second track is than the first."""
    levels = [float(found[1]) for found in map(_LOUDNESS.search, results) if found]
    return {"loudness gap": round(levels[1] - levels[0], 1)} if len(levels) == 2 else {}
