"""`sb3:PATH`: a policy that was trained on the numeric view."""

from tomori_env.agents.sb3.agent import SB3Agent

__all__ = ["SB3Agent"]
