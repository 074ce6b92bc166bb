import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cachetools import LRUCache
from mixing import (
    edited,
    effect,
    envelope,
    noise,
    song,
    with_effects,
    with_envelopes,
    with_item,
    with_send,
)

from tomori_env.audio.media import write_wav
from tomori_env.audio.mixer import render
from tomori_env.audio.mixing import graph, memory
from tomori_env.audio.mixing.schedule import Schedule
from tomori_env.audio.tap import Tap
from tomori_env.project import MASTER, PLUGINS

_LACKING = ("In", "Alias", "Mode", "Noise level", "Resolution")


@pytest.fixture(autouse=True)
def cache(monkeypatch):
    monkeypatch.setattr(memory, "CACHE", memory.Cache(8 * 2**20))


@pytest.fixture
def computed(monkeypatch):
    """The names of the kernels that have run, but for views of media."""
    names, compute = [], Schedule._compute

    def spy(self, key, results):
        node = self.graph.nodes[key]
        names.extend([node.kernel.__name__] if node.outputs else [])
        return compute(self, key, results)

    monkeypatch.setattr(Schedule, "_compute", spy)
    return names


@pytest.fixture
def mix(tmp_path):
    project = song(tmp_path, *(noise(1 + index % 2, seed=index) for index in range(4)))
    for index in range(4):
        strip = effect("ReaEQ", {"Gain-Band 2": 3}), effect("ReaComp", {"Threshold": -20})
        project = with_effects(project, index, *strip, effect("ReaVerbate"))
    return project


def with_value(project, index, slot, key, value):
    track = project.tracks[index]
    return project.with_track(
        index, track.with_effect(slot, track.effects[slot].with_value(key, value))
    )


def random_edit(project, rng):
    index = int(rng.integers(len(project.tracks)))
    track, amount = project.tracks[index], rng.random()
    match rng.integers(10):
        case 0:
            return edited(project, int(rng.choice([index, MASTER])), gain=amount, pan=amount - 0.5)
        case 1:
            return edited(project, index, mute=amount < 0.2, solo=int(amount > 0.8), width=amount)
        case 2:
            index = int(rng.choice([index, MASTER]))
            kept = project.track(index).effects[-2:]
            return with_effects(project, index, *kept, effect(rng.choice(list(PLUGINS))))
        case 3 if index:
            return with_send(project, index, int(rng.integers(index)), mode=int(rng.integers(4)))
        case 4:
            head = str(rng.choice(["VOLENV", "VOLENV2", "PANENV2", "MUTEENV"]))
            return with_envelopes(project, index, envelope(head, (0, amount), (0.2, 1)))
        case 5:
            return with_item(
                project, index, lambda i: i.replace(position_s=amount / 9, fade_in_s=amount)
            )
        case 6:
            return project.replace(tempo_bpm=400 + 400 * amount, pan_law=0.5 + amount)
    slot = int(rng.integers(len(track.effects)))
    fx = track.effects[slot]
    key = rng.choice([key for key in fx.raw if not key.endswith(_LACKING) and "BAND" not in key])
    return project.with_track(index, track.with_effect(slot, fx.with_raw(key, amount**2)))


def history(project, seed, length):
    """Renders of projects that each branch off an earlier one."""
    rng, projects, requests = np.random.default_rng(seed), [project], []
    for _ in range(length):
        projects.append(random_edit(projects[-rng.integers(1, 4) % len(projects)], rng))
        tap = Tap(int(rng.choice([MASTER, MASTER, 0])), str(rng.choice(["post_fx", "post_fader"])))
        start_s = rng.choice([0, 0.1])
        requests.append((projects[-1], start_s, start_s + 0.25, tap))
    return requests


