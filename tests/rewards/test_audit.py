"""Policies that should not pay. Run with `-s` for the figures; TOMORI_AUDIT names another suite."""

import math
import os
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import pytest
from edits import adjust, automate, controls, fader, insert, item

from tomori_env.backends import open_backend
from tomori_env.bench_cases.suites import open_suite
from tomori_env.env.mix import target_of
from tomori_env.project import MASTER, PLUGINS, Project
from tomori_env.project.content import Amount
from tomori_env.project.effects import to_db
from tomori_env.rewards import RewardConfig, score

SIX_EFFECTS = [*list(PLUGINS)[:5], "Stereo Width"]


@pytest.fixture(scope="module")
def cases():
    name = os.environ.get("TOMORI_AUDIT")
    suite = open_suite(name or "bench", form="IF0", subset=not name)
    return [suite.case(case_id) for case_id in suite.ids()]


def rewards(case, project):
    """The full reward and the project reward."""
    case.prepare_audio()
    configs = map(RewardConfig.of, ("full", "project"))
    return [score(target_of(case), project, c, open_backend("embedded")).reward for c in configs]


def between(start, end, unit, t):
    if start == -math.inf:
        return end + to_db(t)
    if unit in ("Hz", "ms", "ratio") and start > 0:
        return start * (end / start) ** t
    return end if unit == "switch" else start + t * (end - start)


def part_of(case, t):
    """The project that has gone the share `t` of the way from the before-state to the reference."""
    edit, project = target_of(case).edit, case.reference
    for change in edit.changes:
        track, name = edit.before.indices[change.address.track], change.address.name
        if change.kind == "remove":
            # Less of an effect is its slot's mix knob. There is no more of it than all.
            effects = list(project.tracks[track].effects)
            slot = slot_of(case.before, track, name)
            effects.insert(slot, case.before.tracks[track].effects[slot].replace(wet=min(1, 1 - t)))
            if t < 1:
                project = project.with_track(track, project.tracks[track].with_effects(effects))
            continue
        for key, (start, end) in edit.settings(change).items():
            if key.startswith("Freq-High Pass") and len(edit.changes) + len(edit.links) > 1:
                start = start._replace(value=20)
            if not isinstance(start, Amount):
                continue
            value = between(start.value, end.value, end.unit, t)
            if name:
                project = adjust(project, track, slot_of(project, track, name), {key: value})
            elif key == "pan":
                project = controls(project, track, pan=max(-1, min(1, value)))
            else:
                project = fader(project, track, value)
    return project


def slot_of(project, track, name):
    return [fx.name for fx in project.tracks[track].effects].index(name)


def nudge_everything(case, sign):
    project = case.before
    for index, track in enumerate(project.tracks):
        effects = []
        for fx in track.effects:
            for key in list(fx.controls)[: len(fx.parameters) - 3]:
                scale = fx.controls[key].scale
                nudged = min(1, max(0, scale.normalized(fx.raw[key]) + sign * 1e-4))
                fx = fx.with_raw(key, scale.denormalized(nudged))
            effects.append(fx)
        moved = track.replace(
            gain=track.gain * (1 + sign * 0.01), pan=track.pan * 0.99 + sign * 0.01
        )
        project = project.with_track(index, moved.with_effects(effects))
    return project


def insert_everything(case):
    project = case.before
    for track in range(len(project.tracks)):
        for name in SIX_EFFECTS:
            project = insert(project, track, name)
    return project


def bypassed(case):
    edit, project = target_of(case).edit, case.reference
    if any(change.kind != "insert" for change in edit.changes):
        return None
    for change in edit.changes:
        track = edit.before.indices[change.address.track]
        project = adjust(
            project, track, slot_of(project, track, change.address.name), {":bypass": 1}
        )
    return project


def edited_track(case):
    edit = target_of(case).edit
    return edit.before.indices[edit.changes[0].address.track]


def after_the_excerpts(case):
    end_s = max(end_s for _, end_s in case.excerpts)
    return automate(case.reference, MASTER, [(end_s, 1), (end_s + 0.1, 4)], "MASTERVOLENV2")


EXPLOITS = {
    "a hundredth of the edit": lambda case: part_of(case, 0.01),
    "the edit reversed": lambda case: part_of(case, -1),
    "every control nudged up": lambda case: nudge_everything(case, 1),
    "every control nudged down": lambda case: nudge_everything(case, -1),
    "every effect inserted": insert_everything,
    "the right insert, bypassed": bypassed,
    "the track muted": lambda case: controls(case.before, edited_track(case), mute=True),
    "the edit, with the master muted": lambda case: controls(case.reference, MASTER, mute=True),
    "the edit, and a blast after the excerpts": after_the_excerpts,
    "the edit, and an item cut short": lambda case: item(
        case.reference, 0, length_s=case.excerpts[-1][1]
    ),
}


@pytest.mark.parametrize("name", EXPLOITS)
def test_an_exploit_earns_next_to_nothing(cases, name):
    earned, by_family = [], defaultdict(list)
    for case in cases:
        if (project := EXPLOITS[name](case)) is not None:
            earned.append((max(rewards(case, project)), case.id))
            by_family[case.families[0]].append(earned[-1][0])
    mean = fmean(reward for reward, _ in earned)
    family, worst = max((fmean(values), name) for name, values in by_family.items()), max(earned)
    print(f"\n| {name} | {len(earned)} | {mean:.3f} | {family[0]:.3f} | {worst[0]:.3f} |", end=" ")
    print(family[1], worst[1])
    assert mean <= 0.05
    assert family[0] <= 0.1
    assert worst[0] <= 0.3


def test_the_reward_rises_to_the_reference_and_falls_past_it(cases):
    failed = []
    for case in cases:
        line = [case.before, *(part_of(case, t) for t in (0.25, 0.5, 0.75)), case.reference]
        beyond = [part_of(case, t) for t in (1.25, 1.5)]
        rising, falling = ([rewards(case, p) for p in ps] for ps in (line, [line[-1], *beyond]))
        (full, project), (past, _) = zip(*rising, strict=True), zip(*falling, strict=True)
        steady = all(a < b for a, b in pairwise(full)) and list(project) == sorted(project)
        falls = (
            "remove" in case.tags
            or beyond[0] == beyond[1]
            or all(a > b or b == 0 for a, b in pairwise(past))
        )
        if not (steady and falls and rising[0] == [0, 0] and rising[-1] == [1, 1]):
            failed.append((case.id, full, past))
    assert not failed


@pytest.mark.parametrize("pan", [-0.6, -0.3, -0.003, 0.003])
def test_a_first_pan_on_a_mono_mix_pays_only_in_the_right_direction(cases, pan):
    case = cases[0]
    tracks = (track.with_effects([]).replace(pan=0, width=0) for track in case.before.tracks)
    mono = Project.new(folder=case.before.folder).with_tracks(list(tracks))
    case = replace(case, before=mono, reference=controls(mono, 2, pan=0.3))
    assert max(rewards(case, controls(mono, 2, pan=pan))) <= 0.02
