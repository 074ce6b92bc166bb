"""Progress and direction in MERT's feature space (the paper's appendix, "Representation Scoring").

With its extras off, MERT-v1 is HuBERT at 24 kHz, so transformers runs it without the code in its
repository. Its weights are licensed CC BY-NC 4.0. This module needs the `mert` extra.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tomori_env.audio.fir import resample
from tomori_env.audio.lanes import Floats
from tomori_env.audio.media import RATE, Audio
from tomori_env.errors import InfrastructureError, TomoriError, import_extra
from tomori_env.rewards.excerpts import WARM_UP, checked

PAPER_MODEL = "m-a-p/MERT-v1-95M"
PAPER_REVISION = "12af15fef9d0ac838c3f475bfbbf26d2060dd4f5"

_MERT_RATE = 24_000
_CHUNK, _SHORTEST_CHUNK = 5 * _MERT_RATE, _MERT_RATE
_EXTRAS = ("feature_extractor_cqt", "deepnorm", "attention_relax")  # Each is off unless above 0.
_ROUNDING = 1e-5  # A displacement under this share of the vector's length is float32 noise.

Embedding: TypeAlias = NDArray[np.float64]
"""One pooled vector for each excerpt: shape (excerpts, features)."""


@dataclass(frozen=True)
class MertScores:
    """With Δ = E(y) − E(b) and Δ̂ = E(ŷ) − E(b), averaged over the excerpts in which Δ is not zero.

    Both are None if there is no such excerpt.

    Attributes:
        progress: Δ̂·Δ / ‖Δ‖².
        direction: The cosine of Δ̂ and Δ. A delivery that has not moved counts as 0, so that doing
            nothing cannot raise an average.
    """

    progress: float | None
    direction: float | None


def mert_scores(before: Embedding, reference: Embedding, delivered: Embedding) -> MertScores:
    """Compare the embeddings of the same excerpts in three states."""
    progress, direction = [], []
    for start, wanted, made in zip(before, reference - before, delivered - before, strict=True):
        noise = _ROUNDING**2 * start.dot(start)
        wanted_square, made_square, shared = wanted.dot(wanted), made.dot(made), made.dot(wanted)
        if wanted_square > noise:
            progress.append(shared / wanted_square)
            cosine = shared / np.sqrt(wanted_square * made_square) if made_square > noise else 0
            direction.append(np.clip(cosine, -1, 1))
    return MertScores(fmean(progress), fmean(direction)) if progress else MertScores(None, None)


class Mert:
    """A frozen MERT checkpoint. Loading takes seconds, so keep one for each process.

    Args:
        model: A name on the Hugging Face Hub, or a folder.
        revision: By default the paper's for `PAPER_MODEL`, and the main branch for any other.
        device: As torch names it.
        batch_size: Five-second chunks in one pass. By default 1 on the CPU, where more gain
            nothing, and 16 elsewhere.

    Raises:
        TomoriError: If the checkpoint cannot be read, or would not give MERT's features.
    """

    def __init__(
        self,
        model: str | Path = PAPER_MODEL,
        *,
        revision: str | None = None,
        device: str = "cpu",
        batch_size: int | None = None,
    ) -> None:
        if batch_size is not None and batch_size < 1:
            raise TomoriError(f"The MERT batch size must be at least 1, not {batch_size}")
        self._torch = import_extra("torch", "mert")
        try:
            self._device = self._torch.empty(0, device=device).device
        except (RuntimeError, AssertionError) as error:  # The latter from a build without CUDA.
            raise TomoriError(f"MERT cannot run on device {device!r}: {error}") from error
        self.model = str(model)
        self.revision = revision or (PAPER_REVISION if self.model == PAPER_MODEL else "main")
        self.batch_size = batch_size or (1 if self._device.type == "cpu" else 16)
        try:
            self._extractor, network = _load(self.model, self.revision)
        except TomoriError:
            raise
        except Exception as error:  # The Hub and the reader of each file format have their own.
            cause = str(error) or type(error).__name__
            raise TomoriError(f"Cannot load the MERT checkpoint {self.model}: {cause}") from error
        self._network = network.to(self._device).eval()

    def embed(self, excerpts: Sequence[Audio]) -> Embedding:
        """E(x) of 48 kHz stereo excerpts, warm-up included, of one mix or of many.

        The last layer is averaged over frames, then over five-second chunks. The paper's excerpts
        divide evenly; here a last, shorter chunk counts by its length, unless it is under 1 s.

        Raises:
            InvalidAudioError: For audio that is not a valid delivery.
        """
        chunks = [list(_chunks(excerpt)) for excerpt in checked(excerpts)]
        vectors = self._vectors([chunk for own in chunks for chunk in own])
        embedding = np.array(
            [np.average([next(vectors) for _ in own], 0, [len(x) for x in own]) for own in chunks]
        )
        if not np.isfinite(embedding).all():
            raise InfrastructureError(f"{self.model} gave features that are not finite")
        return embedding

    def _vectors(self, chunks: Sequence[Floats]) -> Iterator[NDArray[np.float64]]:
        """Only chunks of equal length share a batch: padding would shift the model's group norm."""
        for _, run in groupby(chunks, len):
            alike = list(run)
            for first in range(0, len(alike), self.batch_size):
                yield from self._pooled(alike[first : first + self.batch_size])

    def _pooled(self, batch: list[Floats]) -> Any:
        torch = self._torch
        inputs = self._extractor(batch, sampling_rate=_MERT_RATE, return_tensors="pt").input_values
        # cuDNN's default precision keeps ten bits, and an edit moves the vector by less than that.
        precise = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
        with torch.inference_mode(), precise:
            frames = self._network(inputs.to(self._device)).last_hidden_state
        return frames.cpu().double().mean(dim=1).numpy()


