"""The Gymnasium environments."""

from tomori_env.env.mix import TomoriMixEnv

__all__ = ["TomoriMixEnv"]
