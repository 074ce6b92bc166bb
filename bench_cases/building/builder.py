"""From a song to its steps: a whole sequence for a suite, or a pool for training."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from random import Random

from tomori_env.bench_cases.building import coverage, endpoint
from tomori_env.bench_cases.building.detours import with_detours
from tomori_env.bench_cases.building.finished import take_apart
from tomori_env.bench_cases.building.listening import Ear
from tomori_env.bench_cases.building.moves import applied
from tomori_env.bench_cases.building.ordering import ordered
from tomori_env.bench_cases.building.walk import partial_mix, walk
from tomori_env.bench_cases.case import HISTORY
from tomori_env.bench_cases.edits import Family, Kind, Step
from tomori_env.bench_cases.instructions import write_request
from tomori_env.bench_cases.records import Record, SongSteps
from tomori_env.bench_cases.selection import SUBSET
from tomori_env.bench_cases.songs import Role, Song, ensure_audio
from tomori_env.bench_cases.songs.naming import role_of
from tomori_env.bench_cases.wording import worded
from tomori_env.errors import TomoriError
from tomori_env.project import Project

Progress = Callable[[str, int, int], None]
"""Is told a stage's name, how much of it is done, and its total."""

# The paper's subset (appendix, "Supplementary Model Comparison").
_SUBSET_FAMILIES: dict[Family, int] = {
    "eq": 15,
    "gain_pan": 7,
    "compression": 5,
    "reverb": 5,
    "gate": 2,
    "width": 1,
    "delay": 1,
}
_SUBSET_KINDS: dict[Kind, int] = {"normal": 22, "overshoot": 7, "repair": 7}
_SUBSET_DRAWS = 2000


def build_steps(
    song: Song,
    finished: Project | None = None,
    *,
    seed: int = 0,
    progress: Progress = lambda stage, done, total: None,
) -> SongSteps:
    """A song's sequence of steps, with their requests.

    Args:
        song: Its stems.
        finished: The endpoint, whose media are the song's files. By default, a mix by role.
        seed: Varies that mix, and the choice of splits and overshoots.
        progress: Called as the work goes on.
    """

    def stage(name: str, total: int) -> Callable[[], None]:
        progress(name, 0, total)
        done = count(1)
        return lambda: progress(name, next(done), total)

    ensure_audio(song)
    random, start = Random(f"{song.name} {seed}"), finished or endpoint.plain_project(song)
    roles = _roles(song, start)
    ear = Ear.of(start, roles, stage("Measuring the tracks", len(roles)))
    if finished:
        start, moves = take_apart(finished, ear)
    else:
        moves = endpoint.effect_moves(ear, random)
        moves += endpoint.balance_moves(applied(start, moves), ear, random)
        start = endpoint.with_headroom(start, moves, ear)
    sizes = coverage.measured(start, moves, ear, stage("Listening to the mix", len(moves)))
    moves = coverage.split(start, sizes if finished else coverage.pruned(sizes, random), random)
    start, moves = ordered(
        start, moves, ear, partial(_can_ask, roles), stage("Undoing the mix", len(moves))
    )
    if not moves:
        raise TomoriError(
            f"{song.name} gives no steps: its mix has no fader, pan or stock effect that can be "
            "heard and undone."
        )
    adding = stage("Adding overshoots", sum(coverage.DETOURS.values()))
    records = _records(with_detours(start, moves, ear, random, adding), ear, 1)
    steps = SongSteps(song, roles, {SongSteps.START: start.text}, records)
    subset, checked, measured = _subset(records, random), stage("Replaying", len(records)), []
    for record in records:
        magnitude = round(ear.magnitude(*steps.transitions[record.number][:2]), 5)
        tags = (SUBSET,) if record.number in subset else ()
        measured.append(replace(record, magnitude=magnitude, tags=tags))
        checked()
    return worded(replace(steps, records=tuple(measured)))


def build_pool(song: Song, place: int, *, first_number: int) -> tuple[Project, tuple[Record, ...]]:
    """One of a song's partial mixes, and the steps of a walk from it."""
    ensure_audio(song)
    ear, random = _ear(song).afresh(), Random(f"{song.name} pool {place}")
    start = partial_mix(endpoint.plain_project(song), ear, random)
    return start, _records(walk(start, ear, random), ear, first_number)


@lru_cache(maxsize=32)
def _ear(song: Song) -> Ear:
    return Ear.of(endpoint.plain_project(song), tuple(stem.role for stem in song.stems))


def _roles(song: Song, project: Project) -> tuple[Role, ...]:
    known = {stem.name: stem.role for stem in song.stems}
    return tuple(known.get(track.name) or role_of(track.name) for track in project.tracks)


def _can_ask(roles: Sequence[Role], step: Step, before: Project) -> bool:
    """Some controls have no plain sound of their own, and so no IF2."""
    try:
        write_request(step, before, roles, form="IF2", language="en", split="test", seed=0)
    except TomoriError:
        return False
    return True


def _records(steps: Sequence[Step], ear: Ear, first: int) -> tuple[Record, ...]:
    return tuple(
        Record(n, step, ear.excerpts, ear.silent_tracks, tuple(range(first, n)[-HISTORY:]))
        for n, step in enumerate(steps, first)
    )


def _subset(records: Sequence[Record], random: Random) -> set[int]:
    """Of many draws with the paper's count of each family, the nearest to its count of kinds."""
    strata = [
        ([record for record in records if record.step.families == (family,)], wanted)
        for family, wanted in _SUBSET_FAMILIES.items()
    ]

    def draw() -> list[Record]:
        drawn = [r for members, n in strata for r in random.sample(members, min(n, len(members)))]
        others = [record for record in records if all(record is not r for r in drawn)]
        lacking = sum(_SUBSET_KINDS.values()) - len(drawn)
        return drawn + random.sample(others, min(lacking, len(others)))

    def misfit(drawn: list[Record]) -> int:
        kinds = Counter(record.step.kind for record in drawn)
        return sum(abs(kinds[kind] - wanted) for kind, wanted in _SUBSET_KINDS.items())

    return {record.number for record in min((draw() for _ in range(_SUBSET_DRAWS)), key=misfit)}
