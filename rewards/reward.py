"""The reward. The scores are the paper's; this is ours, because the raw scores can be gamed."""

import math
from dataclasses import dataclass

from tomori_env.errors import TomoriError

_LOUDNESS_LIMIT_LU = 6.0


@dataclass(frozen=True, kw_only=True)
class RewardConfig:
    """The reward is V times the weighted mean of its terms. The defaults are `reward="full"`."""

    project: float = 0.5
    """The weight of F1² · P."""
    audio: float = 0.5
    """The weight of A · λ."""
    accuracy: float = 0.0
    """The weight of F1² · P times the share of required controls within tolerance."""
    mert: float = 0.0
    """The weight of MERT progress, as min(t, 1/t), times its direction and λ."""
    mert_model: str | None = None
    """A MERT checkpoint's name or folder. Giving one adds MERT's scores, even at weight 0."""
    step_cost: float = 0.0
    """Subtracted at every step."""
    shaping: bool = False
    """Pay each step's change in the project term at once. An episode's return stays the same."""

    def __post_init__(self) -> None:
        weights = (self.project, self.audio, self.accuracy, self.mert)
        if not all(0 <= x < math.inf for x in (*weights, self.step_cost)) or not any(weights):
            raise TomoriError(f"Weights and costs must be at least 0, and one weight above: {self}")

    @staticmethod
    def of(reward: "str | RewardConfig") -> "RewardConfig":
        """The configuration itself, or the one named `full` or `project`."""
        if isinstance(reward, RewardConfig):
            return reward
        if reward not in ("full", "project"):
            raise TomoriError(f"reward must be 'full', 'project' or a RewardConfig, not {reward!r}")
        return RewardConfig(audio=0.0) if reward == "project" else RewardConfig()

    @property
    def uses_mert(self) -> bool:
        return bool(self.mert or self.mert_model)

    @property
    def listens(self) -> bool:
        return bool(self.audio) or self.uses_mert

    def combine(self, project: float, others: dict[str, float]) -> float:
        """The weighted mean. A term that has nothing to measure takes the project term's value."""
        weights = {"audio": self.audio, "accuracy": self.accuracy, "mert": self.mert}
        rest = sum(weight * others.get(name, project) for name, weight in weights.items())
        return (self.project * project + rest) / (self.project + sum(weights.values()))


def loudness_factor(difference_lu: float) -> float:
    """λ = max(0, 1 − (ΔLUFS/6)²): the audio scores are normalised, and so deaf to overall level."""
    return max(0.0, 1 - (difference_lu / _LOUDNESS_LIMIT_LU) ** 2)
