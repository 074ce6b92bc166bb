"""Everything else that users call: each tool, each command, and large project files."""

import random
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym

from benchmarks.timing import Baselines, Row, best, duration, seconds
from benchmarks.workload import late_cases, new_edit
from tomori_env.project import Project, read_project, write_project
from tomori_env.tools.actions import action

_CALLS = {
    "`inspect_project`": action("inspect_project"),
    "`search_docs`": action("search_docs", query="compressor sidechain send"),
    "`measure_audio`, one track, 80 s": action("measure_audio", track=1),
    "`measure_audio`, the mix, 80 s": action("measure_audio"),
    "`render`, the mix, 80 s": action("render"),
    "`shell`, `true`": action("shell", command="true"),
}


def tools(base: Baselines) -> Iterator[Row]:
    """Each tool, called after a new edit."""
    (case,), rng = late_cases(1), random.Random(0)
    env = gym.make("TomoriMix-v0")

    def after_an_edit(call: str) -> float:
        env.reset(options={"case": case})
        env.step(new_edit(case.before, rng))
        return seconds(partial(env.step, call))

    for name, call in _CALLS.items():
        if name.split("`")[1] in env.unwrapped.rules.tools:
            time_s = sum([after_an_edit(call) for _ in range(21)][1:]) / 20
            hears = "80 s" in name
            floor = base.stock_render if hears else base.floor_lua_round_trip
            unit = "`stock_render`" if hears else "floor"
            yield Row(name, duration(time_s), f"{time_s / floor:.3g} × {unit}")


def commands(base: Baselines) -> Iterator[Row]:
    """Whole commands, start-up included, and a project of 4,000 tracks."""
    (case,) = late_cases(1)
    case.prepare_audio()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        saved, large = folder / "delivery.rpp", folder / "large.rpp"
        env = gym.make("TomoriMix-v0").unwrapped
        env.reset(options={"case": case})
        env.save_delivery(folder)
        runs = {
            "`tomori render`, 80 s": ["render", saved, "--out", folder / "mix.wav"],
            "`tomori build`, 8 stems": ["build", folder / "media", "--out", folder / "suite"],
            "`tomori eval --agent oracle`, 330 cases": [
                "eval",
                "--agent",
                "oracle",
                "--out",
                folder / "run",
            ],
            "`tomori report` of that": ["report", folder / "run"],
        }
        for name, arguments in runs.items():
            command = [Path(sys.executable).with_name("tomori"), *arguments]
            time_s = seconds(partial(subprocess.run, command, check=True, capture_output=True))
            yield Row(
                name, duration(time_s), f"{time_s / base.stock_episode:.2g} × `stock_episode`"
            )

        write_project(Project.new().with_tracks(case.before.tracks * 500), large)
        size = f"{large.stat().st_size / 1e6:.0f} MB `.rpp`"
        lines = best(lambda: large.read_text().splitlines())
        read = best(partial(read_project, large))
        both = best(lambda: write_project(read_project(large), folder / "copy.rpp"))
        for name, time_s in {f"Reading a {size}": read, "Reading and writing it": both}.items():
            yield Row(name, duration(time_s), f"{time_s / lines:.0f} × splitting its lines")
