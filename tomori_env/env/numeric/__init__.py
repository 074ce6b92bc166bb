"""The numeric view: arrays for observations and structured actions, over the text environment."""

from tomori_env.env.numeric.environment import TomoriMixNumericEnv

__all__ = ["TomoriMixNumericEnv"]
