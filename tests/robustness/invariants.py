"""What must hold for any input. The property tests and the fuzzer both check these."""

import json
from contextlib import suppress
from functools import cache

from tomori_env.audio import mixer
from tomori_env.audio.tap import RenderError
from tomori_env.backends import open_backend
from tomori_env.project import MASTER, PLUGINS, Envelope, Fx, Marker, Point, Project, Send
from tomori_env.project.changes import Difference
from tomori_env.project.rpp import guid
from tomori_env.project.tempo import TempoMap, TempoMarker, with_tempo_markers
from tomori_env.rewards import RewardConfig, Target, score
from tomori_env.tools import readback
from tomori_env.tools.actions import MAX_CALLS, MAX_OBSERVATION, join_results, parse_action


def furnished(project):
    """A project of two or more tracks, with every effect, a send, envelopes and a tempo map."""
    points = [Point(0, 0.5, 5, tension=0.3), Point(0.1, 1), Point(0.2, 0.25, 2)]
    effects = [Fx.new(plugin, guid(name)) for name, plugin in PLUGINS.items()]
    moving = Envelope.new("PARMENV 1 0 1 0.5", guid("fx")).with_points(points).block
    effects[0] = Fx.of(effects[0].block.with_all("<PARMENV", [moving]))
    first = project.tracks[0].with_effects(effects[:5])
    first = first.with_envelope(Envelope.new("VOLENV2", guid("volume")).with_points(points))
    second = project.tracks[1].with_effects(effects[5:]).with_receives([Send.new(0)])
    project = project.with_track(0, first).with_track(1, second)
    project = project.with_markers([Marker(1, "Verse", 0, 1), Marker(1, "Drop", 2)])
    return with_tempo_markers(project, [TempoMarker(0, 99, 3, 4), TempoMarker(1, 80)], guid("t"))


BEFORE = furnished(Project.new([("Bass", "bass.wav", 2), ("主唱", "voice.wav", 2)]))


def _target():
    track = BEFORE.tracks[0]
    track = track.with_effect(1, track.effects[1].with_value("Threshold", -9)).replace(gain=0.5)
    track = track.with_envelope(track.envelopes["VOLENV2"].with_points([Point(0, 1), Point(1, 0)]))
    track = track.with_items([track.items[0].replace(fade_in_s=1)])
    track = track.with_effects([*track.effects, Fx.new(PLUGINS["ReaEQ"], guid("new"))])
    return Target(BEFORE, BEFORE.with_track(0, track), ((0, 10),))


TARGET = _target()


def check_project(project, target=TARGET):
    """It can be saved, shown, compared and scored, and a render is planned or refused."""
    assert Project.parse(project.text).text == project.text
    readback.overview(project), readback.summary(project)
    for index in (MASTER, *range(len(project.tracks))):
        readback.details(project, index)
    TempoMap.of(project).bpm_at(1)
    assert not Difference.between(project, Project.parse(project.text))
    Difference.between(target.before, project).describe()
    result = score(target, project, RewardConfig.of("project"), open_backend("embedded"))
    json.dumps(vars(result), allow_nan=False)
    assert 0 <= result.reward <= 1
    with suppress(RenderError):
        mixer.unrenderable(project, 0, 0.05)


def check_state(name, state):
    """A plug-in with this state is unknown or can be edited, and its project is sound."""
    target = _adjusting(name)
    track = target.before.tracks[0]
    fx = track.effects[0].with_state(state)
    if fx.plugin:
        assert fx.with_raw(fx.key(0), 0.25).plugin is fx.plugin
    check_project(target.before.with_track(0, track.with_effects([fx])), target)


@cache
def _adjusting(name):
    project, fx = Project.new([("Bass", "bass.wav", 2)]), Fx.new(PLUGINS[name], guid(name))
    moved = fx.with_raw(fx.key(0), 0.1).with_raw(fx.key(1), 0.1)
    tracks = (project.tracks[0].with_effects([each]) for each in (fx, moved))
    return Target(*(project.with_track(0, track) for track in tracks), ((0, 10),))


def check_action(text):
    """It gives a bounded list of calls, and whatever is wrong with them can be shown."""
    calls = parse_action(text)
    assert len(calls) <= MAX_CALLS
    assert all(isinstance(c.name, str) and isinstance(c.arguments, dict) for c in calls)
    shown = join_results([call.problem or call.name for call in calls] or [text])
    assert len(shown.encode().decode()) <= MAX_OBSERVATION
