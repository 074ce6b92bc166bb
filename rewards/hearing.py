"""The audio scores of a delivered project, with the case's own features cached."""

import threading
from dataclasses import dataclass, field

from cachetools import LRUCache, cached

from tomori_env.audio.media import Audio
from tomori_env.audio.tap import RenderError
from tomori_env.backends.protocol import Backend
from tomori_env.project import Project
from tomori_env.rewards.audio_scores import NEGLIGIBLE, AudioScores, AudioTarget
from tomori_env.rewards.mrstft import Features, features
from tomori_env.rewards.reward import RewardConfig, loudness_factor
from tomori_env.rewards.target import Excerpts, Target

_CACHED_BYTES = 600_000_000


@dataclass(frozen=True)
class Heard:
    """The audio's part of a result."""

    scores: dict[str, float] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)
    terms: dict[str, float] = field(default_factory=dict)


def render_excerpts(backend: Backend, project: Project, excerpts: Excerpts) -> list[Audio]:
    """The mix over each excerpt."""
    return [backend.render(project, start_s, end_s) for start_s, end_s in excerpts]


@cached(LRUCache(_CACHED_BYTES, getsizeof=lambda found: found.nbytes), lock=threading.Lock())
def _features(backend: Backend, project: Project, excerpts: Excerpts) -> Features:
    return features(render_excerpts(backend, project, excerpts))


def hear(target: Target, delivered: Project, config: RewardConfig, backend: Backend) -> Heard:
    """Render and score a delivery. One that cannot be rendered is invalid."""
    states = (target.before, target.reference)
    goal = AudioTarget.of(*(_features(backend, state, target.excerpts) for state in states))
    try:
        audio = render_excerpts(backend, delivered, target.excerpts)
    except RenderError:
        audio = []
    result = goal.compare(audio)
    heard = Heard(_scores(result), {"audible": float(goal.reference_magnitude >= NEGLIGIBLE)})
    if result.loudness_difference_lu is not None:
        loudness = heard.terms["loudness"] = loudness_factor(result.loudness_difference_lu)
        if result.audible_reduction is not None:
            heard.terms["audio"] = result.audible_reduction * loudness
    return heard


def _scores(result: AudioScores) -> dict[str, float]:
    if not result.valid:
        return {"valid": 0.0, "error_reduction": 0.0}
    found = {
        "valid": 1.0,
        "error_reduction": result.error_reduction,
        "edit_progress": result.edit_progress,
        "correlation": result.correlation,
    }
    return {name: float(value) for name, value in found.items() if value is not None}
