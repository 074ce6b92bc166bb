import errno
import io
import json
import multiprocessing
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import gymnasium as gym
import psutil
import pytest

from tomori_env.backends.embedded import EmbeddedBackend
from tomori_env.project import Project
from tomori_env.reascript import pool, wire
from tomori_env.reascript.script import Permissions, Workspace

EDIT = 'r.SetMediaTrackInfo_Value(kick, "D_VOL", 0.5) '
LOOP = "function() while true do end end"


def test_output_results_and_tables_are_text(lua):
    outcome = lua.attempt("""
        print("a", 1, nil) r.ShowConsoleMsg("b")
        local loop = {} loop.self = loop
        return 1, 2.0, nil, {1, "x", gain = {db = -3}, ["a b"] = true}, loop""")
    assert outcome.output == "a\t1\tnil\nb"
    assert outcome.results == (
        "1",
        "2.0",
        "nil",
        '{1, "x", ["a b"]=true, gain={db=-3}}',
        "{self={...}}",
    )


def test_an_error_keeps_earlier_edits_and_gives_its_line(lua):
    assert lua.error(EDIT + "\n\nerror('oops')") == "script:3: oops"
    assert lua.project.tracks[0].gain == 0.5


def test_callbacks_run_after_the_script(lua):
    outcome = lua.attempt("""
        r.atexit(function() print("exit") end)
        r.defer(function() print("first") r.defer(function() print("second") end) end)
        print("main")""")
    assert outcome.output.split() == ["main", "first", "second", "exit"]


def test_a_script_that_defers_for_ever_ends_with_its_edits(lua):
    outcome = lua.attempt(f"local function loop() {EDIT} r.defer(loop) end loop()")
    assert (outcome.status, lua.project.tracks[0].gain) == ("ok", 0.5)
    assert "still deferring" in outcome.output


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("r.TrackFX_SetParamNormalised(kick)", "nearest is reaper.TrackFX_SetParamNormalized"),
        ("r.BR_GetMediaTrackSendInfo_Track()", "SWS"),
        ('r.SetMediaTrackInfo_Value(kick, "D_VOLUME", 1)', "'D_VOLUME'; the nearest is 'D_VOL'"),
        ("r.Main_OnCommand(99999, 0)", "no action 99999"),
        ('r.Main_OnCommand(r.NamedCommandLookup("_SWS_SAVESEL"), 0)', "_SWS_SAVESEL"),
        ('r.SetMediaTrackInfo_Value(kick, "D_VOL", 0/0)', "finite number expected"),
        ('r.SetMediaTrackInfo_Value(kick, "D_VOL", math.huge)', "finite number expected"),
    ],
)
def test_what_is_lacking_or_wrong_is_named(embedded, code, words):
    assert words in embedded.error(code)


def test_feature_probes_work(embedded):
    embedded("""
        is(r.JS_Window_Find, nil) is(r.APIExists("JS_Window_Find"), false)
        is(r.APIExists("GetTrack"), true) is(r.APIExists("defer"), true)""")


@pytest.mark.parametrize(
    "code",
    [
        f"while true do pcall({LOOP}) end",
        f"xpcall(error, {LOOP})",
        f"coroutine.wrap({LOOP})()",
        f"local x <close> = setmetatable({{}}, {{__close = {LOOP}}})",
        f"return setmetatable({{}}, {{__tostring = {LOOP}}})",
        '("a"):rep(60):find(("a-"):rep(30) .. "b")',
        'string.rep("", 1 << 50)',
        "table.move({}, 1, 1 << 50, 2)",
        'while true do print("flood") end',
        '("x"):rep(1 << 30)',
        "local t = {} while true do t[#t + 1] = ('x'):rep(1e7) .. #t end",
        'local s = ("x"):rep(1e7) while true do r.GetSetProjectNotes(0, true, s) end',
    ],
)
def test_a_runaway_script_is_stopped_and_leaves_nothing(embedded, song, code):
    outcome = embedded.attempt(f"{EDIT} r.SetExtState('a', 'b', 'c', 0); {code}", timeout_s=0.3)
    assert outcome.status == "stopped"
    assert "was stopped: it ran past the" in outcome.error
    assert outcome.workspace == Workspace(song)
    assert len(outcome.output) < 70_000
    assert embedded("return r.CountTracks(0)") == ("4",)


