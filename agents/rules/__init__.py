"""The keyword baseline, written against the training phrasings alone."""

from tomori_env.agents.rules.agent import RulesAgent

__all__ = ["RulesAgent"]
