import json

import gymnasium as gym
import pytest

import tomori_env  # noqa: F401
from tomori_env.tools.actions import action

PRELUDE = """
local master = reaper.GetMasterTrack(0)
local function set(key, value) reaper.SetMediaTrackInfo_Value(master, key, value) end
local function add(name, values)
  local fx = reaper.TrackFX_AddByName(master, name, false, -1)
  for index, raw in pairs(values) do assert(reaper.TrackFX_SetParam(master, fx, index, raw)) end
end
"""
LOUDER = 'add("utility/volume", {[0] = 150, [1] = 150})'
# Each with whether the delivery is valid. At -80 dBFS there is no loudness reading.
DAMAGE = {
    "runaway feedback": ('add("ReaDelay", {[3] = 0.001, [4] = 0, [5] = 2})', 0),
    "feedback into a limiter": ('add("ReaDelay", {[4] = 0.001, [5] = 1.9}) add("ReaLimit", {})', 0),
    "+150 dB": (LOUDER, 1),
    "near the largest float": ('for _ = 1, 6 do add("ReaVerbate", {[0] = 0, [1] = 1000}) end', 1),
    "silence": ('set("D_VOL", 0)', 0),
    "mono": ('set("D_WIDTH", 0)', 1),
    "one side": ('set("D_PAN", 1)', 1),
    "flipped polarity": ('set("D_VOL", -1)', 1),
    "-80 dBFS": ('set("D_VOL", 1e-4)', 0),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", DAMAGE)
def test_extreme_audio_gives_a_finite_reward_and_strict_json(name):
    code, valid = DAMAGE[name]
    env = gym.make("TomoriMix-v0", form="IF0")
    env.reset(seed=0)
    env.step(action("run_lua", code=env.unwrapped.case.solution))
    assert env.step(action("run_lua", code=PRELUDE + code))[0] == "OK, project changed."
    readings = env.step(action("measure_audio", start_s=20, end_s=21))[0]
    assert not {"nan", "inf", "-inf"} & set(readings.replace(",", " ").split())
    _, reward, terminated, _, info = env.step(action("deliver"))
    assert json.loads(json.dumps([reward, info], allow_nan=False)) == [reward, info]
    assert terminated and info["scores"]["valid"] == valid
    assert 0 <= reward < 1 if valid else reward == 0
