"""Small projects and signals for tests of the mixer."""

import numpy as np

from tomori_env.audio.media import RATE, write_wav
from tomori_env.project import PLUGINS, Envelope, Fx, Point, Project, Send
from tomori_env.project.effects.reaeq import state_of
from tomori_env.project.rpp import Block, guid


def effect(name, values=None):
    fx = Fx.new(PLUGINS[name], guid(name))
    for key, value in (values or {}).items():
        fx = fx.with_value(key, value)
    return fx


def band_eq(*bands):
    return effect("ReaEQ").with_state(state_of(bands))


def impulse(frames=RATE):
    return np.eye(1, frames, dtype=np.float32)


def noise(channels=1, seconds=1.0, seed=0):
    """Noise in bursts, so that compressors and gates have work."""
    frames = round(seconds * RATE)
    bursts = 0.02 + 0.2 * (np.arange(frames) // 4000 % 2)
    return (np.random.default_rng(seed).normal(size=(channels, frames)) * bursts).astype(np.float32)


def song(folder, *stems):
    """A project with a track for each array, named A, B and so on."""
    tracks = []
    for index, stem in enumerate(stems):
        name, audio = chr(ord("A") + index), np.asarray(stem, np.float32)
        write_wav(folder / f"{name}.wav", audio)
        tracks.append((name, f"{name}.wav", audio.shape[1] / RATE))
    return Project.new(tracks, folder=folder)


def edited(project, index, **fields):
    return project.with_track(index, project.track(index).replace(**fields))


def with_send(project, source, target, **fields):
    track = project.tracks[target]
    send = Send.new(source).replace(**fields)
    return project.with_track(target, track.with_receives([*track.receives, send]))


def with_item(project, index, change):
    track = project.tracks[index]
    return project.with_track(index, track.with_items([change(track.items[0])]))


def with_lines(view, *lines):
    """A view in which these lines replace those with the same keys."""
    block = view.block
    for text in lines:
        block = block.with_all(text.split()[0], [text], before=["<SOURCE", "<ITEM", "<TRACK"])
    return view.with_block(block)


def with_envelopes(project, index, *envelopes):
    return project.with_track(index, extended(project.track(index), *envelopes))


def with_effects(project, index, *effects):
    return project.with_track(index, project.track(index).with_effects(effects))


def envelope(head, *points):
    return Envelope.new(head, guid(head)).with_points(Point(*point) for point in points)


def extended(view, *nodes):
    """A view with more lines, blocks or envelopes at its end."""
    blocks = [node if isinstance(node, str | Block) else node.block for node in nodes]
    return view.with_block(view.block.with_children([*view.block.children, *blocks]))
