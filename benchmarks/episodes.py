"""Throughput and start-up."""

import random
from collections.abc import Iterator
from functools import partial

import gymnasium as gym

from benchmarks.timing import Baselines, Row, best, duration, mean, python, seconds
from benchmarks.workload import DELIVER, INSPECT, episode, late_cases, new_edit, play


def run(base: Baselines) -> Iterator[Row]:
    """Whole episodes and single steps."""
    rng, cases = random.Random(0), late_cases(10)

    def timed(env: gym.Env, chosen: list) -> float:
        return mean([partial(episode, env, c.id, new_edit(c.before, rng)) for c in chosen])

    env = gym.make("TomoriMix-v0")
    play(env, cases, rng)
    seen = timed(env, rng.choices(cases, k=200))
    gain, floors = base.stock_episode / seen, seen / base.floor_fft
    ratio = f"{gain:.1f} × faster than stock; {floors:.1f} × the FFTs"
    yield Row("Scored episode, case seen before", duration(seen), ratio, "15 × (goal 40)")

    # Every third step, so that no case's before-state is another's reference.
    unseen = late_cases(24, stride=3)[4:]
    new = timed(env, rng.sample(unseen, len(unseen)))
    ratio = f"{base.stock_new_case / new:.1f} × faster than stock"
    yield Row("Scored episode, new case", duration(new), ratio, "7 ×")

    floor = base.floor_lua_round_trip
    env = gym.make("TomoriMix-v0", reward="project", max_steps=10_000)
    play(env, cases, rng)
    env.reset(options={"case": cases[0].id})
    step = mean([partial(env.step, new_edit(cases[0].before, rng)) for _ in range(2000)])
    yield Row("`run_lua` moving one control", duration(step), f"{step / floor:.1f} × floor", "8 ×")
    whole = timed(env, rng.choices(cases, k=1000))
    yield Row(
        'Episode, `reward="project"`', duration(whole), f"{whole / floor:.1f} × floor", "30 ×"
    )


def workers(_: Baselines) -> Iterator[Row]:
    """Async vector environments."""
    one, two = (_episodes_per_second(count) for count in (1, 2))
    yield Row("Two async workers", f"{two:.1f} episodes/s", f"{two / one:.2f} × one", "1.7 ×")


def _episodes_per_second(count: int) -> float:
    rng, cases = random.Random(0), late_cases(5)
    envs = gym.make_vec("TomoriMix-v0", count, "async", {"context": "spawn"})

    def round_of(case) -> None:
        envs.reset(options={"case": case.id})
        edits = tuple(new_edit(case.before, rng) for _ in range(count))
        for actions in ((INSPECT,) * count, edits, (DELIVER,) * count):
            envs.step(actions)

    for case in cases * 4:
        round_of(case)
    rate = count / mean([partial(round_of, case) for case in cases * 40])
    envs.close()
    return rate


def start(_: Baselines) -> Iterator[Row]:
    """Fresh processes, with compiled code and songs cached."""
    first = "import gymnasium, tomori_env; env = gymnasium.make('TomoriMix-v0'); env.reset(seed=0)"
    programs = ["import gymnasium", "import tomori_env", first]
    rounds = [[seconds(partial(python, code)) for code in programs] for _ in range(10)]
    base, imported, observed = map(min, zip(*rounds, strict=True))
    yield Row(
        "`import tomori_env`", duration(imported), f"{imported / base:.2f} × gymnasium", "1.3 ×"
    )
    yield Row("First observation", duration(observed), f"{observed / base:.1f} × gymnasium", "6 ×")
    scored = best(partial(python, f"{first}; env.step({DELIVER!r})"), 3)
    yield Row("First scored episode", duration(scored), f"{scored / base:.1f} × gymnasium")
