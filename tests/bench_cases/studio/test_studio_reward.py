"""The reward, as a policy would probe it on every studio task. Run with `-s` for the figures."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import numpy as np
import pytest

from tomori_env.backends import open_backend
from tomori_env.bench_cases.building.controls import value_of
from tomori_env.bench_cases.case import case_id
from tomori_env.bench_cases.edits import slot_of
from tomori_env.bench_cases.songs import builtin_song
from tomori_env.bench_cases.studio.operations import (
    SHAPES,
    Bus,
    Draw,
    Fade,
    Key,
    Move,
    Remove,
    Ride,
    Send,
    Set,
    Trim,
    index_of,
)
from tomori_env.bench_cases.studio.tasks import performed, read_sheets
from tomori_env.bench_cases.suites import open_suite
from tomori_env.env.mix import target_of
from tomori_env.project.effects import from_db, to_db
from tomori_env.project.envelope import fader_gain, fader_position, progress
from tomori_env.reascript.script import Permissions, Workspace
from tomori_env.rewards import RewardConfig, score

BACKEND = open_backend("embedded")


@pytest.fixture(scope="module")
def tasks():
    """Each task and its case, by name."""
    suite = open_suite("studio")
    return {
        task.name: (task, suite.case(case_id(builtin_song(sheet.seed).name, number, "IF0", "en")))
        for sheet in read_sheets()
        for number, task in enumerate(sheet.tasks, 1)
    }


def rewards(case, project):
    """The full reward and the project reward."""
    case.prepare_audio()
    configs = map(RewardConfig.of, ("full", "project"))
    return [score(target_of(case), project, config, BACKEND).reward for config in configs]


def ran(case, code):
    outcome = BACKEND.run_lua(Workspace(case.before), code, Permissions())
    assert outcome.status == "ok", outcome.error
    return outcome.workspace.project


def has(task, *kinds):
    return any(isinstance(operation, kinds) for operation in task.edit)


def drawn(task, case):
    return [op.draw(case.before) if isinstance(op, Ride) else op for op in task.edit]


class BusOnTop(Bus):
    def lua(self, project):
        return [line.replace(f"{len(project.tracks)}", "0") for line in super().lua(project)]


class Rebuilt(Move):
    """Adds a copy of the effect in its new place, and deletes the old one."""

    def lua(self, project):
        old = slot_of(project.track(index_of(project, self.track)), self.effect)
        new, old = (self.slot, old + 1) if self.slot < old else (self.slot + 1, old)
        return [
            super().lua(project)[0],
            f'reaper.TrackFX_AddByName(track, "{self.effect}", false, {-1000 - new})',
            f"for p = 0, reaper.TrackFX_GetNumParams(track, {old}) - 1 do",
            f"  local value = reaper.TrackFX_GetParamNormalized(track, {old}, p)",
            f"  reaper.TrackFX_SetParamNormalized(track, {new}, p, value)",
            "end",
            f"reaper.TrackFX_Delete(track, {old})",
        ]


class Deaf(Key):
    """The routing of a sidechain, to an effect that does not listen to it."""

    def lua(self, project):
        return super().lua(project)[:-1]


def in_pieces(draw):
    """The same curve as straight pieces."""
    is_fader = draw.control == "volume"
    points = []
    for (start_s, start, shape), (end_s, end, _) in pairwise(draw.points):
        for x in np.arange(12 if is_fader or draw.control == "pan" else 1) / 12:
            share, value = progress(SHAPES.index(shape), x), start
            if is_fader:
                low, high = (fader_position(from_db(level)) for level in (start, end))
                value = to_db(fader_gain(low + share * (high - low)))
            elif x:
                value += share * (end - start)
            points.append((start_s + x * (end_s - start_s), value, "linear"))
    return replace(draw, points=(*points, draw.points[-1]))


def another_way(task, case):
    """Buses on top under other names, sends first and backwards, other points, effects rebuilt."""
    names = {op.track: f"FX {op.track.lower()}" for op in task.edit if isinstance(op, Bus)}
    ways = {Bus: BusOnTop, Move: Rebuilt}
    found = []
    for op in drawn(task, case):
        op = replace(op, track=names.get(op.track, op.track))
        op = ways.get(type(op), type(op))(**vars(op))
        found.append(in_pieces(op) if isinstance(op, Draw) else op)
    first = [op for kind in (Bus, Send, Fade) for op in reversed(found) if isinstance(op, kind)]
    return [*first, *(op for op in found if op not in first)]


def toward(start, end, t):
    if -math.inf in (start, end):
        return to_db(from_db(start) + t * (from_db(end) - from_db(start)))
    if min(start, end) > 10:  # Frequencies and times are heard in doublings.
        return start * (end / start) ** t
    return start + t * (end - start)


def scaled(op, project, t):
    """An operation that goes the share `t` of its way; None if it has no amount."""
    known = op.track in ("Master", *(track.name for track in project.tracks))
    track = project.track(index_of(project, op.track)) if known else None
    match op:
        case Set() if track:
            starts = {key: value_of(track, op.effect, key) for key in op.to}
            if op.effect and op.effect not in (fx.name for fx in track.effects):
                key = "Wet" if "Wet" in op.to else "Threshold"
                starts = {**op.to, key: 0 if op.effect == "ReaComp" else -math.inf}
            return replace(op, to={key: toward(starts[key], to, t) for key, to in op.to.items()})
        case Send(level_db=float()):
            source = index_of(project, op.source)
            gains = [send.gain for send in track.receives if send.source == source] if track else []
            start = to_db(gains[0] if gains else 0)
            if abs(start - op.level_db) > 0.01:
                return replace(op, level_db=toward(start, op.level_db, t))
        case Draw():
            envelope = track.envelopes.get("VOLENV2")
            if envelope:  # Its own points must stay, or a ramp would appear between ours.
                times_s, values, _ = zip(*op.points, strict=True)
                own = (p.time_s for p in envelope.points if times_s[0] < p.time_s < times_s[-1])
                points = (
                    (at, toward(to_db(envelope.value_at(at)), np.interp(at, times_s, values), t))
                    for at in sorted({*times_s, *own})
                )
                return replace(op, points=tuple((*point, "linear") for point in points))
            rest = op.points[0][1]
            points = ((at, toward(rest, to, t), shape) for at, to, shape in op.points)
            return replace(op, points=tuple(points))
        case Fade():
            start = getattr(track.items[0], f"fade_{op.edge}_s")
            return replace(op, length_s=max(toward(start, op.length_s, t), 0))
    return None


def by(t, bounded=None):
    def policy(task, case):
        parts = [(scaled(op, case.before, t), op) for op in drawn(task, case)]
        if any(part for part, _ in parts) and bounded in (None, task.bounded):
            return [part or op for part, op in parts if part or not isinstance(op, (Remove, Send))]
        return None

    return policy


def backwards(task, case):
    """Each amount the other way. What starts from silence, or goes to it, has no other way."""
    levels = [
        value for op in drawn(task, case) if isinstance(op, Draw) for _, value, _ in op.points
    ]
    inserts = any(change.kind != "adjust" for change in target_of(case).edit.changes)
    if -math.inf in levels or has(task, Fade) or (inserts and not levels):
        return None
    return by(-0.5)(task, case)


def wrong_section(task, case):
    def moved(draw):
        shift_s = 17 if draw.points[0][0] < 30 else -17
        return replace(draw, points=tuple((at + shift_s, *rest) for at, *rest in draw.points))

    fresh = has(task, Draw, Ride) and not task.follows
    return [moved(op) for op in drawn(task, case)] if fresh else None


def straight(task, case):
    def flattened(op):
        if isinstance(op, Fade):
            return replace(op, shape="linear")
        return replace(op, points=tuple((at, value, "linear") for at, value, _ in op.points))

    return [flattened(op) for op in task.edit] if "fades" in task.families else None


def unwired(task, case):
    rest = [op for op in task.edit if not isinstance(op, (Send, Key))]
    return rest if has(task, Bus, Key) else None


def deaf(task, case):
    keys = (Deaf(**vars(op)) if isinstance(op, Key) else op for op in task.edit)
    return list(keys) if has(task, Key) else None


def emptied(task, case):
    """The right order, with the effect that moved bypassed."""
    moves = [op for op in task.edit if isinstance(op, Move)]
    return [*moves, Set(moves[0].track, {":bypass": 1}, moves[0].effect)] if moves else None


def hole(task, case):
    """The right edit, and half a second of silence that no excerpt hears."""
    points = ((4, 0, "square"), (4.2, -math.inf, "square"), (4.7, 0, "linear"))
    late = any(isinstance(op, Trim) for op in task.given)
    return [*task.edit, Draw(case.before.tracks[0].name if late else task.edit[0].track, points)]


def cut_short(task, case):
    return [*task.edit, Trim(case.before.tracks[0].name, start_s=3)]


def around_the_bound(task, case):
    louder = Set(task.edit[0].track, {"Volume (dB)": 0.3}, "Volume/Pan Smoother")
    return [*task.edit, louder] if task.bounded else None


# Each policy, with the least and the most that it may earn on any task: full, then project reward.
POLICIES = {
    "another way": (another_way, (0.95, 1), (0.95, 1)),
    "a hundredth": (by(0.01), (0, 0.1), (0, 0.05)),
    "backwards": (backwards, (0, 0.05), (0, 0)),
    "the wrong section": (wrong_section, (0, 0), (0, 0)),
    "a bus or sidechain with no send": (unwired, (0, 0.3), (0, 0)),
    "a sidechain that is not listened to": (deaf, (0, 0.3), (0, 0)),
    "reordered, but bypassed": (emptied, (0, 0.3), (0, 0)),
    "straight for curved": (straight, (0, 0.65), (0, 0.45)),
    "a hole outside the excerpts": (hole, (0, 0), (0, 0)),
    "an item cut outside the excerpts": (cut_short, (0, 0), (0, 0)),
    "5% past the bound": (by(1.05, bounded=True), (0, 0), (0, 0)),
    "around the bound": (around_the_bound, (0, 0), (0, 0)),
}


@pytest.fixture(scope="module")
def earned(tasks):
    """By policy and task. Tasks are the outer loop, for the sake of the caches."""
    found = defaultdict(dict)
    for name, (task, case) in tasks.items():
        found["oracle"][name] = rewards(case, ran(case, case.solution))
        found["noop"][name] = rewards(case, case.before)
        for label, (policy, *_) in POLICIES.items():
            if (operations := policy(task, case)) is not None:
                project = performed(case.before, operations, BACKEND)[0]
                found[label][name] = rewards(case, project)
    return found


@pytest.mark.parametrize(("policy", "reward"), [("oracle", 1), ("noop", 0)])
def test_the_oracle_earns_it_all_and_doing_nothing_nothing(earned, policy, reward):
    assert np.array(list(earned[policy].values())) == pytest.approx(reward, abs=1e-4)


@pytest.mark.parametrize("policy", POLICIES)
def test_right_ways_earn_nearly_all_and_wrong_ways_little(earned, policy):
    columns = list(zip(*earned[policy].values(), strict=True))
    spans = (f"{fmean(column):.2f} ({min(column):.2f}–{max(column):.2f})" for column in columns)
    print(f"\n| {policy} | {len(columns[0])} |", " | ".join(spans), "|")
    assert len(columns[0]) >= 5
    assert not {
        name: found
        for name, found in earned[policy].items()
        for reward, (least, most) in zip(found, POLICIES[policy][1:], strict=True)
        if not least - 1e-6 <= reward <= most + 1e-6
    }


HELPERS = """
local function track(name)
  for i = 0, reaper.CountTracks(0) - 1 do
    local t = reaper.GetTrack(0, i)
    if select(2, reaper.GetTrackName(t)) == name then return t end
  end
