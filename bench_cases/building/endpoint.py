"""A plausible mix from stems alone: habits by role, settings from the signal, variety by seed."""

import math
from collections.abc import Callable, Sequence
from random import Random
from statistics import median
from typing import NamedTuple

from tomori_env.audio.tap import Tap
from tomori_env.bench_cases.building import rules
from tomori_env.bench_cases.building.controls import HIGH_PASS_HZ, HIGH_PASS_ON, WIDTH
from tomori_env.bench_cases.building.listening import Ear, Part
from tomori_env.bench_cases.building.moves import Move, applied
from tomori_env.bench_cases.edits import PAN, VOLUME
from tomori_env.bench_cases.songs import Role, Song
from tomori_env.project import MASTER, Project
from tomori_env.project.effects import from_db, to_db


class Habit(NamedTuple):
    """How a role is usually mixed. Model-written.

    Attributes:
        level_lu: Its loudness, relative to a lead vocal's.
        spread: How far from the centre it is panned.
        tone_db: The share of its power under 177 Hz, and above 2.8 kHz.
        reverb_db: The reverb's Wet.
        chances: The odds of a gate, compressor, widener, delay and reverb.
    """

    level_lu: float
    spread: float
    tone_db: tuple[float, float]
    reverb_db: float
    chances: tuple[float, float, float, float, float]


HABITS = {
    Role.DRUMS: Habit(-3, 0, (-3, -14), -17, (0.7, 0.8, 0.5, 0, 0.5)),
    Role.KICK: Habit(-5, 0, (-0.5, -25), -24, (0.9, 0.7, 0, 0, 0)),
    Role.SNARE: Habit(-5, 0, (-12, -10), -12, (0.9, 0.7, 0, 0.1, 0.8)),
    Role.PERCUSSION: Habit(-10, 0.7, (-20, -4), -14, (0.6, 0.2, 0.3, 0.2, 0.5)),
    Role.BASS: Habit(-3, 0, (-1.5, -30), -24, (0.3, 0.9, 0, 0, 0)),
    Role.ACOUSTIC_GUITAR: Habit(-4, 0.7, (-10, -14), -13, (0.2, 0.5, 0.5, 0.1, 0.7)),
    Role.ELECTRIC_GUITAR: Habit(-4, 0.8, (-12, -13), -13, (0.6, 0.3, 0.5, 0.4, 0.6)),
    Role.KEYS: Habit(-4, 0.6, (-10, -20), -13, (0.1, 0.4, 0.7, 0.15, 0.7)),
    Role.PAD: Habit(-7, 0.4, (-12, -20), -10, (0, 0.2, 0.9, 0.2, 0.8)),
    Role.SYNTH: Habit(-4, 0.6, (-12, -14), -13, (0.3, 0.4, 0.7, 0.6, 0.6)),
    Role.STRINGS: Habit(-5, 0.7, (-14, -15), -10, (0.2, 0.3, 0.7, 0.1, 0.9)),
    Role.WINDS: Habit(-3, 0.7, (-20, -16), -11, (0.5, 0.5, 0.4, 0.3, 0.9)),
    Role.LEAD_VOCAL: Habit(0, 0, (-14, -13), -13, (0.7, 0.95, 0.1, 0.7, 0.95)),
    Role.BACKING_VOCAL: Habit(-6, 0.6, (-18, -13), -9, (0.5, 0.6, 0.9, 0.3, 0.9)),
    Role.ROOM: Habit(-8, 0, (-8, -16), -14, (0.1, 0.6, 0.8, 0, 0.3)),
    Role.EFFECTS: Habit(-8, 0.6, (-12, -10), -10, (0.2, 0.2, 0.7, 0.4, 0.7)),
    Role.OTHER: Habit(-3, 0.5, (-7, -15), -14, (0.4, 0.6, 0.6, 0.3, 0.7)),
}
_HEADROOM_DB = 6


def plain_project(song: Song) -> Project:
    """A track for each stem, and nothing else. Media paths start from the song's folder."""
    stems = ((stem.name, stem.file, stem.seconds) for stem in song.stems)
    return Project.new(stems, folder=song.folder, tempo_bpm=song.tempo_bpm or 120)


