"""The audio scores of a delivered project, with the case's own features cached."""

import threading
from dataclasses import dataclass, field

from cachetools import LRUCache, cached

from tomori_env.audio.media import Audio
from tomori_env.audio.tap import RenderError
from tomori_env.backends.protocol import Backend
from tomori_env.errors import import_extra
from tomori_env.project import Project
from tomori_env.rewards.audio_scores import NEGLIGIBLE, AudioScores, AudioTarget
from tomori_env.rewards.mert import PAPER_MODEL, Embedding, Mert, MertScores, mert_scores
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


@cached(
    LRUCache(_CACHED_BYTES, getsizeof=lambda found: found.nbytes), condition=threading.Condition()
)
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
    if config.uses_mert:
        model = config.mert_model or PAPER_MODEL
        start, end = (_embedding(model, backend, state, target.excerpts) for state in states)
        heard.counts["mert_audible"] = float(mert_scores(start, end, end).progress is not None)
        if result.valid:
            _add_mert(heard, mert_scores(start, end, _mert(model).embed(audio)))
    return heard


@cached(LRUCache(2), condition=threading.Condition())
def _mert(model: str) -> Mert:
    return Mert(
        model, device="cuda" if import_extra("torch", "mert").cuda.is_available() else "cpu"
    )


@cached(LRUCache(1024), condition=threading.Condition())
def _embedding(model: str, backend: Backend, project: Project, excerpts: Excerpts) -> Embedding:
    return _mert(model).embed(render_excerpts(backend, project, excerpts))


def _add_mert(heard: Heard, moved: MertScores) -> None:
    if moved.progress is not None and moved.direction is not None:
        heard.scores.update(mert_progress=moved.progress, mert_direction=moved.direction)
        share = min(moved.progress, 1 / moved.progress) if moved.progress > 0 else 0.0
        heard.terms["mert"] = share * max(moved.direction, 0.0) * heard.terms["loudness"]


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
