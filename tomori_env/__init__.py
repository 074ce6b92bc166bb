"""An environment for evaluating and training agents that mix music."""

from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from tomori_env.env import TomoriMixEnv

__all__ = ["TomoriMixEnv"]

gymnasium.register("TomoriMix-v0", entry_point="tomori_env.env:TomoriMixEnv")
gymnasium.register("TomoriMixNumeric-v0", entry_point="tomori_env.env.numeric:TomoriMixNumericEnv")


def __getattr__(name: str) -> Any:
    """Load the engine only when an environment is wanted."""
    if name != "TomoriMixEnv":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tomori_env.env import TomoriMixEnv

    return TomoriMixEnv