@pytest.mark.parametrize("seed", range(6))
def test_cached_renders_equal_fresh_ones_to_the_bit(mix, seed, monkeypatch):
    many = mix.with_tracks([0, 1, 2, 3, *mix.tracks * 4]) if seed == 0 else mix
    requests = history(many, seed, 60)
    cached = [render(*request).tobytes() for request in requests]
    monkeypatch.setattr(memory, "CACHE", memory.Cache(0))
    monkeypatch.setattr(graph, "_PLANS", LRUCache(0))
    assert [render(*request).tobytes() for request in requests] == cached


def test_threads_agree_with_one_thread(mix):
    requests = history(mix, 0, 40) * 3
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda request: render(*request), requests))
    assert all(np.array_equal(a, render(*r)) for a, r in zip(together, requests, strict=True))


def test_only_what_follows_an_edit_is_computed(mix, computed):
    render(mix, 0, 0.5)
    expected = [
        (edited(mix, 0, gain=0.5, pan=0.3), []),
        (with_value(mix, 0, 2, "Wet", -20), []),
        (with_value(mix, 0, 2, "Room size", 70), ["_reverb"] * 2),
        (with_value(mix, 0, 1, "Ratio", 2), ["level", "compressor", "multiply", *["_reverb"] * 2]),
    ]
    for project, kernels in expected:
        computed.clear()
        render(project, 0, 0.5)
        assert computed == kernels


def test_an_edit_to_a_large_mix_redoes_one_part_of_its_sum(mix, computed):
    bare = with_effects(mix, 0).tracks[0]
    project = mix.with_tracks([bare.replace(gain=1 + n / 100) for n in range(80)])
    many = project.with_tracks(
        [
            t.with_items([t.items[0].replace(position_s=-n / 999)])
            for n, t in enumerate(project.tracks)
        ]
    )
    render(many, 0, 0.1)
    computed.clear()
    render(edited(many, 40, gain=0.5), 0, 0.1)
    assert computed == ["mix"]


def test_a_mix_too_large_for_the_cache_keeps_the_parts_of_its_sum(mix, computed):
    tracks = (with_value(mix, 0, 0, "Gain-Band 3", n / 10).tracks[0] for n in range(80))
    many = mix.with_tracks(list(tracks))
    render(many, 0, 0.2)
    for index in range(0, 80, 7):
        computed.clear()
        render(with_value(many, index, 1, "Ratio", 2), 0, 0.2)
        assert computed.count("compressor") <= 8


def test_a_long_render_keeps_a_running_total(mix, monkeypatch):
    expected = render(mix, 0, 0.5)
    monkeypatch.setattr(graph, "_LONG", 0)
    assert np.allclose(render(mix, 0, 0.5), expected, atol=1e-6)


def test_one_off_edits_leave_the_rest_of_the_project_cached(mix, computed):
    for _ in range(2):
        render(mix, 0, 0.5)
    for step in range(200):
        render(with_value(mix, 0, 0, "Gain-Band 3", 1 + step / 100), 0, 0.5)
    assert memory.CACHE.nbytes <= memory.CACHE.capacity
    computed.clear()
    render(mix, 0, 0.5)
    assert computed == []


def test_the_cache_is_bounded_over_many_ranges(mix):
    for step in range(20):
        render(mix, step // 2 / 100, 0.9)
        assert 0 < memory.CACHE.nbytes <= memory.CACHE.capacity


def test_a_result_is_the_callers_own(mix):
    first = render(mix, 0, 0.5)
    kept, expected = first[1, 100:], first.copy()
    del first
    render(edited(mix, 0, gain=0.1), 0, 0.5)[:] = 7
    assert np.array_equal(kept, expected[1, 100:])
    assert np.array_equal(render(mix, 0, 0.5), expected)


def test_a_replaced_file_is_heard(mix):
    assert render(mix, 0, 0.5, Tap(0, "post_fx")).any()
    write_wav(mix.folder / "A.wav", np.zeros((1, 9), np.float32))
    assert not render(mix, 0, 0.5, Tap(0, "post_fx")).any()


def test_importing_the_mixer_does_not_import_numba():
    code = "import sys, tomori_env.audio.mixer; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
