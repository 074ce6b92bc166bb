"""The episodes that are timed: late steps of `bench`, each with an edit never made before."""

import random
from collections.abc import Iterable

import gymnasium as gym

from tomori_env.bench_cases.case import Case
from tomori_env.bench_cases.suites import open_suite
from tomori_env.project import Project
from tomori_env.tools.actions import action

INSPECT, DELIVER = action("inspect_project"), action("deliver")
_MAIN_CONTROL = {"ReaEQ": 4}


def late_cases(count: int, stride: int = 1) -> list[Case]:
    """The last steps of `bench`, whose eight tracks carry most of a finished mix's effects."""
    suite = open_suite("bench", form="IF0")
    return sorted(map(suite.case, suite.ids()), key=lambda case: -case.step)[::stride][:count]


def new_edit(project: Project, rng: random.Random) -> str:
    """Move a fader or an effect's main control, any of them as likely, to a random value."""
    slots = [
        (at, s) for at, track in enumerate(project.tracks) for s in range(-1, len(track.effects))
    ]
    track, slot = rng.choice(slots)
    handle, factor = f"reaper.GetTrack(0, {track})", rng.uniform(0.6, 0.9)
    if slot < 0:
        gain = project.tracks[track].gain * factor
        return action("run_lua", code=f'reaper.SetMediaTrackInfo_Value({handle}, "D_VOL", {gain})')
    fx = project.tracks[track].effects[slot]
    index = _MAIN_CONTROL.get(fx.name, 0)
    raw = fx.raw[fx.key(index)] * factor
    return action("run_lua", code=f"reaper.TrackFX_SetParam({handle}, {slot}, {index}, {raw})")


def episode(env: gym.Env, case: Case | str, edit: str) -> None:
    """Reset, inspect, edit and deliver."""
    env.reset(options={"case": case})
    _, edited, _ = (env.step(text)[0] for text in (INSPECT, edit, DELIVER))
    assert edited.startswith("OK"), edited


def play(env: gym.Env, cases: Iterable[Case], rng: random.Random) -> None:
    """One episode on each case."""
    for case in cases:
        episode(env, case, new_edit(case.before, rng))