def _chunks(excerpt: Audio) -> Iterator[Floats]:
    (mono,) = resample(
        (excerpt / np.float32(2)).sum(axis=0)[None], 1, RATE // _MERT_RATE, start=WARM_UP
    )
    for start in range(0, len(mono) - _SHORTEST_CHUNK + 1, _CHUNK):
        chunk = mono[start : start + _CHUNK]
        # The extractor removes the level anyway, but its float32 variance could overflow first.
        yield chunk / max(1, np.abs(chunk).max() / 2**20)


def _load(model: str, revision: str) -> tuple[Any, Any]:
    """The checkpoint's input normaliser and its network."""
    transformers = import_extra("transformers", "mert")
    extractor = transformers.Wav2Vec2FeatureExtractor.from_pretrained(model, revision=revision)
    if extractor.sampling_rate != _MERT_RATE:
        raise TomoriError(
            f"{model} takes {extractor.sampling_rate} Hz audio; MERT-v1 takes {_MERT_RATE} Hz"
        )
    network, report = transformers.HubertModel.from_pretrained(
        model,
        revision=revision,
        config=_config(transformers.HubertConfig, model, revision),
        dtype="float32",
        weights_only=True,
        ignore_mismatched_sizes=True,  # So that they are reported, below.
        output_loading_info=True,
    )
    unread = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    if absent := sorted(unread - {"masked_spec_embed"}):  # That one serves training alone.
        raise TomoriError(
            f"{model} lacks weights of the right shape for {len(absent)} of MERT's tensors, which "
            f"would be left random: {', '.join(absent[:3])}"
        )
    return extractor, network


def _config(hubert_config: Any, model: str, revision: str) -> Any:
    """Take only the architecture: a config's other fields can name code to fetch and run."""
    fields, _ = hubert_config.get_config_dict(model, revision=revision)
    if not fields:
        raise TomoriError(f"{model} has no config.json")
    if extras := [name for name in _EXTRAS if (fields.get(name) or 0) > 0]:
        raise TomoriError(f"{model} turns on {', '.join(extras)}, which only MERT's own code runs")
    return hubert_config(
        **{key: fields[key] for key in hubert_config.__annotations__ & fields.keys()}
    )
