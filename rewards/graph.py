"""Graph F1, by the paper's joint node and direction rule (its appendix, "Graph Scoring")."""

from collections.abc import Mapping

from tomori_env.project.changes import Change, Difference
from tomori_env.rewards.parameters import Reading


def graph_scores(
    reference: Difference, delivery: Difference, readings: Mapping[Change, list[Reading]]
) -> dict[str, float]:
    """Graph F1 = 2(M_N + M_E) / (N_r + N_m + E_r + E_m), with node and link F1 for diagnosis.

    A node matches if the delivery has it too, with every required control moved the same way.
    Two empty graphs score 1. Node or link F1 is absent where neither graph has any.
    """
    shared = set(reference.changes) & set(delivery.changes)
    nodes = sum(all(r.direction == "same" for r in readings[change]) for change in shared)
    links = len(set(reference.links) & set(delivery.links))
    all_nodes = len(reference.changes) + len(delivery.changes)
    all_links = len(reference.links) + len(delivery.links)
    total = all_nodes + all_links
    scores = {"graph_f1": 2 * (nodes + links) / total if total else 1.0}
    if all_nodes:
        scores["node_f1"] = 2 * nodes / all_nodes
    if all_links:
        scores["link_f1"] = 2 * links / all_links
    return scores
