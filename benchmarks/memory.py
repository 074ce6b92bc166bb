"""Memory, and growth with the size of a project. Each runs in a process of its own."""

import multiprocessing
import os
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import numpy as np
import psutil

from benchmarks.timing import Baselines, Row, duration, mean, seconds
from benchmarks.workload import DELIVER, episode, late_cases, new_edit, play
from tomori_env.audio.media import RATE, load, write_wav
from tomori_env.bench_cases.building.endpoint import plain_project
from tomori_env.bench_cases.case import Case
from tomori_env.bench_cases.songs import builtin_song, ensure_audio
from tomori_env.project import Item, Project, Track
from tomori_env.project.rpp import guid
from tomori_env.tools.actions import action


def _apart(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _megabytes() -> float:
    """The resident memory of this process and its Lua workers, with the stems that they map."""
    process = psutil.Process()
    return sum(p.memory_info().rss for p in (process, *process.children(recursive=True))) / 1e6


def open_episodes(_: Baselines) -> Iterator[Row]:
    """A thousand environments, all in the middle of an episode, and then all scored."""
    edited, scored = _apart(_thousand)
    yield Row(
        "1,000 open episodes", f"{edited:.0f} MB; {scored:.0f} MB once scored", "", "2,000 MB"
    )


def _thousand() -> tuple[float, float]:
    rng, envs = random.Random(0), [gym.make("TomoriMix-v0") for _ in range(1000)]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
        env.step(new_edit(env.unwrapped.case.before, rng))
    edited = _megabytes()
    for env in envs:
        env.step(DELIVER)
    return edited, _megabytes()


def soak(_: Baselines) -> Iterator[Row]:
    """Ten thousand scored episodes over two hundred songs."""
    with TemporaryDirectory() as cache:
        figures = ", ".join(f"{size:.0f}" for size in _apart(_many_songs, cache))
    yield Row("Most memory in each 40 songs of 50 episodes", f"{figures} MB", "", "flat")


def _many_songs(cache: str) -> list[float]:
    os.environ["TOMORI_CACHE"] = cache  # So that these songs do not push out the user's.
    (case,), rng, env = late_cases(1), random.Random(0), gym.make("TomoriMix-v0")
    sizes = []
    for song in map(builtin_song, range(2000, 2200)):
        before = plain_project(song)
        for at, (track, mixed) in enumerate(zip(before.tracks, case.before.tracks, strict=False)):
            before = before.with_track(at, track.with_effects(mixed.effects))
        play(env, [_moved_to(case, before, prepare_audio=partial(ensure_audio, song))] * 50, rng)
        sizes.append(_megabytes())
    return [max(sizes[at : at + 40]) for at in range(0, 200, 40)]


def _moved_to(case: Case, before: Project, **fields: Any) -> Case:
    reference = before.with_track(0, before.tracks[0].replace(gain=0.1))
    return replace(case, before=before, reference=reference, **fields)


def scale(_: Baselines) -> Iterator[Row]:
    """The same song with ten times the tracks, and with ten minutes of audio."""
    with TemporaryDirectory() as folder:
        sizes = {"8 tracks, 1 minute": (1, 1), "80 tracks": (10, 1), "10 minutes": (1, 10)}
        found = {name: _apart(_sized, Path(folder), *size) for name, size in sizes.items()}
    for name, figures in found.items():
        small = next(iter(found.values()))
        shown = [*map(duration, figures[:-1]), f"{figures[-1]:.0f} MB"]
        ratios = ", ".join(f"{a / b:.1f} ×" for a, b in zip(figures, small, strict=True))
        work = f"{name}: scored episode, `run_lua`, measuring the whole mix, memory"
        yield Row(work, ", ".join(shown), *(() if figures is small else (ratios, "10 ×")))


def _sized(folder: Path, copies: int, minutes: int) -> tuple[float, float, float, float]:
    (case,), rng = late_cases(1), random.Random(0)
    case.prepare_audio()
    play(gym.make("TomoriMix-v0"), [case], rng)  # Loads the compiled code.
    case = _enlarged(case, folder / f"{copies}-{minutes}", copies, minutes)
    env = gym.make("TomoriMix-v0", max_steps=1000)
    play(env, [case], rng)
    scored = mean([partial(episode, env, case, new_edit(case.before, rng)) for _ in range(50)])
    env.reset(options={"case": case})
    measured = seconds(partial(env.step, action("measure_audio")))
    step = mean([partial(env.step, new_edit(case.before, rng)) for _ in range(500)])
    return scored, step, measured, _megabytes()


def _enlarged(case: Case, folder: Path, copies: int, minutes: int) -> Case:
    tracks = []
    for number, track in enumerate(case.before.tracks * copies):
        audio = load(case.before.folder / track.items[0].active_take.file)[:, : 60 * RATE]
        write_wav(folder / f"{number}.wav", np.tile(np.roll(audio, number, axis=1), minutes))
        item = Item.new(f"{number}.wav", name="", length_s=60 * minutes, seed=str(number))
        copy = Track.new(guid(str(number))).replace(gain=track.gain, pan=track.pan)
        tracks.append(copy.with_effects(track.effects).with_items([item]))
    before = Project.new(folder=folder).with_tracks(tracks)
    return _moved_to(case, before, excerpts=((15, 30), (35, 55)))
