import csv
import random

import pytest

from tomori_env.project import read_project
from tomori_env.reascript.api import ACTIONS, FUNCTIONS
from tomori_env.reascript.docs import entries
from tomori_env.reascript.registry import KEYS
from tomori_env.reascript.script import Workspace

BUSY = """
    r.TrackFX_GetEQ(bass, true) r.TrackFX_AddByName(bass, "JS: Stereo Width", false, -1)
    r.CreateTrackSend(bass, keys) r.CreateTrackSend(vocal, bass) r.CreateTrackSend(bass, nil)
    r.SetMediaTrackInfo_Value(kick, "I_FOLDERDEPTH", 1)
    r.SetMediaTrackInfo_Value(vocal, "I_FOLDERDEPTH", -1)
    r.SetOnlyTrackSelected(bass) r.Main_OnCommand(41866, 0) r.Main_OnCommand(40421, 0)
    r.GetSet_LoopTimeRange(true, false, 0.5, 1.5, false) r.SetEditCurPos(1, false, false)
    r.AddProjectMarker(0, true, 0, 1, "Intro", -1) r.Main_OnCommand(40698, 0)
"""
EXAMPLES = {
    "MediaTrack": ["bass", "kick", "r.GetMasterTrack(0)", "r.GetTrack(0, 0)"],
    "MediaItem": ["r.GetMediaItem(0, 1)"],
    "MediaItem_Take": ["r.GetActiveTake(r.GetMediaItem(0, 1))"],
    "PCM_source": ["r.GetMediaItemTake_Source(r.GetActiveTake(r.GetMediaItem(0, 0)))"],
    "TrackEnvelope": ["r.GetSelectedEnvelope(0)", "r.GetFXEnvelope(bass, 0, 1, true)"],
    "AudioAccessor": ["r.CreateTrackAudioAccessor(bass)"],
    "reaper.array": ["r.new_array(8)"],
    "ReaProject": ["0"],
    "any": ["bass", "nil", "{}"],
    "boolean": ["true", "false"],
    "integer": ["0", "0", "0", "1", "1", "2", "-1", "-2", "math.maxinteger", "math.mininteger"],
    "number": ["0", "0.5", "1", "-1", "1e308", "-1e308", "1e-320"],
    "string": ['""', '"ReaComp"', '"x\\n>\\n<y \\"\'`\\xff"', '"<VOLENV2"', '"<TRACK\\n<ITEM"'],
}


def test_every_listed_function_exists(shared):
    with (shared / "reaper" / "api_signatures.csv").open() as file:
        listed = {row["function"] for row in csv.DictReader(file)}
    assert listed - {entry.name for entry in entries()} == set()


def test_every_entry_has_text_and_known_types():
    assert all(entry.text and entry.signature for entry in entries())
    assert {a.type for f in FUNCTIONS.values() for a in f.arguments} <= set(EXAMPLES)


def test_every_action_runs(embedded):
    embedded(BUSY)
    busy = embedded.workspace
    for number in ACTIONS:
        embedded.workspace = busy
        setup = "r.Main_OnCommand(41866, 0) r.Main_OnCommand(40698, 0)"
        if ACTIONS[number].doc.startswith("Freeze"):  # which refuses a track that is fed
            setup += " r.RemoveTrackSend(keys, -1, 0) r.SetOnlyTrackSelected(keys)"
        embedded(f"{setup} r.Main_OnCommand({number}, 0)")


def random_call(rng):
    function = rng.choice(list(FUNCTIONS.values()))
    keys = [f'"{k}"' for t in KEYS if function.name in t.functions.split(", ") for k in t.keys]
    values = [
        rng.choice(keys if keys and a.name in ("parmname", "desc") else EXAMPLES[a.type])
        for a in function.arguments
    ]
    if function.name.startswith("Main_OnCommand"):
        values[0] = str(rng.choice(list(ACTIONS)))
    return f"print(select(2, pcall(function() r.{function.name}({', '.join(values)}) end)))"


@pytest.mark.parametrize("seed", range(10))
def test_random_calls_leave_a_project_that_parses_and_a_worker_that_lives(embedded, seed):
    rng = random.Random(seed)
    for _ in range(10):
        calls = "\n".join(random_call(rng) for _ in range(60))
        outcome = embedded.attempt(f"pcall(function() {BUSY} end) {calls}", timeout_s=60)
        assert outcome.status == "ok", calls
        assert "failed in the engine" not in outcome.output


def test_reading_real_projects_and_setting_their_chunks_back_changes_nothing(embedded, shared):
    for path in sorted((shared / "reaper" / "projects").glob("*.[rR]*")):
        project = read_project(path)
        embedded.workspace = Workspace(project)
        embedded("""
            for index = 0, r.CountTracks(0) do
              local track = r.CSurf_TrackFromID(index, false)
              for fx = 0, r.TrackFX_GetCount(track) - 1 do r.TrackFX_GetFXName(track, fx) end
              for at = 0, r.CountTrackEnvelopes(track) - 1 do
                r.Envelope_SortPoints(r.GetTrackEnvelope(track, at))
              end
              r.GetTrackNumSends(track, 0) r.CountTrackMediaItems(track) r.CountProjectMarkers(0)
              r.SetTrackStateChunk(track, select(2, r.GetTrackStateChunk(track, "", false)), false)
            end""")
        assert embedded.project is project, path.name
