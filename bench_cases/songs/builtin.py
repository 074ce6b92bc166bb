"""Songs that need no download: planned from a seed at once, and synthesised when first heard."""

import operator
from dataclasses import replace
from pathlib import Path

from tomori_env import disk_cache
from tomori_env.audio import media
from tomori_env.bench_cases.songs.song import Song, Stem
from tomori_env.bench_cases.songs.synth.plan import SECONDS, plan_song
from tomori_env.errors import TomoriError
from tomori_env.storage import cache_folder

SYNTH_VERSION = 1
"""Rises whenever a seed could give other tracks or other audio."""

_LOCKS = 64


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
    if _is_stored(song):
        return
    from filelock import FileLock

    from tomori_env.bench_cases.songs.synth.studio import record

    whole = replace(builtin_song(seed), folder=song.folder)
    with (
        disk_cache.filling(media.synthesised_folder(), sum(map(_size, whole.stems))),
        FileLock(cache_folder() / "locks" / f"song-{seed % _LOCKS}.lock"),
    ):
        if not _is_stored(whole):
            for stem, audio in zip(whole.stems, record(plan_song(seed)), strict=True):
                # Mono float is mapped in place. Stereo is decoded anyway, so it is stored small.
                subtype = "FLOAT" if stem.channels == 1 else "PCM_16"
                try:
                    media.write_wav(whole.path(stem), audio, subtype=subtype)
                except TomoriError as error:
                    raise disk_cache.unwritable(whole.folder, error) from error


def _is_stored(song: Song) -> bool:
    try:
        return all(song.path(stem).stat().st_size > _size(stem) for stem in song.stems)
    except OSError:
        return False


def _size(stem: Stem) -> int:
    return round(stem.seconds * media.RATE) * 4
