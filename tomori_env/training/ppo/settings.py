"""What decides a PPO run, apart from its length."""

from dataclasses import dataclass

from tomori_env.env.numeric.encoder import DEFAULT_ENCODER


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults were chosen on `validation`."""

    suite: str = "train"
    reward: str = "project"
    encoder: str = DEFAULT_ENCODER
    seed: int = 0
    measuring: bool = True
    warm_start: bool = False
    demonstrations: int = 5000
    """The episodes that a warm start imitates."""
    validation_cases: int = 300
    """Played a few times during the run, for the logs alone."""
    learning_rate: float = 1e-3
    """At the start. It falls to 0 over the run."""
    rollout_steps: int = 64
    """In each environment, between updates."""
    batch_size: int = 256
    epochs: int = 3
    entropy_bonus: float = 0.01
