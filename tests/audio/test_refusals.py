import re
import struct

import pytest
from mixing import (
    band_eq,
    edited,
    effect,
    envelope,
    extended,
    song,
    with_effects,
    with_envelopes,
    with_item,
    with_lines,
    with_send,
)

from tomori_env.audio.mixer import render, unrenderable
from tomori_env.audio.mixing.graph import LIMITS
from tomori_env.audio.tap import RenderError, Tap
from tomori_env.project import Fx, Project, Send, Track, read_project
from tomori_env.project.effects.reaeq import Band, BandType
from tomori_env.project.rpp import Block

FOREIGN = Fx.of(Block.new("FXCHAIN", ["BYPASS 0 0 0", Block.new('VST "VST3: Shiny" shiny.vst3')]))


@pytest.fixture
def project(tmp_path):
    return song(tmp_path, [[1]], [[2]])


def item_with(*lines):
    return lambda project: with_item(project, 0, lambda item: with_lines(item, *lines))


def item_holding(block):
    return lambda project: with_item(project, 0, lambda item: extended(item, block))


def source(block):
    def change(item):
        return item.with_block(item.block.with_all("<SOURCE", [block]))

    return lambda project: with_item(project, 0, change)


def chain(*effects):
    return lambda project: with_effects(project, 0, *effects)


def track_with(*lines):
    return lambda project: project.with_track(0, with_lines(project.tracks[0], *lines))


def automated(project):
    return with_envelopes(project, 0, envelope("VOLENV2", (0, 0.5)))


def doubled(*lines):
    """A second item over the first one's start."""

    def change(project):
        first = project.tracks[0].items[0]
        items = [first, with_lines(first, "LENGTH 9", *lines)]
        return project.with_track(0, project.tracks[0].with_items(items))

    return change


def in_project(line, change):
    return lambda project: with_lines(change(project), line)


