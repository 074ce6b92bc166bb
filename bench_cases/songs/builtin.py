"""Songs that need no download: planned from a seed at once, and synthesised when first heard."""

import operator
from dataclasses import replace
from pathlib import Path

from tomori_env import disk_cache
from tomori_env.audio import media
from tomori_env.bench_cases.songs.song import Song, Stem
from tomori_env.bench_cases.songs.synth.plan import SECONDS, plan_song
from tomori_env.errors import TomoriError

SYNTH_VERSION = 1
"""Rises whenever a seed could give other tracks or other audio."""


def builtin_song(seed: int) -> Song:
    """A song's tracks, tempo and sections. No audio is made until `ensure_audio`."""
    seed = operator.index(seed)
    plan = plan_song(seed)
    stems = tuple(
        Stem(track.name, f"{number:02} {track.name}.wav", track.role, track.channels, SECONDS)
        for number, track in enumerate(plan.tracks, 1)
    )
    name = f"{plan.style.name}-{seed}"
    return Song(name, folder_of(seed), stems, SECONDS, plan.tempo_bpm, plan.sections, seed=seed)


def folder_of(seed: int) -> Path:
    """Where a built-in song's stems are cached."""
    return media.synthesised_folder() / f"v{SYNTH_VERSION}-{seed}"


def store(seed: int, song: Song) -> None:
    """Synthesise a song, unless it is cached. Processes that want the same song make it once."""
    disk_cache.mark_used(song.folder)
    if not _lacking(song):
        return
    from tomori_env.bench_cases.songs.synth.studio import record

    whole = replace(builtin_song(seed), folder=song.folder)
    with disk_cache.filling(whole.folder, sum(map(_size, whole.stems))):
        # The other stems may be mapped, and Windows cannot replace such a file.
        if lacking := _lacking(whole):
            for stem, audio in zip(whole.stems, record(plan_song(seed)), strict=True):
                if stem in lacking:
                    _write(whole.path(stem), audio)


def _write(path: Path, audio: media.Audio) -> None:
    """Mono float is mapped in place. Stereo is decoded anyway, so it is stored small."""
    try:
        media.write_wav(path, audio, subtype="FLOAT" if len(audio) == 1 else "PCM_16")
    except TomoriError as error:
        raise disk_cache.unwritable(path.parent, error) from error


def _lacking(song: Song) -> list[Stem]:
    return [stem for stem in song.stems if not _is_whole(song.path(stem), stem)]


def _is_whole(path: Path, stem: Stem) -> bool:
    try:
        return path.stat().st_size > _size(stem)
    except OSError:
        return False


def _size(stem: Stem) -> int:
    return round(stem.seconds * media.RATE) * 4
