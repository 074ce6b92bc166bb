"""Random and malformed steps through the environment, with its memory and open files on the way.

cd tests && python -m robustness.soak 100000
"""

import gc
import json
import math
import sys
from random import Random

import gymnasium as gym
import psutil
from robustness import mistakes

import tomori_env  # noqa: F401
from tomori_env.tools.workflows import WORKFLOWS


def soak(steps, *, seed=0, full_share=0.0):
    """Yield after each step. `full_share` of the episodes are scored on their audio too."""
    random = Random(seed)
    projects = [gym.make("TomoriMix-v0", reward="project", workflow=name) for name in WORKFLOWS]
    full, ended = gym.make("TomoriMix-v0", max_steps=8), True
    for _ in range(steps):
        if ended:
            env = (
                full if random.random() < full_share else random.choice(projects[:1] * 4 + projects)
            )
            env.reset(seed=random.randrange(2**31))
        text = mistakes.step(env.unwrapped.session.project, random)
        observation, reward, terminated, truncated, info = env.step(text)
        assert observation in env.observation_space
        assert math.isfinite(reward) and 0 <= reward <= 1
        json.dumps([observation, info], allow_nan=False, ensure_ascii=False).encode()
        ended = terminated or truncated
        yield observation


def usage():
    gc.collect()
    process = psutil.Process()
    own = process.memory_info()
    children = sum(child.memory_info().rss for child in process.children())
    return (
        f"{(own.rss - own.shared) >> 20} MB beside mapped files, {children >> 20} MB in children, "
        f"{len(gc.get_objects())} objects, {process.num_fds()} open files"
    )


if __name__ == "__main__":
    total = int(sys.argv[1])
    for done, _ in enumerate(soak(total, full_share=0.02), 1):
        if done % (total // 20) == 0:
            print(f"{done} steps: {usage()}", flush=True)
