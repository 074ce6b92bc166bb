"""The scores of the paper, and the reward built from them."""

from typing import TYPE_CHECKING, Any

from tomori_env.rewards.reward import RewardConfig
from tomori_env.rewards.scorer import Result, score
from tomori_env.rewards.target import Target

if TYPE_CHECKING:
    from tomori_env.rewards.mrstft import mrstft_distance

__all__ = ["Result", "RewardConfig", "Target", "mrstft_distance", "score"]


def __getattr__(name: str) -> Any:
    """Load the compiled audio code only for those who ask for it."""
    if name != "mrstft_distance":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tomori_env.rewards.mrstft import mrstft_distance

    return mrstft_distance