POOLED = extended(envelope("VOLENV2", (0, 0.5)), "POOLEDENVINST 1 0 1 0 1 0 0.5 1 1 0 0")
CAUSES = {
    "'VST3: Shiny', has no model": (chain(FOREIGN), 3),
    "missing media, 'gone.wav'": (source(Block.new("SOURCE WAVE", ["FILE gone.wav"])), 2),
    "unreadable media": (source(Block.new("SOURCE WAVE", [f'FILE "{__file__}"'])), 2),
    "MIDI": (source(Block.new("SOURCE MIDI", ["HASDATA 1 960 QN"])), 2),
    "reversed": (source(Block.new("SOURCE SECTION", ["MODE 2"])), 2),
    "play rate other than 1 and a pitch shift": (item_with("PLAYRATE 2 1 3"), 2),
    "stretch markers": (item_with("SM 0 0 + 1 2"), 2),
    "take FX": (item_holding(Block.new("TAKEFX", effect("ReaEQ").block.children)), 2),
    "take envelope": (item_holding(envelope("VOLENV", (0, 1))), 2),
    "automation item": (lambda project: with_envelopes(project, 0, POOLED), 2.5),
    "Noise level": (chain(effect("ReaGate", {"Noise level": -20, "Attack": 0})), 3),
    "Resolution": (chain(effect("ReaDelay", {"1: Resolution": 8})), 3),
    "SignIn": (chain(effect("ReaComp").with_raw("SignIn", 1)), 3),
    "modulation": (chain(extended(effect("ReaEQ"), Block.new("PROGRAMENV 0 0"))), 3),
    "parallel": (chain(extended(effect("ReaEQ"), "PARALLEL 1")), 3),
    "VCA": (track_with("GROUP_FLAGS" + " 0" * 21 + " 1"), 3),
    "playback offset": (track_with("PLAYOFFS 0.1 0"), 3),
    "oversampling": (chain(extended(effect("ReaEQ"), "FX_OVERSAMPLE 1")), 3),
    "write mode": (lambda project: track_with("AUTOMODE 3")(automated(project)), 2.5),
    "global bypass": (in_project("GLOBAL_AUTO 6", automated), 2.5),
    "the one around it": (in_project("ITEMMIX 0", doubled()), 4),
    "an earlier one": (doubled("MIXFLAG 2"), 4),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_cause_is_named_and_can_be_left_out(project, cause):
    change, remaining = CAUSES[cause]
    project = change(project)
    with pytest.raises(RenderError, match=f"track 1 'A'.*{re.escape(cause)}"):
        render(project, 0, 0.01)
    assert render(project, 0, 0.01, skip_unrenderable=True)[0, 0] == remaining


@pytest.mark.parametrize("cause", CAUSES)
def test_a_cause_that_cannot_reach_the_tap_does_not_refuse(project, cause):
    project = CAUSES[cause][0](project)
    for quiet in (edited(project, 0, mute=True), edited(project, 1, solo=1)):
        assert render(quiet, 0, 0.01)[0, 0] == 2
    assert render(project, 0, 0.01, Tap(1, "post_fader"))[0, 0] == 2


def test_effects_that_are_not_heard_do_not_refuse(project):
    for off in (FOREIGN.replace(bypass=True), FOREIGN.replace(offline=True)):
        assert not unrenderable(with_effects(project, 0, off), 0, 1)
    project = with_effects(project, 0, FOREIGN)
    assert not unrenderable(project, 0, 1, Tap(0, "pre_fx"))
    assert not unrenderable(edited(project, 0, gain=0), 0, 1)
    assert not unrenderable(with_send(edited(project, 0, main_send=False), 0, 1, mode=1), 0, 1)


@pytest.mark.parametrize(
    "change",
    [
        track_with("AUTOMODE 3"),
        in_project("GLOBAL_AUTO 1", lambda project: track_with("AUTOMODE 3")(automated(project))),
        in_project("GLOBAL_AUTO 4", automated),
        in_project("ITEMMIX 0", doubled("POSITION 0.00001")),
        in_project("ITEMMIX 2", doubled("POSITION 0.5")),
        in_project("ITEMMIX 0", lambda project: track_with("FREEMODE 1")(doubled()(project))),
        chain(extended(effect("ReaEQ"), "FX_OVERSAMPLE 0")),
    ],
)
def test_modes_that_change_nothing_do_not_refuse(project, change):
    assert not unrenderable(change(project), 0, 1)


def test_every_cause_is_listed(project):
    project = with_effects(with_effects(project, 1, FOREIGN), -1, FOREIGN)
    project = with_lines(item_with("PLAYRATE 2")(project), "PLAYRATE 0.5")
    subjects = [cause.split(":")[0].split(" has")[0] for cause in unrenderable(project, 0, 1)]
    assert subjects == ["track 1 'A'", "track 2 'B'", "the master", "the project"]
    assert len(unrenderable(project, 5, 6)) == 3


@pytest.mark.parametrize(
    ("span", "options", "message"),
    [
        ((1, 0), {}, "runs forwards"),
        ((0, float("nan")), {}, "runs forwards"),
        ((0, 1e9), {}, "at most"),
        ((0, 1), {"rate": 10}, "10 Hz"),
        ((0, 1), {"tap": Tap(2, "pre_fx")}, "no track 3"),
        ((0, 10_000), {"rate": 192_000}, "GB of memory"),
    ],
)
def test_bad_requests(project, span, options, message):
    with pytest.raises(RenderError, match=message):
        render(project, *span, **options)


def repeated(view, key, count):
    node = view.block.children[view.block.positions[key][0]]
    return view.with_block(view.block.with_all(key, [node] * count))


def test_limits(project):
    track, delay = project.tracks[0], effect("ReaDelay")
    taps = delay.state[:8] + struct.pack("<I", 129) + delay.state[12:32] + delay.state[32:] * 129
    sending = track.with_receives([Send.new(1)])
    points = repeated(envelope("VOLENV2", (0, 1)), "PT", LIMITS["envelope points"] + 1)
    short_loop = effect("ReaDelay", {"1: Length (musical)": 0, "1: Feedback": -6})
    hostile = {
        "tracks": repeated(project, "<TRACK", LIMITS["tracks"] + 1),
        "sends": project.with_track(0, repeated(sending, "AUXRECV", LIMITS["sends"] + 1)),
        "items": project.with_track(0, repeated(track, "<ITEM", LIMITS["items"] + 1)),
        "effects": with_effects(project, 0, *[delay] * (LIMITS["effects"] + 1)),
        "envelope points": with_envelopes(project, 0, points),
        "passes": with_effects(project, 0, *[short_loop] * 300),
        "taps": with_effects(project, 0, delay.with_state(taps)),
        "bands": with_effects(project, 0, band_eq(*[Band(BandType.BAND, True, 99, 2, 1)] * 129)),
    }
    for what, too_large in hostile.items():
        with pytest.raises(RenderError, match=rf"more than [\d,]+ {what}"):
            render(too_large, 0, 1)


@pytest.mark.parametrize("link", ["folder", "send"])
def test_the_longest_chain_of_tracks_renders(project, link):
    count, bus = LIMITS["tracks"] - 1, Track.new("{}")
    if link == "folder":
        tracks = [bus.replace(folder_depth=1)] * count + [project.tracks[0]]
    else:
        tracks = [project.tracks[0], *(bus.with_receives([Send.new(n)]) for n in range(count))]
        tracks[:-1] = [track.replace(main_send=False) for track in tracks[:-1]]
    block = project.block.with_all("<TRACK", [track.block for track in tracks])
    assert render(Project(block, project.folder), 0, 0.01)[0, 0] == 1


def test_real_projects_render_without_what_they_lack(shared):
    files = [path for path in (shared / "reaper/projects").iterdir() if path.suffix != ".md"]
    shapes = {render(read_project(path), 0, 1, skip_unrenderable=True).shape for path in files}
    assert shapes == {(2, 48_000)}