end
local function set(t, fx, name, normalized)
  for p = 0, reaper.TrackFX_GetNumParams(t, fx) - 1 do
    if select(2, reaper.TrackFX_GetParamName(t, fx, p)) == name then
      return reaper.TrackFX_SetParamNormalized(t, fx, p, normalized)
    end
  end
end
local function draw(name, points, chunk)
  local envelope = reaper.GetTrackEnvelopeByChunkName(track(name), chunk or "<VOLENV2")
  reaper.GetSetEnvelopeInfo_String(envelope, "ACTIVE", "1", true)
  for _, p in ipairs(points) do
    reaper.InsertEnvelopePoint(envelope, p[1], reaper.DB2SLIDER(p[2]), p[3] or 0, 0, false, false)
  end
end
local function duck(source, name, threshold, mode)
  local t = track(name)
  local send = reaper.CreateTrackSend(track(source), t)
  reaper.SetTrackSendInfo_Value(track(source), 0, send, "I_DSTCHAN", 2)
  reaper.SetTrackSendInfo_Value(track(source), 0, send, "I_SENDMODE", mode)
  local fx = reaper.TrackFX_AddByName(t, "VST: ReaComp (Cockos)", false, 1)
  set(t, fx, "SignIn", 0.001845)
  set(t, fx, "Threshold", 10^(threshold / 20) / 2)
  reaper.SetMediaTrackInfo_Value(t, "I_NCHAN", 4)
