"""A run: its environments, its budget, its logs and its checkpoints."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor
from torch.optim import Optimizer

from tomori_env.agents.sb3.checkpoint import FILE, Checkpoint, Record
from tomori_env.agents.sb3.network import Network
from tomori_env.agents.sb3.policies import greedy
from tomori_env.bench_cases.case import LANGUAGES
from tomori_env.env.numeric import TomoriMixNumericEnv
from tomori_env.errors import TomoriError
from tomori_env.rewards import RewardConfig
from tomori_env.training.ppo.blurring import Blurred
from tomori_env.training.ppo.cloning import demonstrate, imitate
from tomori_env.training.ppo.policy import CandidatePolicy
from tomori_env.training.ppo.settings import Settings

WARM_START = "warm-start"
"""The subfolder that keeps the policy as it was before PPO."""

_MIX = list(product(("IF0", "IF1", "IF2", "IF2"), LANGUAGES)) * 2
"""The form and language of each environment. The two languages teach each other."""
_DEMONSTRATING, _IMITATING = 0.5, 0.7
"""The shares of the time by which each half of a warm start must be over."""
_SAVE_EVERY_S = 30
_VALIDATIONS = 5


class Status(NamedTuple):
    """How far a run is."""

    stage: str
    share: float
    reward: float | None
    """The mean of the last hundred training episodes."""


def train(
    out: Path,
    settings: Settings,
    *,
    minutes: float,
    steps: int | None = None,
    progress: Callable[[Status], None] = lambda status: None,
) -> Record:
    """Train a policy into `out`, or go on with the one that is there.

    Args:
        out: The folder for the checkpoint and the logs.
        settings: To go on, they must be the same as before.
        minutes: By the clock, with the warm start and what earlier sittings used.
        steps: Stop after this many steps of PPO. A run that ends this way can be repeated exactly.
        progress: Called often.
    """
    run = _Run(out, settings, minutes * 60, steps, progress)
    try:
        if settings.warm_start and not run.resumed:
            run.warm_start()
        run.learn()
    finally:
        run.close()
    return run.record


class _Run(BaseCallback):
    """It is also the callback that ends PPO."""

    def __init__(
        self,
        out: Path,
        settings: Settings,
        seconds: float,
        steps: int | None,
        progress: Callable[[Status], None],
    ) -> None:
        super().__init__()
        self._out, self._settings, self._progress = out, settings, progress
        self._seconds, self._steps = seconds, steps
        earlier = _earlier(out, settings)
        self.resumed = earlier is not None
        self._before = earlier.record if earlier else _record(settings)
        self._began, self._began_cpu = time.monotonic(), time.process_time()
        self._saved_at, self._validations = self._began, 0
        self._envs = [self._environment(settings.suite, form=f, language=lang) for f, lang in _MIX]
        self._ppo = self._algorithm()
        assert isinstance(self._ppo.policy, CandidatePolicy)
        self._network: Network = self._ppo.policy.network
        self._optimizer: Optimizer = self._ppo.policy.optimizer
        if earlier:
            self._network.load_state_dict(earlier.network.state_dict())
            groups = self._optimizer.state_dict()["param_groups"]
            self._optimizer.load_state_dict({"state": earlier.optimizer, "param_groups": groups})

    @property
    def record(self) -> Record:
        return self._before.model_copy(
            update={
                "steps": self._ppo.num_timesteps,
                "seconds": self._elapsed,
                "cpu_seconds": self._before.cpu_seconds + time.process_time() - self._began_cpu,
            }
        )

    @property
    def _elapsed(self) -> float:
        return self._before.seconds + time.monotonic() - self._began

    @property
    def _share(self) -> float:
        if self._steps:
            return min(self._ppo.num_timesteps / self._steps, 1)
        return min(self._elapsed / self._seconds, 1)

    def warm_start(self) -> None:
        def within(stage: str, share: float) -> bool:
            self._progress(Status(stage, self._share, None))
            return self._elapsed < share * self._seconds

        settings = self._settings
        for number, env in enumerate(self._envs, len(self._envs)):
            env.reset(seed=self._seed + number)
        demonstrating = partial(within, "Demonstrating", _DEMONSTRATING)
        shown = demonstrate(self._envs, settings.demonstrations, settings.measuring, demonstrating)
        imitate(self._network, *shown, partial(within, "Imitating", _IMITATING))
        self._save(self._out / WARM_START)
        self._save(self._out)

    def learn(self) -> None:
        if self._settings.warm_start:
            # The teacher has said what each phrasing means. PPO would only add noise to that.
            for weights in (self._network.traits, self._network.hints):
                weights.requires_grad_(False)
        # SB3's CSV would start afresh when a run goes on.
        self._ppo.set_logger(configure(str(self._out / "logs"), ["tensorboard"]))
        self._validations = int(self._share * _VALIDATIONS)
        try:
            if self._on_step():
                self._ppo.learn(2**62, callback=self, reset_num_timesteps=False)
        finally:
            self._save(self._out)
        self._validate()
        self._ppo.logger.dump(self._ppo.num_timesteps)

    def close(self) -> None:
        if hasattr(self._ppo, "_logger"):
            self._ppo.logger.close()
        for env in self._envs:
            env.close()

    def _on_rollout_start(self) -> None:
        if self._share * _VALIDATIONS >= self._validations:
            self._validations += 1
            self._validate()
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self._save(self._out)
        rewards = [episode["r"] for episode in self._ppo.ep_info_buffer or ()]
        self._progress(Status("PPO", self._share, fmean(rewards) if rewards else None))

    def _on_step(self) -> bool:
        return self._share < 1 and self._elapsed < self._seconds

    def _validate(self) -> None:
        """Log how the likeliest actions do on other songs and phrasings."""
        if not self._settings.validation_cases:
            return
        env, choose = self._environment("validation"), greedy(self._network)
        found = defaultdict(list)
        for case in islice(env.text.suite.ids(), self._settings.validation_cases):
            observation, earned, ended = env.reset(options={"case": case})[0], 0.0, False
            while not ended:
                observation, reward, ended, _, info = env.step(np.array(choose(observation)))
                earned += reward
            found["reward"].append(earned)
            found[f"graph_f1_{env.text.case.form}"].append(info["scores"]["graph_f1"])
        for name, values in found.items():
            self._ppo.logger.record(f"validation/{name}", fmean(values))

    def _save(self, folder: Path) -> None:
        Checkpoint(self.record, self._network, self._optimizer.state_dict()["state"]).save(folder)
        self._saved_at = time.monotonic()

    @property
    def _seed(self) -> int:
        """The first of a block of seeds, which is new when a run goes on."""
        seeds = np.random.SeedSequence([self._settings.seed, self._before.steps])
        return int(seeds.generate_state(1)[0] >> 1)

    def _environment(self, suite: str, **filters: Any) -> TomoriMixNumericEnv:
        settings = self._settings
        return TomoriMixNumericEnv(
            suite,
            encoder=settings.encoder,
            # Paying for an edit when it is made tells the edit from the steps around it.
            reward=replace(RewardConfig.of(settings.reward), shaping=True),
            workflow="full" if settings.measuring else "no_analysis",
            **filters,
        )

    def _algorithm(self) -> PPO:
        settings = self._settings
        ppo = PPO(
            CandidatePolicy,  # type: ignore[arg-type]
            VecMonitor(DummyVecEnv([partial(Blurred, env) for env in self._envs])),
            learning_rate=settings.learning_rate,
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gae_lambda=0.9,
            ent_coef=settings.entropy_bonus,
            seed=self._seed,
            device="cpu",
        )
        ppo.num_timesteps = self._before.steps
        ppo.lr_schedule = lambda _: settings.learning_rate * (1 - self._share)
        return ppo


def _record(settings: Settings) -> Record:
    folder = Path(settings.encoder)
    encoder = str(folder.resolve()) if folder.is_dir() else settings.encoder
    return Record(encoder=encoder, measuring=settings.measuring, settings=asdict(settings))


def _earlier(out: Path, settings: Settings) -> Checkpoint | None:
    if not (out / FILE).exists():
        return None
    earlier = Checkpoint.load(out / FILE)
    was = earlier.record.settings
    if differing := [f"{k}={was.get(k)!r}" for k, v in asdict(settings).items() if was.get(k) != v]:
        raise TomoriError(
            f"{out} holds a policy that was trained with {', '.join(differing)}. "
            "Use the same settings to go on with it, or another folder."
        )
    return earlier