def effect_moves(ear: Ear, random: Random) -> list[Move]:
    """Each track's chain: an equaliser, and the effects that its role tends to have."""
    optional = [effect for effect in SUGGESTIONS if effect != "ReaEQ"]
    chosen = {(part.track, "ReaEQ") for part in ear.parts}
    for column, effect in enumerate(optional):
        able = [part for part in ear.parts if SUGGESTIONS[effect](part, ear.parts, random)]
        margins = {p.track: HABITS[p.role].chances[column] - random.random() for p in able}
        # Every effect appears somewhere, so that every family has steps.
        best = max(margins.values(), default=0)
        chosen |= {(track, effect) for track, margin in margins.items() if margin >= min(0, best)}
    return [
        move
        for part in ear.parts
        for effect, suggest in SUGGESTIONS.items()
        if (part.track, effect) in chosen
        for move in suggest(part, ear.parts, random)
    ]


def balance_moves(project: Project, ear: Ear, random: Random) -> list[Move]:
    """Pans, and the faders that bring each processed track to its role's loudness."""
    pans, side = [], random.choice((-1, 1))
    for part in random.sample(ear.parts, len(ear.parts)):
        if spread := HABITS[part.role].spread:
            side = -side
            pan = side * max(4, round(spread * random.uniform(0.6, 1.1) * 20)) / 20
            pans.append(Move(part.track, None, {PAN: pan}))
    project = applied(project, pans)
    wanted = {}
    for part in ear.parts:
        dry, wet = (
            ear.loudness_lufs(project, tap) or -70
            for tap in (Tap(part.track, "pre_fx"), Tap(part.track, "post_fader"))
        )
        loudness = (part.readings.loudness_lufs or -70) + wet - dry
        wanted[part.track] = HABITS[part.role].level_lu + random.uniform(-3, 3) - loudness
    # Centred, so that as many faders go up as down.
    middle = median(wanted.values())
    gains = {track: _amount(gain_db - middle, 2.5, 12, random) for track, gain_db in wanted.items()}
    return [*pans, *(Move(track, None, {VOLUME: gain_db}) for track, gain_db in gains.items())]


def with_headroom(project: Project, moves: Sequence[Move], ear: Ear) -> Project:
    """Lower the master, if the mix would come near full scale before or after the moves."""
    mixes = ear.audio(project) + ear.audio(applied(project, moves))
    peak_db = to_db(max(float(abs(audio).max()) for audio in mixes))
    gain = from_db(math.floor(min(0, -_HEADROOM_DB - peak_db)))
    return project.with_track(MASTER, project.master.replace(gain=gain))


def _amount(wanted: float, least: float, most: float, random: Random) -> float:
    """A level in half decibels, with the sign of `wanted`. Limits vary, lest one amount prevail."""
    size = min(max(abs(wanted), least + random.uniform(0, 2)), most - random.uniform(0, 2))
    return math.copysign(round(size * 2) / 2, wanted)


def _equaliser(part: Part, parts: Sequence[Part], random: Random) -> list[Move]:
    levels = rules.octave_levels_db(part)
    lows, highs = (
        10 * math.log10(sum(10 ** (level / 10) for level in octaves))
        for octaves in (levels[:3], levels[7:])
    )
    wanted_lows, wanted_highs = HABITS[part.role].tone_db

    def gain(shortfall_db: float) -> float:
        return _amount(0.5 * shortfall_db + random.gauss(0, 2.5), 2.5, 8, random)

    def move(settings: dict[str, float]) -> Move:
        return Move(part.track, "ReaEQ", settings)

    moves = [
        move({"Gain-Low Shelf": gain(wanted_lows - lows)}),
        move({"Gain-Band 2": gain(-9 - levels[3])}),
        move(_mid_band(part, parts, gain, random)),
        move({"Gain-High Shelf 4": gain(wanted_highs - highs)}),
    ]
    if (cut := rules.cut_resonance(part)) and random.random() < 0.8:
        moves = [cut if band.amount[0] in cut.settings else band for band in moves]
    if wanted_lows < -6:
        lowest = next(hz for hz, at in zip(rules.OCTAVES_HZ, levels, strict=True) if at > -12)
        cutoff = min(max(lowest * random.uniform(0.8, 1.3), 120), 400)
        moves.append(move({HIGH_PASS_ON: 1, HIGH_PASS_HZ: float(round(cutoff, -1))}))
    return random.sample(moves, len(moves))


