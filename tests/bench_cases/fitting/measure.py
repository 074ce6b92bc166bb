"""Fit a random mix made with pedalboard's effects, and print its row of docs/fitting.md.

Usage: python tests/bench_cases/fitting/measure.py STEMS_FOLDER|SONG_SEED MIX_SEED
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pedalboard as pb

from tomori_env.audio.media import RATE, load, write_wav
from tomori_env.audio.mixer import render
from tomori_env.bench_cases.building.endpoint import plain_project
from tomori_env.bench_cases.fitting import fit
from tomori_env.bench_cases.fitting.alignment import Finished
from tomori_env.bench_cases.fitting.windows import LEAD, LENGTH, choose_windows
from tomori_env.bench_cases.songs import builtin_song, ensure_audio, read_stems
from tomori_env.rewards.excerpts import WARM_UP
from tomori_env.rewards.mrstft import distances, features


def foreign_mix(song, seed):
    """EQ, dynamics, delay, reverb, gain and pan on each stem, and perhaps a bus compressor."""
    rng = np.random.default_rng(seed)
    stems = [load(song.path(stem))[[0, -1]] for stem in song.stems]
    mix = np.zeros((2, max(stem.shape[1] for stem in stems)), np.float32)
    for stem in stems:
        powers = np.square(stem[0, : stem.shape[1] // RATE * RATE]).reshape(-1, RATE).mean(axis=1)
        level_db = 10 * np.log10(np.percentile(powers, 98) + 1e-12)
        angle = (rng.uniform(-0.8, 0.8) + 1) * np.pi / 4
        # Half way to equal loudness, as a mix tends to be.
        gain = 10 ** ((rng.uniform(-5, 5) - (level_db + 25) / 2) / 20)
        sides = gain * np.array([[np.cos(angle)], [np.sin(angle)]])
        mix[:, : stem.shape[1]] += sides * _chain(rng, level_db)(stem, RATE)
    mix *= 0.9 / abs(mix).max()
    if rng.random() < 0.5:
        mix = pb.Compressor(rng.uniform(-20, -12), rng.uniform(1.5, 4), 20, 150)(mix, RATE)
    return mix


def _chain(rng, level_db):
    between = rng.uniform

    def hz(low, high):
        return np.exp(between(np.log(low), np.log(high)))

    odds = [
        (0.2, pb.NoiseGate(level_db - between(12, 25), 8, 2, between(60, 250))),
        (0.5, pb.HighpassFilter(hz(40, 250))),
        (0.6, pb.LowShelfFilter(hz(80, 300), between(-6, 6))),
        (0.8, pb.PeakFilter(hz(200, 1200), between(-7, 7), hz(0.6, 2.5))),
        (0.8, pb.PeakFilter(hz(1200, 6000), between(-7, 7), hz(0.6, 2.5))),
        (0.6, pb.HighShelfFilter(hz(3000, 10_000), between(-6, 6))),
        (0.6, pb.Compressor(level_db - between(0, 12), between(2, 6), hz(2, 30), hz(50, 250))),
        (0.2, pb.Delay(between(0.1, 0.5), between(0, 0.4), between(0.1, 0.25))),
        (0.5, pb.Reverb(between(0.2, 0.85), between(0.2, 0.8), between(0.04, 0.2), 0.5)),
    ]
    return pb.Pedalboard([effect for chance, effect in odds if rng.random() < chance])


def removed(mix, audios, spans):
    """The two distances, and the share removed: over all views, and without the difference."""
    wanted, *others = (features([x[:, a:b] for a, b in spans]) for x in (mix, *audios))
    plain, fitted = (distances(wanted, other)[0] for other in others)
    shares = (
        1 - fitted.overall / plain.overall,
        1 - fitted.without_difference / plain.without_difference,
    )
    return f"{plain.overall:.2f} → {fitted.overall:.2f} | {shares[0]:.0%} | {shares[1]:.0%}"


def main(name, seed):
    song = builtin_song(int(name)) if name.isdigit() else read_stems(Path(name))
    ensure_audio(song)
    plain, mix = plain_project(song), foreign_mix(song, int(seed))
    with tempfile.TemporaryDirectory() as folder:
        write_wav(path := Path(folder, "mix.wav"), mix)
        started = time.process_time()
        project = fit(song, path)
        cpu_s = time.process_time() - started
    end = int(song.seconds) * RATE
    audios = [render(p, 0, end / RATE) for p in (plain, project)]
    seen = {window.start for window in choose_windows(plain, Finished(path, mix, 0))}
    places = (at for at in range(0, end - LENGTH, LENGTH - LEAD) if at >= WARM_UP)
    unseen = [at for at in places if at not in seen and mix[:, at : at + LENGTH].std() > 0.003]
    results = (
        removed(mix, audios, spans)
        for spans in ([(0, end)], [(at - WARM_UP, at + LENGTH) for at in unseen])
    )
    effects = sum(len(track.effects) for track in (*project.tracks, project.master))
    cells = (song.name, len(song.stems), seed, *results, len(unseen), effects, f"{cpu_s:.0f} CPU-s")
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