@pytest.mark.parametrize(
    "code",
    [
        f"setmetatable({{}}, {{__gc = {LOOP}}})",
        f"local late = {{__gc = false}} setmetatable({{}}, late) late.__gc = {LOOP}",
    ],
)
def test_finalizers_never_run(embedded, code):
    embedded(f"{code} collectgarbage()")
    assert embedded("return 1") == ("1",)


@pytest.mark.parametrize("context", [None, "spawn"])
def test_runaway_scripts_end_inside_async_vector_workers(context):
    def step(code):
        return envs.step([json.dumps({"name": "run_lua", "arguments": {"code": code}})] * 2)[0]

    options = {"reward": "project", "script_timeout_s": 0.3}
    with closing(gym.make_vec("TomoriMix-v0", 2, "async", {"context": context}, **options)) as envs:
        envs.reset(seed=0)
        for code, words in [
            (f"while true do pcall({LOOP}) end", "time limit"),
            ('("a"):rep(60):find(("a-"):rep(30) .. "b")', "time limit"),
            ('("x"):rep(1 << 30)', "memory limit"),
            ("local function f() return 1 + f() end f()", "stack overflow|time limit"),
            ('error("\\xff")', "\ufffd"),
        ]:
            assert all(re.search(words, text) for text in step(code))
            assert all("42" in text for text in step("return 6 * 7"))


@pytest.mark.parametrize(
    ("handle", "use"),
    [
        ("kick", "r.GetTrackName(it)"),
        ("r.GetMediaItem(0, 0)", "r.SetMediaItemInfo_Value(it, 'D_VOL', 0)"),
        ("r.GetActiveTake(r.GetMediaItem(0, 0))", "r.GetTakeName(it)"),
        (
            "r.GetFXEnvelope(kick, r.TrackFX_GetEQ(kick, true), 0, true)",
            "r.GetEnvelopeName(it)",
        ),
    ],
)
def test_a_stale_handle_is_a_plain_error(lua, handle, use):
    error = lua.error(f"local it = {handle} r.DeleteTrack(kick) r.InsertTrackAtIndex(0, 1) {use}")
    assert re.search(r"bad argument #1 to '\w+' \(\w+ expected\)", error)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("local function f() return ('x'):gsub('x', f) end f()", "overflow"),
        ("for i = 1, 1e6 do r.InsertTrackAtIndex(0, true) end", "4,096 tracks"),
        ("for i = 1, 1e6 do r.TrackFX_AddByName(kick, 'ReaEQ', false, -1) end", "256 effects"),
        (
            "local env = r.GetTrackEnvelopeByChunkName(kick, '<PANENV2') "
            "for i = 1, 1e6 do r.InsertEnvelopePoint(env, i, 0, 0, 0, false) end",
            "points in an envelope",
        ),
        ("r.SetTrackStateChunk(kick, ('<TRACK\\n'):rep(50), false)", "levels"),
        ("for i = 1, 1e6 do r.SetExtState('a', i, ('x'):rep(200), 0) end", "extended state"),
        ("for i = 1, 9 do io.open('f' .. i, 'w'):write(('x'):rep(1e6)):close() end", "of files"),
    ],
)
def test_limits_are_refusals(embedded, code, words):
    assert words in embedded.error(code, timeout_s=60)


def test_bytes_that_are_not_utf8_give_valid_text(lua):
    outcome = lua.attempt('print(("主唱"):sub(1, 4)) error("\\xff", 0)')
    assert (outcome.output, outcome.error) == ("主\ufffd\n", "\ufffd")


def test_half_a_surrogate_pair_in_a_script_is_harmless(embedded):
    assert embedded("return '\ud800'") == ("?",)


def test_nothing_leads_out_of_the_sandbox(lua):
    lua(r"""
        is(python, nil) is(string.dump, nil) is(("").dump, nil) is(debug.getregistry, nil)
        is(package.loadlib, nil) is(os.getenv("PATH"), nil) is(getmetatable(kick), nil)
        is(load("\27Lua"), nil) is(load("return python or string.dump")(), nil)
        is(pcall(os.execute, "true"), false) is(pcall(io.popen, "true"), false)
        is(pcall(require, "python"), false) is(require("os"), os)""")


def test_a_tampered_file_gives_a_plain_error(embedded):
    embedded("""
        local file = io.open("f", "w"):write("x")
        file.path = {}
        is(type(select(2, pcall(file.close, file))), "string")""")


