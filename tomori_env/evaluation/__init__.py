"""Evaluating agents: the runner, its run folders, statistics and reports."""

from tomori_env.evaluation.chats import conversations
from tomori_env.evaluation.comparison import compare
from tomori_env.evaluation.episode import Budget, Episode, run_episode
from tomori_env.evaluation.rescoring import rescore
from tomori_env.evaluation.runner import IncompleteRunError, evaluate

__all__ = [
    "Budget",
    "Episode",
    "IncompleteRunError",
    "compare",
    "conversations",
    "evaluate",
    "rescore",
    "run_episode",
]
