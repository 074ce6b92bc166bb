import copy
import json
import subprocess
import sys

import gymnasium as gym
import pytest
import soundfile
from click.testing import CliRunner
from gymnasium.utils.env_checker import check_env

from tomori_env.cli import main
from tomori_env.errors import TomoriError
from tomori_env.project import read_project
from tomori_env.rewards import RewardConfig
from tomori_env.tools.actions import action

DELIVER = action("deliver")
PROBE = """
local seen = {}
for name, value in pairs(_G) do seen[#seen + 1] = name .. tostring(value) end
local track = reaper.GetTrack(0, 0)
print(table.concat(seen), math.random(1000), tostring(track), reaper.time_precise())
print(reaper.GetProjectName(0), reaper.GetProjectPath(), reaper.GetResourcePath())
print(select(2, reaper.GetTrackStateChunk(track, "", false)))
reaper.TrackFX_AddByName(track, "ReaGate", false, -1)
print(reaper.TrackFX_GetFXGUID(track, reaper.TrackFX_GetCount(track) - 1))
error({})
"""
TOUR = [
    action("inspect_project"),
    action("run_lua", code=PROBE),
    action("search_docs", query="reference solution case"),
    action("measure_audio", track=0, start_s=20, end_s=22),
    action("render", end_s=1),
    "nonsense",
    DELIVER,
]


def make(**options):
    return gym.make("TomoriMix-v0", **{"reward": "project"} | options)


def solve(env):
    return env.step(action("run_lua", code=env.unwrapped.case.solution))


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes():
    check_env(make().unwrapped)


def test_the_solution_earns_one_and_doing_nothing_earns_zero():
    env = make(reward="full", form="IF0")
    _, info = env.reset(seed=0)
    assert solve(env)[1:4] == (0, False, False)
    _, reward, terminated, truncated, solved = env.step(DELIVER)
    assert (reward, terminated, truncated) == (1, True, False)
    assert {solved["scores"][name] for name in ("graph_f1", "error_reduction", "valid")} == {1}
    env.reset(options={"case": info["case"]})
    assert env.step(DELIVER)[1] == 0


@pytest.mark.parametrize(
    "damage",
    [
        'reaper.SetMediaTrackInfo_Value(reaper.GetMasterTrack(0), "B_MUTE", 1)',
        'reaper.SetMediaTrackInfo_Value(reaper.GetMasterTrack(0), "D_VOL", 1e-5)',
        "local a, b = reaper.GetTrack(0, 0), reaper.GetTrack(0, 1)"
        "reaper.CreateTrackSend(a, b) reaper.CreateTrackSend(b, a)",
    ],
)
def test_an_invalid_delivery_earns_nothing_but_is_scored(damage):
    env = make(reward="full")
    env.reset(seed=0)
    solve(env)
    assert env.step(action("run_lua", code=damage))[0] == "OK, project changed."
    _, reward, _, _, info = env.step(DELIVER)
    assert (reward, info["scores"]["valid"], info["scores"]["error_reduction"]) == (0, 0, 0)
    json.dumps(info, allow_nan=False)


def test_running_out_of_steps_truncates_and_scores():
    env = make(max_steps=1)
    env.reset(seed=1)
    assert solve(env)[1:4] == (1, False, True)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(DELIVER)


def test_shaping_pays_early_and_keeps_the_return():
    env = make(reward=RewardConfig(audio=0, shaping=True, step_cost=0.1))
    env.reset(seed=2)
    assert [solve(env)[1], env.step(DELIVER)[1]] == pytest.approx([0.9, -0.1])


def test_a_copy_goes_its_own_way():
    env = make()
    env.reset(seed=3)
    twin = copy.deepcopy(env)
    solve(twin)
    assert (twin.step(DELIVER)[1], env.step(DELIVER)[1]) == (1, 0)
    assert twin.reset() == env.reset()


def test_observations_do_not_depend_on_the_reference():
    env = make().unwrapped
    case, other = (env.suite.draw(env.np_random) for _ in range(2))
    secrets = ("step", "reference", "solution", "families", "kind", "tags", "silent_tracks")
    decoy = copy.copy(case)
    decoy.__dict__.update({name: getattr(other, name) for name in secrets}, excerpts=((0, 9),))
    decoy.__dict__["step"] += 1

    def transcript(played):
        return [env.reset(options={"case": played})[0], *(env.step(text)[0] for text in TOUR)]

    assert transcript(case) == transcript(decoy)


def test_equal_seeds_and_actions_give_equal_transcripts_across_processes():
    script = (
        "import gymnasium, json, sys, tomori_env\n"
        "env = gymnasium.make('TomoriMix-v0', language='zh')\n"
        "print(ascii([env.reset(seed=5), *map(env.step, json.load(sys.stdin))]))"
    )
    env = make(reward="full", language="zh")
    ours = ascii([env.reset(seed=5), *map(env.step, TOUR)])
    theirs = subprocess.check_output(
        [sys.executable, "-c", script], input=json.dumps(TOUR).encode()
    )
    assert theirs.decode().strip() == ours


@pytest.mark.parametrize("context", [None, "spawn"])
def test_async_vector_environments_equal_sync_ones(context):
    def play(mode, **options):
        envs = gym.make_vec("TomoriMix-v0", 2, mode, options, language="zh", reward="project")
        echo = action("run_lua", code="print('人声 🎤')")
        first, _ = envs.reset(seed=7)
        steps = [envs.step(actions) for actions in [(echo, DELIVER), (DELIVER, echo), (echo, echo)]]
        envs.close()
        return [first, *((step[0], step[1].tolist(), step[2].tolist()) for step in steps)]

    ours = play("sync")
    assert "人声 🎤" in ours[1][0][0]
    assert play("async", context=context) == ours


def test_project_episodes_load_no_audio_code():
    script = (
        "import gymnasium, sys, tomori_env\n"
        "env = gymnasium.make('TomoriMix-v0', reward='project')\n"
        "env.reset(); env.step('```lua return 1```'); env.step(sys.argv[1])\n"
        "print(sys.modules.keys() & {'numba', 'scipy', 'soundfile', 'torch', 'openai'})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, DELIVER]).strip() == b"set()"


@pytest.mark.parametrize(
    "options", [{"suite": "x"}, {"workflow": "x"}, {"reward": "x"}, {"backend": "x"}, {"form": "x"}]
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(TomoriError, match="x"):
        make(**options)


def test_play_takes_a_pipe_and_saves_the_delivery(tmp_path):
    env = make()
    _, info = env.reset(seed=4)
    typed = f"inspect_project\r\n\n```lua\n{env.unwrapped.case.solution}\n```\n"
    arguments = ["play", "--case", info["case"], "--out", str(tmp_path)]
    result = CliRunner().invoke(main, arguments, input=typed)
    assert json.loads(result.stdout.splitlines()[-1])["reward"] == 1
    saved = read_project(tmp_path / "delivery.rpp")
    assert all((tmp_path / track.items[0].active_take.file).is_file() for track in saved.tracks)
    wavs = [soundfile.info(path) for path in sorted(tmp_path.glob("*.wav"))]
    assert [(w.samplerate, w.channels, w.duration) for w in wavs] == [
        (48_000, 2, 15),
        (48_000, 2, 20),
    ]
    assert "already exists" in CliRunner().invoke(main, arguments, input=typed).stderr