def test_files_are_the_episodes_own_and_in_memory(embedded, song, tmp_path):
    secret = tmp_path / "secret.lua"
    secret.write_text("return 'secret'")
    embedded(f"""
        local path = [[{secret}]]
        is(io.open(path), nil) is(r.file_exists(path), false) is(pcall(dofile, path), false)
        is(os.remove(path), nil)
        io.open(path, "w"):write("local n = ", 6, "\\nreturn n * 7\\n")
        r.Main_SaveProjectEx(0, [[{tmp_path / "copy.rpp"}]], 0)""")
    assert secret.read_text() == "return 'secret'"
    assert not (tmp_path / "copy.rpp").exists()
    embedded(f"""
        is(dofile([[{secret}]]), 42) is(io.lines([[{secret}]])(), "local n = 6")
        {EDIT} r.Main_openProject([[noprompt:{tmp_path / "copy.rpp"}]])""")
    assert embedded.project == song


@pytest.mark.parametrize(
    "code",
    [
        "r.PCM_Source_CreateFromFile(path)",
        "r.Main_openProject(path)",
        'r.SetItemStateChunk(item, chunk:gsub("Kick.wav", {["Kick.wav"] = path}), false)',
        'r.SetItemStateChunk(item, chunk:gsub("FILE ", "FILE\\t../"), false)',
        'r.SetItemStateChunk(item, chunk:gsub("FILE ", "X\\rfile ../"), false)',
        'r.SetTrackStateChunk(kick, "<TRACK\\n" .. chunk:gsub("FILE ", "FILE ../") .. ">", false)',
        'io.open("a.rpp", "w"):write("<REAPER_PROJECT\\n", (chunk:gsub("FILE ", "FILE ../")))'
        ':close() r.Main_openProject("a.rpp")',
    ],
)
def test_media_from_elsewhere_is_refused(embedded, song, tmp_path, code):
    other = tmp_path / "other.wav"
    other.write_bytes((song.folder / "Kick.wav").read_bytes())
    error = embedded.error(f"""
        local path, item = [[{other}]], r.GetMediaItem(0, 0)
        local _, chunk = r.GetItemStateChunk(item, "", false) {code}""")
    assert "a script may" in error
    assert embedded.project is song


def test_nothing_of_one_episode_reaches_another(embedded, song):
    embedded(f"""{EDIT} left = 1 string.left = 1 r.left = 1 getmetatable("").__index.left = 1
        r.SetExtState("a", "b", "c", true) io.open("f", "w"):close()""")
    embedded.workspace = Workspace(song)
    embedded("""
        is(left or string.left or r.left or io.open("f") or r.Undo_CanUndo2(0), nil)
        is(r.HasExtState("a", "b"), false) is(r.GetMediaTrackInfo_Value(kick, "D_VOL"), 1)""")


@pytest.mark.parametrize(
    "meddling",
    [
        "string.upper, table.concat, math.pi, os.time, io.open, r.GetTrack = 1, 1, 1, 1, 1, 1",
        "getmetatable('').__index, getmetatable('').__add = {}, function() return 0 end",
        "setmetatable(_G, {__index = function() return 1 end}) setmetatable(io, {__index = _G})",
        "load('left = 1')() package.loaded.left = 1 package.preload.left = print",
        "math.randomseed(9)",
        "for _, it in ipairs{r.new_array(1), io.stdout} do pcall(function() "
        "getmetatable(it).__index = nil end) pcall(function() it.write = 1 end) end",
    ],
)
def test_what_a_script_does_to_lua_itself_ends_with_it(embedded, song, meddling):
    probe = """return ("a"):upper(), "1" + 1, table.concat{1}, math.pi, os.time(), math.random(1e9),
        left, string.left, load("return left")(), pcall(require, "left"), io.open("f"),
        r.new_array(2).table(), io.stdout:write("x") == io.stdout"""
    before = embedded(probe)
    embedded.attempt(meddling)
    embedded.workspace = Workspace(song)
    assert embedded(probe) == before


