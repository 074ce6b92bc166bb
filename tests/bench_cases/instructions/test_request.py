import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import worded_steps
from worded_steps import CHAIN, MIXED, STEPS, adjust, project_of, request_for

from tomori_env.bench_cases.case import FORMS, LANGUAGES
from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, Insert, Remove, Rule, Step
from tomori_env.bench_cases.instructions import SPLITS, write_request
from tomori_env.bench_cases.instructions.phrasebook import Phrasebook, fill, load
from tomori_env.bench_cases.songs import Role
from tomori_env.errors import TomoriError


@pytest.fixture
def intents(monkeypatch):
    """The keys of the phrasings that requests have used, in order."""
    used, phrase = [], Phrasebook.phrase

    def spy(self, table, key, *arguments):
        used.append(key)
        return phrase(self, table, key, *arguments)

    monkeypatch.setattr(Phrasebook, "phrase", spy)
    return used


def one(edit, **keywords):
    return Step((edit,), **keywords)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("form", FORMS)
def test_every_step_gets_whole_sentences(form, language, split):
    for seed, step in enumerate(STEPS * 3):
        text = request_for(step, form, language, split, seed)
        assert not re.search(r"[][{}|]|  |^[a-z]|[.?] [a-z]|\b(\w+) \1\b", text), text
        assert not re.search(r"[一-鿿][A-Za-z0-9]|[A-Za-z0-9%][一-鿿]|[一-鿿] [一-鿿]", text), text
        assert text[-1] in ".?。？"
        assert form != "IF2" or not re.search(r"\d", text)


def test_the_steps_reach_every_if2_intent(intents):
    for step in STEPS:
        request_for(step, "IF2")
    assert set(intents) >= load("en/train")["IF2"].keys()


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (one(adjust(1, "ReaEQ", "Gain-Band 3", 3)), ["boost_mids"]),
        (one(adjust(1, "ReaEQ", "Gain-Band 2", -3)), ["cut_low_mids"]),
        (one(adjust(0, "ReaEQ", "Gain-Band 2", 2)), ["restore"]),
        (one(adjust(0, "ReaEQ", "Gain-Band 2", 6)), ["boost_low_mids"]),
        (one(adjust(0, "ReaEQ", "Gain-Band 3", -4)), ["ease"]),
        (one(Insert(3, "ReaEQ", {"Freq-Band 3": 3000, "Gain-Band 3": -3})), ["cut_presence"]),
        (one(adjust(2, "ReaEQ", "Freq-High Pass 5", -50)), ["deeper"]),
        (one(adjust(0, None, PAN, 0.2)), ["centre"]),
        (one(adjust(0, None, PAN, 0.6)), ["right"]),
        (one(adjust(0, "ReaComp", "Attack", 10)), ["punchier"]),
        (one(adjust(0, "ReaVerbate", "Dampening", 30)), ["darker_space"]),
        (one(Insert(3, "ReaVerbate", {"Wet": -9, "Room size": 80})), ["large", "wetter"]),
        (one(Insert(3, "Stereo Width", {"Width Boost (dB)": -9})), ["narrower"]),
        (one(Remove(0, "ReaDelay"), kind="repair"), ["remove", "too_far"]),
        (one(Insert(3, "ReaGate", {"Threshold": -40}), rule=Rule("gate_floor")), ["gate_floor"]),
        (
            one(Insert(2, "ReaGate", {"Threshold": -40}), rule=Rule("gate_floor")),
            ["as_recorded", "gate_floor"],
        ),
        (one(adjust(0, None, VOLUME, 5), kind="overshoot"), ["louder"]),
        (one(adjust(0, None, VOLUME, 5), rule=Rule("match_loudness", 1)), ["match_loudness"]),
        (
            Step((adjust(0, None, VOLUME, -2), adjust(3, None, PAN, -0.3))),
            ["quieter", "left", "also"],
        ),
    ],
)
def test_if2_is_true_of_the_edit(intents, step, expected):
    request_for(step, "IF2")
    assert intents == expected


def test_if1_numbers_a_band_only_if_its_frequency_could_mean_another():
    near = one(Insert(3, "ReaEQ", {"Freq-Band 2": 800, "Gain-Band 2": 3}))
    assert "(band 2)" in request_for(near, "IF1")
    assert "band" not in request_for(one(adjust(1, "ReaEQ", "Gain-Band 2", 3)), "IF1")


def test_the_words_do_not_give_away_a_measured_amount():
    def cut_at(band, hz):
        return one(Insert(3, "ReaEQ", {f"Freq-{band}": hz, f"Gain-{band}": -5}), rule=resonance)

    resonance, match = Rule("cut_resonance"), Rule("match_loudness", 1)
    up, down = (one(adjust(0, None, VOLUME, by), rule=match) for by in (4, -2))
    low, high = cut_at("Band 2", 125), cut_at("Band 3", 4000)
    for form in ("IF1", "IF2"):
        assert request_for(low, form) == request_for(high, form)
        assert request_for(up, form) == request_for(down, form)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("language", LANGUAGES)
