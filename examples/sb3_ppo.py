"""Train stable-baselines3's stock PPO on the numeric view, and evaluate it like any other agent.

    python examples/sb3_ppo.py --steps 20000

A flat policy learns slowly here. `tomori train ppo` has one that scores each candidate.
"""

import argparse
from pathlib import Path

import gymnasium as gym
from stable_baselines3 import PPO

from tomori_env.env.numeric.encoder import DEFAULT_ENCODER
from tomori_env.evaluation import evaluate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=20_000)
parser.add_argument("--suite", default="train", help="to train on")
parser.add_argument("--encoder", default=DEFAULT_ENCODER)
parser.add_argument("--out", type=Path, default=Path("runs/sb3-example"))
args = parser.parse_args()

env = gym.make("TomoriMixNumeric-v0", suite=args.suite, reward="project", encoder=args.encoder)
model = PPO("MultiInputPolicy", env, n_steps=128, seed=0, device="cpu", verbose=1)
model.learn(args.steps, log_interval=20)
args.out.mkdir(parents=True, exist_ok=True)
model.save(args.out / "model.zip")

summary = evaluate(
    f"sb3:{args.out / 'model.zip'}",
    agent_options={"encoder": args.encoder},
    suite="bench",
    reward="project",
    limit=12,
)
print(f"Reward on bench: {summary['overall']['reward']:.3f}")