def test_equal_scripts_give_equal_outcomes_in_other_processes(embedded, song):
    code = """
        local set, list = {[true] = 1, 10, [kick] = 2, [keys] = 3, [print] = 4}, {}
        for i = 1, 300 do set["k" .. i], set[{i}], list[i] = i, -i, {i % 3, i} end
        for key, value in pairs(set) do print(key, value) end
        for key in next, set do print(key) end
        table.sort(list, function(a, b) return a[1] < b[1] end)
        math.randomseed(os.time()) r.InsertTrackAtIndex(0, true)
        return list, math.random(1e9), os.clock(), os.date(), r.time_precise(), r.genGuid(""),
          ("%s %p"):format({}, "text"), tostring(coroutine.running())"""
    outcomes = []
    for _ in range(2):
        pool.POOL.stop_idle()
        embedded.workspace = Workspace(song)
        outcomes.append(embedded.attempt(code))
    assert outcomes[0].status == "ok"
    assert outcomes[0] == outcomes[1]


def test_next_allows_clearing_and_nested_walks(lua):
    lua("""
        local t, seen = {a = 1, b = 2, c = 3}, 0
        for key in next, t do t[key] = nil seen = seen + 1 for _ in next, t do end end
        is(seen, 3) is(next(t), nil)""")


def test_untouched_blocks_are_shared(embedded):
    embedded("r.TrackFX_GetEQ(bass, true) r.TrackFX_AddByName(bass, 'ReaComp', false, -1)")
    before = embedded.project
    embedded("return r.TrackFX_GetCount(bass), r.CountMediaItems(0), r.GetTrackNumSends(bass, 0)")
    assert embedded.project is before
    embedded("r.TrackFX_SetParam(bass, 1, 0, 0.5)")
    after = embedded.project
    same = [a.block is b.block for a, b in zip(before.tracks, after.tracks, strict=True)]
    assert same == [True, False, True, True]
    assert before.tracks[1].effects[0].plugin_block is after.tracks[1].effects[0].plugin_block


def test_a_worker_forgets_and_is_sent_blocks_again(embedded, monkeypatch):
    monkeypatch.setattr(pool, "_KEPT_CHARACTERS", 9000)
    for step in range(1, 9):
        embedded(f"r.SetMediaTrackInfo_Value(r.GetTrack(0, {step % 4}), 'D_VOL', {step})")
    assert [track.gain for track in embedded.project.tracks] == [8, 5, 6, 7]


def count_tracks(count):
    project = Project.new([(str(at), "a.wav", 1) for at in range(count)])
    code = "reaper.InsertTrackAtIndex(0, true) return reaper.CountTracks(0) - 1"
    return int(EmbeddedBackend().run_lua(Workspace(project), code, Permissions()).results[0])


def test_threads_share_the_pool():
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(count_tracks, range(40))) == list(range(40))


def workers_after_a_script():
    count_tracks(1)
    return {worker.process.pid for worker in pool.POOL.workers}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_fork_starts_its_own_workers():
    own = workers_after_a_script()
    context = multiprocessing.get_context("fork")
    queue = context.SimpleQueue()
    child = context.Process(target=lambda: queue.put(workers_after_a_script()), daemon=True)
    child.start()
    assert not own & queue.get()
    child.join()
    assert workers_after_a_script() == own


def test_a_worker_that_died_while_idle_is_replaced():
    workers_after_a_script()
    for worker in pool.POOL.workers:
        worker.process.kill()
        worker.process.wait()
    assert count_tracks(2) == 2


def test_a_closed_pipe_on_windows_means_that_the_other_side_has_gone():
    class Closed(io.BytesIO):
        def flush(self):
            raise OSError(errno.EINVAL, "Invalid argument")

    with pytest.raises(EOFError):
        wire.send(Closed(), ("running",))


PARENT = """
import sys
from tomori_env.backends.embedded import *
from tomori_env.reascript.pool import POOL
backend, workspace = EmbeddedBackend(), Workspace(Project.new())
backend.run_lua(workspace, "", Permissions())
print(POOL.idle[0].process.pid, flush=True)
backend.run_lua(workspace, sys.argv[1], Permissions(timeout_s=600))
sys.stdin.read()
"""


@pytest.mark.parametrize("code", ["", "while true do end"])
def test_no_worker_outlives_a_killed_parent(code):
    command = [sys.executable, "-c", PARENT, code]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        busy_s = sum(worker.cpu_times()[:2]) + 0.05
        while code and sum(worker.cpu_times()[:2]) < busy_s:
            psutil.wait_procs([worker], 0.02)
        parent.kill()
    for _ in range(200):
        if psutil.wait_procs([worker], 0.05)[0] or worker.status() == psutil.STATUS_ZOMBIE:
            return
    worker.kill()
    pytest.fail("the worker is still running")
