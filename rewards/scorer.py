"""Every score of one delivery, and its reward."""

from dataclasses import dataclass

from tomori_env.backends.protocol import Backend
from tomori_env.project import Project
from tomori_env.rewards.graph import graph_scores
from tomori_env.rewards.parameters import count_controls, parameter_scores, read_controls
from tomori_env.rewards.progress import progress
from tomori_env.rewards.reward import RewardConfig
from tomori_env.rewards.target import Target
from tomori_env.rewards.unheard import is_allowed


@dataclass(frozen=True)
class Result:
    """What a delivery earned. A score with nothing to measure is absent."""

    reward: float
    scores: dict[str, float]
    counts: dict[str, float]
    """What summaries pool over cases, rather than average."""
    terms: dict[str, float]
    """The reward's factors, for diagnosis."""


def score(target: Target, delivered: Project, config: RewardConfig, backend: Backend) -> Result:
    """Score a delivery. The back end renders only if `config` listens."""
    delivery = target.delivery(delivered)
    readings = read_controls(target, delivery)
    counts = count_controls([reading for node in readings.values() for reading in node])
    scores = graph_scores(target.edit, delivery, readings) | parameter_scores(counts)
    graph, share = scores["graph_f1"] ** 2, progress(target, delivery)
    terms = {"progress": share, "allowed": float(is_allowed(target, delivery))}
    if config.accuracy and (required := counts["required"] + counts["gain_required"]):
        # The tolerance alone would pay for any nudge where the step is smaller than it.
        within = counts["within_tolerance"] + counts["gain_within_tolerance"]
        terms["accuracy"] = graph * share * within / required
    if config.listens:
        from tomori_env.rewards.hearing import hear

        heard = hear(target, delivered, config, backend)
        scores, counts, terms = scores | heard.scores, counts | heard.counts, terms | heard.terms
    reward = terms["allowed"] * scores.get("valid", 1.0) * config.combine(graph * share, terms)
    return Result(reward, scores, counts, terms)
