"""Audio files: decoded and resampled once, then shared between processes as memory maps."""

import hashlib
import os
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from tomori_env import disk_cache
from tomori_env.errors import InfrastructureError, TomoriError, import_extra
from tomori_env.storage import cache_folder, replacing

RATE = 48_000
SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf"}
    | {".ogg", ".oga", ".opus", ".mp3", ".m4a"}
)
MAX_SAMPLES = 2**30  # Over all channels: 4 GiB decoded, or three hours of stereo.

Audio: TypeAlias = NDArray[np.float32]
"""Samples of shape (channels, samples)."""

_ABSENT_OR_CUT_OFF = OSError, ValueError, EOFError
_MAPPED_BYTES = 2**30
_OPEN_MAPS = 96  # Each holds a file descriptor, and macOS allows a process 256.

# libsndfile reads what is left of a file that was cut off, and tells only its log.
_SHORT_CHUNK = re.compile(r"(?:data|SSND|riff|Riff size) : (\d+) \(should be (\d+)\)")
_NO_LAST_PAGE = "Last page lacks an end-of-stream bit"
_UNKNOWN_SIZE = 0x7F00_0000
"""Programs that write to a pipe cannot go back to set a chunk's size, and give this or more."""
_SLACK_BYTES, _SLACK_S = 1024, 0.25  # Whole files miscount by a header, or a codec's padding.
_TAG_BYTES = 2**13  # What may follow an MP3's audio.


@dataclass(frozen=True)
class MediaInfo:
    """What a file's header says."""

    rate: int
    channels: int
    seconds: float


def probe(path: str | Path) -> MediaInfo:
    """Read a file's rate, channels and length without decoding it."""
    path = Path(path)
    _stat(path)
    if path.suffix.lower() == ".m4a":
        with _open_m4a(path) as stream:
            # Apple's encoder counts its priming samples, which the decoder drops.
            ticks = max(0, (stream.duration or 0) - (stream.start_time or 0))
            codec = stream.codec_context
            info = MediaInfo(codec.sample_rate, codec.channels, float(ticks * stream.time_base))
    else:
        with _open_soundfile(path) as file:
            info = MediaInfo(file.samplerate, file.channels, file.frames / file.samplerate)
    _check_size(path, info, info.rate)
    return info


def load(path: str | Path, rate: int = RATE) -> Audio:
    """A file's audio at `rate`: read-only, C-contiguous, and mapped from the disk cache."""
    stat = _stat(Path(path))
    return _mapped(os.path.realpath(path), stat.st_size, stat.st_mtime_ns, rate)


def write_wav(path: str | Path, audio: Audio, rate: int = RATE, subtype: str = "FLOAT") -> None:
    """Write a WAV file whole or not at all. `subtype` is soundfile's; PCM clips at full scale."""
    import soundfile

    try:
        with replacing(Path(path)) as scratch:
            soundfile.write(_native(scratch), audio.T, rate, subtype, format="WAV")
    except (OSError, soundfile.SoundFileError) as error:
        # libsndfile says no more than "System error".
        reason = error if isinstance(error, OSError) else "its disk may be full or read-only"
        raise InfrastructureError(f"Cannot write {path}: {reason}") from error


def synthesised_folder() -> Path:
    """The part of the cache for audio that we made, whose mono float files need no decoded copy."""
    return cache_folder().resolve() / "synthesised"


