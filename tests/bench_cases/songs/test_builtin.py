import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tomori_env import disk_cache
from tomori_env.audio import media
from tomori_env.bench_cases.songs import Role, builtin_song, ensure_audio, thaw
from tomori_env.bench_cases.songs.synth import dsp
from tomori_env.bench_cases.songs.synth.styles import STYLES, TRACKS
from tomori_env.errors import TomoriError

# Songs that between them have every track. If they stop verifying, raise SYNTH_VERSION.
FROZEN = [
    json.loads(line)
    for line in Path(__file__).with_name("frozen_songs.jsonl").read_text().splitlines()
]
SMALL = next(seed for seed in itertools.count() if len(builtin_song(seed).stems) == 4)


def level_db(signal):
    return 10 * np.log10(np.square(signal).mean(axis=-1))


def test_seeds_give_varied_well_formed_songs_without_audio(cache):
    songs = [builtin_song(seed) for seed in [*range(600), -1, 2**64]]
    assert {len(song.stems) for song in songs} == set(range(4, 13))
    assert {song.name.rstrip("-0123456789") for song in songs} == {s.name for s in STYLES}
    for song in songs:
        assert len({stem.name for stem in song.stems}) == len(song.stems)
        assert (song.sections[0].start_s, song.sections[-1].end_s) == (0, 80)
        assert all(a.start_s < a.end_s == b.start_s for a, b in itertools.pairwise(song.sections))
    assert builtin_song(np.int64(5)) == songs[5]
    assert not cache.exists()


def test_planning_imports_no_audio_library():
    script = (
        "import sys; from tomori_env.bench_cases import songs; songs.builtin_song(0);"
        "print({'numba', 'scipy', 'soundfile', 'requests', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"


def test_the_frozen_songs_have_every_track():
    assert {stem["name"] for record in FROZEN for stem in record["stems"]} == set(TRACKS)


@pytest.mark.parametrize("record", FROZEN, ids=lambda record: record["name"])
def test_frozen_songs_verify_and_are_like_recordings(record):
    song = thaw(record)
    ensure_audio(song)
    assert builtin_song(song.seed).sections == song.sections
    for stem in song.stems:
        audio = media.load(song.path(stem))
        assert audio.shape == (stem.channels, 80 * media.RATE)
        level, peak = level_db(audio[0]), 20 * np.log10(np.abs(audio).max())
        assert peak < -4 and 10 < peak - level < 36
        for start, end in ((20, 30), (60, 75)):
            assert level_db(audio[0, start * media.RATE : end * media.RATE]) > level - 6
        if stem.channels == 2:
            assert 0 < np.corrcoef(audio[:, ::11])[0, 1] < 0.995
        if stem.role is Role.LEAD_VOCAL:  # Between phrases there is something to gate.
            assert -55 < np.percentile(level_db(audio[0].reshape(-1, 2400)), 15) - level < -20


def test_other_audio_or_another_synthesiser_is_refused():
    record = json.loads(json.dumps(FROZEN[0]))
    record["stems"][1]["fingerprint"][3] += 0.05
    with pytest.raises(TomoriError, match=r"02 Bass\.wav is not the audio"):
        ensure_audio(thaw(record))
    with pytest.raises(TomoriError, match="version 0 of the synthesiser"):
        thaw(record | {"synth_version": 0})


def test_the_cache_makes_room_repairs_a_song_and_keeps_no_copy_of_mono(cache, monkeypatch):
    monkeypatch.setenv("TOMORI_CACHE_GB", "0.01")
    monkeypatch.setattr(disk_cache, "IN_USE_S", 0)
    song = builtin_song(SMALL)
    old, foreign = song.folder.with_name("v1-99999"), song.folder.with_name("my takes")
    for folder in (old, foreign):
        folder.mkdir(parents=True)
        (folder / "a.wav").write_bytes(b"audio")
    ensure_audio(song)
    assert not old.exists() and foreign.exists()
    path = song.path(next(stem for stem in song.stems if stem.channels == 1))
    before = np.array(media.load(path))
    os.truncate(path, 1000)
    ensure_audio(song)
    np.testing.assert_array_equal(media.load(path), before)
    assert not (cache / "decoded").exists()


def test_an_unwritable_cache_names_its_setting(cache):
    cache.write_text("a file, not a folder")
    with pytest.raises(TomoriError, match="TOMORI_CACHE"):
        ensure_audio(builtin_song(SMALL))


def test_modes_are_decaying_sines():
    t = np.arange(5000) / media.RATE
    expected = np.sin(2 * np.pi * 440 * t) * np.exp(-t / 0.05) + np.cos(2 * np.pi * 9000 * t) / 2
    actual = dsp.modes(5000, [440, 9000], [1, 0.5j], [0.05, np.inf])
    np.testing.assert_allclose(actual, [expected], atol=1e-5)


def test_convolution_agrees_with_numpy():
    rng = np.random.default_rng(0)
    signal, response = rng.random(300_000, np.float32), rng.random(20, np.float32)
    expected = np.convolve(signal, response)[: len(signal)]
    np.testing.assert_allclose(dsp.convolve(signal, response[None]), [expected], atol=1e-4)