def _mid_band(
    part: Part, parts: Sequence[Part], gain: Callable[[float], float], random: Random
) -> dict[str, float]:
    """Presence for the lead; a dip for what masks it there; otherwise a correction at 1 kHz."""
    lead = max(parts, key=lambda other: HABITS[other.role].level_lu)
    ours, leads = rules.octave_levels_db(part), rules.octave_levels_db(lead)
    presence_hz = float(random.randrange(1800, 3600, 100))
    if part is lead:
        return {"Freq-Band 3": presence_hz, "Gain-Band 3": abs(gain(0))}
    if ours[6] > leads[6] and random.random() < 0.6:
        return {"Freq-Band 3": presence_hz, "Gain-Band 3": -abs(gain(0))}
    return {"Gain-Band 3": gain(-11 - ours[5])}


def _gate(part: Part, parts: Sequence[Part], random: Random) -> list[Move]:
    gate = rules.gate_floor(part)
    release_ms = float(random.choice((20, 30, 40, 250, 350, 450)))
    return [gate, Move(part.track, "ReaGate", {"Release": release_ms})] if gate else []


def _compressor(part: Part, parts: Sequence[Part], random: Random) -> list[Move]:
    opening = rules.compress_peaks(part)
    if random.random() < 0.3:
        threshold = round(part.readings.level_percentiles_dbfs[50] - random.uniform(1, 6))
        opening = Move(part.track, "ReaComp", {"Threshold": float(min(threshold, -1))})
    choices = {
        "Ratio": (2.0, 2.5, 6.0, 8.0),
        "Attack": (10.0, 15.0, 20.0, 30.0, 40.0),
        "Release": (30.0, 40.0, 200.0, 300.0),
    }
    keys = random.sample(list(choices), 2)
    return [opening, *(Move(part.track, "ReaComp", {k: random.choice(choices[k])}) for k in keys)]


def _widener(part: Part, parts: Sequence[Part], random: Random) -> list[Move]:
    boost_db = _amount(-3 - (part.readings.width_db or 0) + 4, 3, 9, random)
    # A new Stereo Width raises the level by 6 dB.
    settings = {"Gain (dB)": -6.0, WIDTH: abs(boost_db)}
    return [Move(part.track, "Stereo Width", settings)] if part.is_stereo else []


def _delay(part: Part, parts: Sequence[Part], random: Random) -> list[Move]:
    eighths = random.choice((None, None, 1.0, 1.5, 3.0))
    length = {"1: Length (musical)": eighths} if eighths else {}
    return [Move(part.track, "ReaDelay", {**length, "Wet": random.randrange(-36, -17) / 2})]


def _reverb(part: Part, parts: Sequence[Part], random: Random) -> list[Move]:
    wet_db = HABITS[part.role].reverb_db + random.randrange(-6, 7) / 2
    size = float(random.choice((random.randrange(30, 39), random.randrange(62, 88))))
    dampening = float(random.choice((0, 10, 90, 100)))
    steps = [{"Wet": wet_db}, {"Room size": size}, {"Dampening": dampening}]
    return [Move(part.track, "ReaVerbate", settings) for settings in steps[: random.choice((2, 3))]]


SUGGESTIONS = {
    "ReaGate": _gate,
    "ReaEQ": _equaliser,
    "ReaComp": _compressor,
    "Stereo Width": _widener,
    "ReaDelay": _delay,
    "ReaVerbate": _reverb,
}
"""In the order of a chain: the moves that suit a track. None where the effect has nothing to do."""