@cached(
    LRUCache(_MAPPED_BYTES, getsizeof=lambda audio: max(audio.nbytes, _MAPPED_BYTES // _OPEN_MAPS)),
    lock=threading.Lock(),
)
def _mapped(path: str, size: int, mtime_ns: int, rate: int) -> Audio:
    if Path(path).is_relative_to(synthesised_folder()):
        audio = _map_in_place(Path(path), size, rate)
        if audio is not None:
            return audio
    key = hashlib.sha256(ascii((path, size, mtime_ns, rate)).encode()).hexdigest()[:32]
    entry = cache_folder() / "decoded" / f"{key}.npy"
    with suppress(*_ABSENT_OR_CUT_OFF):
        return _map_entry(entry)
    audio = _decode(Path(path), rate)
    with disk_cache.filling(entry, audio.nbytes):
        with suppress(*_ABSENT_OR_CUT_OFF):  # Windows cannot replace what another has mapped.
            return _map_entry(entry)
        with replacing(entry) as scratch:
            np.save(scratch, audio)
        return _map_entry(entry)


def _map_in_place(path: Path, size: int, rate: int) -> Audio | None:
    """Never for a user's file: rewriting a file that is mapped would crash its readers."""
    with path.open("rb") as file:
        header = file.read(128)
    start = header.find(b"data") + 8
    is_mono_float = header[20:28] == struct.pack("<HHI", 3, 1, rate)
    if not is_mono_float or start + int.from_bytes(header[start - 4 : start], "little") != size:
        return None
    return np.asarray(np.memmap(path, "<f4", "r", start))[None]


def _map_entry(entry: Path) -> Audio:
    disk_cache.mark_used(entry)
    return np.asarray(np.load(entry, mmap_mode="r"))


def _check_size(path: Path, info: MediaInfo, rate: int) -> None:
    if info.seconds * info.channels * rate > MAX_SAMPLES:
        raise TomoriError(
            f"{path} is damaged or too long: its header gives {info.seconds:.0f} s of "
            f"{info.channels} channel(s), and the limit is {MAX_SAMPLES:,} samples."
        )


def _decode(path: Path, rate: int) -> Audio:
    info = probe(path)
    _check_size(path, info, rate)
    decoders = {".m4a": _decode_m4a, ".mp3": _decode_mp3}
    audio = decoders.get(path.suffix.lower(), _decode_soundfile)(path)
    if audio.shape[1] < (info.seconds - _SLACK_S) * info.rate:
        raise _cut_off(path)
    if not np.isfinite(audio).all():
        raise TomoriError(f"{path} holds samples that are not finite numbers.")
    if info.rate != rate:
        import soxr

        audio = soxr.resample(audio.T, info.rate, rate).T
    if not audio.size:
        raise TomoriError(f"{path} holds no audio.")
    return np.ascontiguousarray(audio)


def _decode_soundfile(path: Path, source: object = None) -> Audio:
    with _open_soundfile(path, source) as file:
        frames: Audio = file.read(file.frames, dtype="float32", always_2d=True)
    return frames.T


def _decode_mp3(path: Path) -> Audio:
    """Where no header gives the length, libsndfile guesses from the first frame and stops there."""
    with path.open("rb") as file:
        audio = _decode_soundfile(path, file)
        if path.stat().st_size - file.tell() > _TAG_BYTES:
            raise TomoriError(f"{path} does not state its length. Convert it to WAV or FLAC.")
    return audio


def _decode_m4a(path: Path) -> Audio:
    with _open_m4a(path) as stream:
        to_float = import_extra("av", "av").AudioResampler(format="fltp")
        blocks = [
            block.to_ndarray()
            for frame in stream.container.decode(stream)
            for block in to_float.resample(frame)
        ]
    return np.concatenate(blocks, axis=1) if blocks else np.zeros((1, 0), np.float32)


@contextmanager
def _open_soundfile(path: Path, source: object = None) -> Iterator[Any]:
    import soundfile

    try:
        with soundfile.SoundFile(source or _native(path)) as file:
            if _tells_of_a_cut(file.extra_info):
                raise _cut_off(path)
            yield file
    except (soundfile.SoundFileError, TypeError) as error:  # TypeError: a headerless `.raw`.
        reason = getattr(error, "error_string", error)
        raise TomoriError(f"Cannot decode {path} as audio: {reason}") from error


def _native(path: Path) -> str | bytes:
    """Outside Windows a name is bytes, and soundfile cannot encode one that is not UTF-8."""
    return str(path) if os.name == "nt" else os.fsencode(path)


def _tells_of_a_cut(log: str) -> bool:
    sizes = ((int(promised), int(found)) for promised, found in _SHORT_CHUNK.findall(log))
    return _NO_LAST_PAGE in log or any(
        found + _SLACK_BYTES < promised < _UNKNOWN_SIZE for promised, found in sizes
    )


def _cut_off(path: Path) -> TomoriError:
    return TomoriError(
        f"{path} holds less audio than it should, as after a broken download. Copy it again or, "
        "to use what is there, convert it to a new file."
    )


@contextmanager
def _open_m4a(path: Path) -> Iterator[Any]:
    try:
        av = import_extra("av", "av")
    except TomoriError as error:
        raise TomoriError(f"Cannot decode {path}. {error}") from error
    try:
        # Naming the format keeps FFmpeg from following a playlist that is called `.m4a`.
        with path.open("rb") as file, av.open(file, format="mp4") as container:
            if not container.streams.audio:
                raise TomoriError(f"{path} holds no audio.")
            yield container.streams.audio[0]
    except (av.FFmpegError, OSError) as error:
        raise TomoriError(f"Cannot decode {path} as audio: {error.strerror}") from error


def _stat(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except OSError as error:
        raise TomoriError(f"Cannot read {path}: {error.strerror}.") from error
