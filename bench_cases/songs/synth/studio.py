"""Records the band as raw tracks: with a room, bleed, resonances, noise and uneven levels."""

from collections.abc import Iterator

import numpy as np

from tomori_env.bench_cases.songs.song import Role
from tomori_env.bench_cases.songs.synth import dsp
from tomori_env.bench_cases.songs.synth.band import PERFORMERS
from tomori_env.bench_cases.songs.synth.dice import Dice
from tomori_env.bench_cases.songs.synth.drums import Kit
from tomori_env.bench_cases.songs.synth.dsp import Signal, bell, high_pass, low_pass
from tomori_env.bench_cases.songs.synth.parts import Player
from tomori_env.bench_cases.songs.synth.plan import Plan
from tomori_env.bench_cases.songs.synth.sampler import LENGTH
from tomori_env.bench_cases.songs.synth.styles import Track

_LEVELS_DB = {Role.BASS: -28, Role.PERCUSSION: -41, Role.SNARE: -35, Role.ROOM: -37}
_RESONANCES_HZ = {Role.KICK: (180, 500), Role.BASS: (90, 300), Role.PERCUSSION: (2500, 7000)}
_PEAK = dsp.gain(-5)


def record(plan: Plan) -> Iterator[Signal]:
    """Each of a plan's tracks in turn, of shape (channels, samples)."""
    kit = Kit(plan)
    dry = {track: _perform(track, plan, kit) for track in plan.tracks if track.role != Role.ROOM}
    del kit
    dice = Dice(plan.seed, "room")
    room = _room([audio for track, audio in dry.items() if track.miked], dice)
    floor = _noise_floor(dice)
    for track in plan.tracks:
        audio = room.copy() if track.role == Role.ROOM else dry.pop(track)
        yield _through_microphone(track, audio, room, floor, Dice(plan.seed, track.name, "mic"))


def _perform(track: Track, plan: Plan, kit: Kit) -> Signal:
    """A track's own sound at a level of one, with a resonance or two and a tone to correct."""
    dice = Dice(plan.seed, track.name)
    if track.name in PERFORMERS:
        audio = PERFORMERS[track.name](Player(plan, dice), dice)
    else:
        audio = kit.heard_by(track.name, track.channels)
    low_hz, high_hz = _RESONANCES_HZ.get(track.role, (180, 3200))
    resonance_hz = low_hz * (high_hz / low_hz) ** dice.between(0, 1)
    colour = (
        bell(resonance_hz, dice.between(3, 10), dice.between(4, 9)),
        bell(dice.pick((150, 300, 600, 2500, 6000)), dice.between(-4, 5), 0.7),
    )
    for channel in audio:
        dsp.equalise(channel, *colour)
    audio /= dsp.rms(audio)
    return audio


def _room(sources: list[Signal], dice: Dice) -> Signal:
    """What a spaced pair hears, at a level of one: the band, early echoes, and a darkening tail."""
    band = np.zeros(LENGTH, np.float32)
    for audio in sources:
        dsp.add(band, audio[0], dice.between(0.6, 1.2), LENGTH, 0)
    count, time_s = dsp.samples(0.8), dice.between(0.06, 0.13)
    responses = np.zeros((2, count), np.float32)
    for response in responses:
        response += dsp.equalise(dsp.noise(count, dice), low_pass(1800)) * dsp.decay(count, time_s)
        response += 0.4 * dsp.noise(count, dice) * dsp.decay(count, time_s / 2)
        response[: dsp.samples(0.012)] = 0
        response *= 0.55 / np.linalg.norm(response)
        response[dsp.samples(0.006) + dice.below(8)] += 1.5
        for _ in range(6):
            response[dsp.samples(dice.between(0.009, 0.04))] += dice.between(-0.4, 0.4)
    colour = high_pass(45), bell(dice.between(90, 280), 5, 3), low_pass(dice.between(7000, 12_000))
    room = dsp.convolve(band, np.array([dsp.equalise(side, *colour) for side in responses]))
    return room / dsp.rms(room)


def _noise_floor(dice: Dice) -> Signal:
    """Hiss, rumble and mains hum at a level of one, long enough for each track to take a part."""
    count = LENGTH + dsp.samples(10)
    floor = dsp.equalise(dsp.noise(count, dice), dsp.Band(120, 0.5, 16, 5, 1))
    harmonics = np.array([1, 2, 3, 5])
    floor += dsp.modes(count, dice.pick((50, 60)) * harmonics, 0.7 / harmonics, [np.inf] * 4)[0]
    return floor / dsp.rms(floor)


def _through_microphone(
    track: Track, audio: Signal, room: Signal, floor: Signal, dice: Dice
) -> Signal:
    bleed_db, noise_db = dice.between(-36, -24), dice.between(-50, -38) - (0 if track.miked else 12)
    for channel, side in zip(audio, room[:: dice.pick((1, -1))], strict=False):
        if track.miked and track.role != Role.ROOM:
            dsp.add(channel, side, dsp.gain(bleed_db), LENGTH, 0)
        dsp.add(channel, floor[dice.below(len(floor) - LENGTH) :], dsp.gain(noise_db), LENGTH, 0)
    level = dsp.gain(_LEVELS_DB.get(track.role, -31) + dice.between(-5, 5))
    audio *= min(level, _PEAK / max(audio.max(), -audio.min()))
    audio[:, -dsp.samples(0.3) :] *= np.linspace(1, 0, dsp.samples(0.3), dtype=np.float32)
    return audio