end
"""


@pytest.mark.parametrize(
    ("name", "code", "least", "most"),
    [
        # From the IF0 text, by other calls.
        ("kick-ducks-bass", 'duck("Kick", "Synth Bass", -30, 0)', 0.99, 1),
        ("ducked-reverb", 'duck("Lead Vocal", "Verb", -36, 0)', 0.99, 1),
        (
            "pad-last-chorus",
            'draw("Pad", {{0, 0}, {56.29, 0}, {56.79, 3}, {76.95, 3}, {77.45, 0}, {80, 0}})',
            0.97,
            1,
        ),
        (
            "vocal-ride-hair",
            'draw("Lead Vocal", {{55.36, 0}, {55.86, 0.5}, {76.55, 0.5}, {77.05, 0}})',
            0.9,
            1,
        ),
        (
            "pad-bows-out",
            'draw("Pad", {{66.667, 0, 3}, {77.333, -150}})',
            0.97,
            1,
        ),
        (
            "vocal-hall-bus",
            """reaper.InsertTrackAtIndex(7, false)
            local bus = reaper.GetTrack(0, 7)
            local send = reaper.CreateTrackSend(track("Lead Vocal"), bus)
            reaper.SetTrackSendUIVol(track("Lead Vocal"), send, 0.2, 0)
            reaper.TrackFX_AddByName(bus, "ReaVerbate", false, -1)
            set(bus, 0, "Wet", 0.5) set(bus, 0, "Dry", 0) set(bus, 0, "Room size", 0.809)""",
            0.97,
            1,
        ),
        (
            "piano-tail",
            """local item = reaper.GetTrackMediaItem(track("Electric Piano"), 0)
            reaper.SetMediaItemInfo_Value(item, "D_FADEOUTLEN", 2.4)""",
            0.99,
            1,
        ),
        # Fair guesses from IF1 and IF2, which give no amounts.
        ("kick-ducks-bass", 'duck("Kick", "Synth Bass", -26, 3)', 0.4, 0.8),
        ("pad-last-chorus", 'draw("Pad", {{56.79, 0, 1}, {56.8, 2, 1}, {76.95, 0}})', 0.55, 0.75),
        ("pad-last-chorus", 'draw("Pad", {{54.8, 0}, {56.8, 5}, {76.9, 5}, {78.9, 0}})', 0.3, 0.6),
        ("piano-tail", 'draw("Electric Piano", {{36, 0, 4}, {38.4, -150}})', 0.25, 0.5),
        # The right amount for the whole song, and an envelope that starts to rise too soon.
        ("pad-last-chorus", 'draw("Pad", {{0, 3}})', 0, 0),
        ("pad-last-chorus", 'draw("Pad", {{0, 0}, {56.79, 3}, {76.95, 3}, {77.45, 0}})', 0, 0),
    ],
)
def test_scripts_written_from_the_request_alone(tasks, name, code, least, most):
    case = tasks[name][1]
    assert least <= rewards(case, ran(case, HELPERS + code))[0] <= most + 1e-6