def test_if0_states_every_number(language, split):
    for seed, step in enumerate(STEPS * 3):
        text = request_for(step, "IF0", language, split, seed)
        stated = {float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)}
        for edit in step.edits:
            if isinstance(edit, Insert):
                assert stated >= {v for k, v in edit.settings.items() if "ENABLED" not in k}, text
            elif isinstance(edit, Adjust) and edit.target and "ENABLED" not in edit.control:
                values = edit.target, abs(edit.target - edit.baseline)
                values = [100 * abs(v) for v in values] if edit.control == PAN else values
                assert stated & {round(value, 3) for value in values}, text


def test_if0_mostly_gives_an_increment():
    step = one(adjust(0, "ReaComp", "Threshold", 3))
    texts = [request_for(step, "IF0", seed=seed) for seed in range(100)]
    assert 70 < sum("3 dB" in text and "17" not in text for text in texts) < 100


def test_a_level_that_was_off_is_given_as_a_value():
    step = one(Adjust(0, "ReaComp", "Dry", -150, -12))
    assert all("to -12 dB" in request_for(step, "IF0", seed=seed) for seed in range(20))


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("effect", CHAIN)
def test_if0_and_if1_word_any_control(effect, language):
    fx = next(fx for fx in MIXED.tracks[0].effects if fx.name == effect)
    texts = set()
    for key, control in fx.controls.items():
        target = control.scale.physical(control.scale.maximum)
        step = one(Adjust(0, effect, key, fx.value(key), target))
        texts.add(request_for(step, "IF0", language))
        assert request_for(step, "IF1", language)
    assert len(texts) == len(fx.controls)


def test_if2_refuses_a_control_that_has_no_plain_sound():
    with pytest.raises(TomoriError, match="ReaComp's Knee"):
        request_for(one(adjust(0, "ReaComp", "Knee", 6)), "IF2")


def mentions(tracks, language="en"):
    """The ways in which requests call the first track."""
    project, roles = project_of(name for name, _ in tracks), [Role(role) for _, role in tracks]
    step = one(Adjust(0, None, PAN, 0.5, 0))
    texts = (
        write_request(step, project, roles, form="IF0", language=language, split="train", seed=n)
        for n in range(200)
    )
    frame = r"Pan (.*) to dead centre\.|把(.*)的声像设到正中。"
    return {"".join(found.groups("")) for text in texts if (found := re.fullmatch(frame, text))}


@pytest.mark.parametrize(
    ("tracks", "nouns"),
    [
        ([("Drums", "drums"), ("Bass", "bass")], {"the drums", "the drum kit"}),
        ([("Drums", "drums"), ("Kick", "kick")], set()),
        ([("Guitar", "electric_guitar"), ("Guitar 2", "electric_guitar")], set()),
        (
            [("Acoustic Guitar", "acoustic_guitar"), ("Gtr", "electric_guitar")],
            {"the acoustic guitar"},
        ),
        ([("Mandolin", "acoustic_guitar")], {"the mandolin"}),
        ([("Piano", "keys"), ("Electric Piano", "keys")], set()),
        ([("Bass", "bass"), ("Bass Drum", "kick")], set()),
        ([("主唱", "lead_vocal"), ("和声", "backing_vocal")], {"the lead vocal"}),
        ([('{track} "a" [b|c] \\1. x', "other")], set()),
    ],
)
def test_a_track_is_called_by_its_name_or_by_a_noun_that_fits_no_other(tracks, nouns):
    name = tracks[0][0]
    assert mentions(tracks) == {f'"{name}"', f'the "{name}" track', *nouns}


@pytest.mark.parametrize("names", [("Vox", "vox "), ("", "Bass")])
def test_a_track_without_a_name_of_its_own_is_called_by_number(names):
    tracks = [(name, "other") for name in names]
    assert mentions(tracks) == {"track 0 (counting from 0)"}


def test_chinese_spacing_leaves_names_alone():
    assert mentions([("吉他2a", "other")], "zh") == {"“吉他2a”", "“吉他2a”轨", "“吉他2a”这一轨"}


def test_verbs_and_capitals_follow_the_track():
    phrasing = "no. {track} [is|are] loud; turn [it|them] down."
    assert fill(phrasing, {"track": "the drums"}, True) == "no. The drums are loud; turn them down."
    assert fill(phrasing, {"track": '"vox"'}) == 'no. "vox" is loud; turn it down.'


def test_another_process_writes_the_same_words():
    code = "from worded_steps import *; print(ascii([request_for(s, 'IF2', 'zh') for s in STEPS]))"
    folder, env = Path(worded_steps.__file__).parent, os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=env, text=True)
    assert printed.strip() == ascii([request_for(step, "IF2", "zh") for step in STEPS])
