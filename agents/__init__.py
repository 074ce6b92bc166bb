"""Agents: the protocol and its implementations."""

from tomori_env.agents.protocol import Agent

__all__ = ["Agent"]
