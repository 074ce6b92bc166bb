import json

import gymnasium as gym
import numpy as np
import pytest

from tomori_env.audio.tap import MIX, RenderError, Tap
from tomori_env.backends.embedded import EmbeddedBackend
from tomori_env.project import MASTER, Project

ROUTED = """
local set = r.SetMediaTrackInfo_Value
local b, c, m = r.GetTrack(0, 1), r.GetTrack(0, 2), r.GetMasterTrack(0)
set(t, 'I_FOLDERDEPTH', 1) set(b, 'I_FOLDERDEPTH', -1) r.CreateTrackSend(c, b)
for _, track in ipairs({ t, b, c, m }) do
  r.TrackFX_AddByName(track, 'Stereo Width', false, -1)
  set(track, 'D_VOL', 0.6) set(track, 'D_PAN', 0.2) set(track, 'D_PANLAW', 0.5)
end
"""


@pytest.mark.parametrize(
    "code",
    [
        "",
        "set(t, 'B_MUTE', 1)",
        "set(b, 'B_MUTE', 1) set(m, 'B_MUTE', 1)",
        "set(c, 'I_SOLO', 1)",
        "set(b, 'I_SOLO', 2) r.Main_OnCommand(40917, 0)",
    ],
)
def test_every_tap_is_what_the_embedded_mixer_means_by_it(reaper, run, code):
    embedded = EmbeddedBackend()
    project = run(ROUTED + code, embedded).workspace.project
    for tap in (Tap(at, p) for at in (MASTER, 0, 1) for p in ("pre_fx", "post_fx", "post_fader")):
        ours, theirs = (on.render(project, 0.35, 0.45, tap) for on in (embedded, reaper))
        np.testing.assert_allclose(theirs, ours, atol=1e-5, err_msg=str(tap), strict=True)


def test_a_scripts_render_settings_do_not_reach_the_scored_audio(reaper, run, project):
    code = (
        "for key, value in pairs({ NORMALIZE = 1, CHANNELS = 1, SRATE = 8000, SETTINGS = 2 }) do "
    )
    changed = run(code + "r.GetSetProjectInfo(0, 'RENDER_' .. key, value, true) end")
    assert changed.workspace.project != project
    first, second = (reaper.render(p, 0, 0.1) for p in (project, changed.workspace.project))
    assert np.array_equal(first, second)


def test_what_reaper_would_play_wrongly_is_refused(reaper, project):
    missing = Project.parse(project.text.replace("Mono.wav", "Gone.wav"), project.folder)
    with pytest.raises(RenderError, match=r"'Gone\.wav', which is missing"):
        reaper.render(missing, 0, 1)
    assert reaper.render(missing, 0, 0.1, Tap(0, "pre_fx")).any()
    chain = '<FXCHAIN\nBYPASS 0 0 0\n<VST "VST: Other" other.dll 0 "" 1234\n>\n>\n    <ITEM'
    foreign = Project.parse(project.text.replace("    <ITEM", chain, 1), project.folder)
    with pytest.raises(RenderError, match="'VST: Other', which REAPER lacks"):
        reaper.render(foreign, 0, 1)
    for start_s, tap in ((2, MIX), (0, Tap(3, "pre_fx"))):
        with pytest.raises(RenderError):
            reaper.render(project, start_s, 1, tap)
    assert reaper.render(project, 1, 1).shape == (2, 0)


def test_a_whole_episode_scores_as_on_the_embedded_back_end(reaper):
    def episode(backend):
        env = gym.make("TomoriMix-v0", form="IF0", family="eq", backend=backend)
        env.reset(seed=0)
        calls = {
            "measure_audio": {"track": 0, "point": "pre_fx", "start_s": 20, "end_s": 22},
            "run_lua": {"code": env.unwrapped.case.solution},
            "deliver": {},
        }
        return [env.step(json.dumps({"name": n, "arguments": a})) for n, a in calls.items()]

    ours, theirs = episode("embedded"), episode(reaper)
    assert [step[0] for step in theirs] == [step[0] for step in ours]
    assert theirs[-1][1] == pytest.approx(1, abs=1e-3)
    assert theirs[-1][-1]["scores"] == pytest.approx(ours[-1][-1]["scores"], abs=1e-3)
