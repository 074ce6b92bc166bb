"""The program: project tabs, real files, all of Lua's libraries, and dialogs that never close."""

import argparse
import os
import sys
import time
from pathlib import Path

from stand_in.resaving import resaved
from tomori_env.project import Project, read_project, write_project
from tomori_env.project.media_paths import find_media
from tomori_env.reascript import interpreter, values
from tomori_env.reascript.api import FUNCTIONS
from tomori_env.reascript.api.takes import PCM_source, source_of
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.files import media_in
from tomori_env.reascript.limits import ScriptError
from tomori_env.reascript.live import MediaTrack
from tomori_env.reascript.registry import api
from tomori_env.reascript.script import Permissions, Workspace
from tomori_env.reascript.services import Services

_GLOBALS = b"""
local call, exists = ...
local function checked(ok, ...) if ok then return ... end error(..., 0) end
deferred = {}
reaper = setmetatable({
  defer = function(callback) deferred[#deferred + 1] = callback end,
  new_array = function(size)
    local array = {}
    function array.clear() end
    function array.table() return array.values end
    return array
  end,
  GetAudioAccessorSamples = function(accessor, rate, channels, start, count, array)
    local data = checked(call("GetAudioAccessorSamples", accessor, rate, channels, start, count, 0))
    array.values = { string.unpack(("f"):rep(#data // 4), data) }
    array.values[#array.values] = nil
    return 1
  end,
}, { __index = function(self, name)
  self[name] = exists(name) and function(...) return checked(call(name, ...)) end or nil
  return rawget(self, name)
end })
"""


def dialog():
    """Wait, as for a click, until there is a file called `dismissed` in the home folder."""
    deadline = time.monotonic() + 300
    while not Path("~/dismissed").expanduser().exists():
        time.sleep(0.02)
        if time.monotonic() > deadline:
            os._exit(1)


class Tab(Daw):
    """One project tab, which may use any file."""

    def __init__(self, path=None):
        self.path = path or ""
        project = read_project(Path(path)) if path else Project.new()
        if not all(find_media(project, file) for file in media_in(project.block)):
            dialog()
        self.folder = project.folder
        self.services = Services(Workspace(project), Permissions(renders=self._render_folder))
        super().__init__(project.block, self._ask)
        self.files.check_media = lambda block: None
        self.saved = project.block

    def _render_folder(self):
        return Path(self.view.render_file)

    def _ask(self, *question):
        ok, answer = self.services.answer(*question)
        if not ok:
            raise ScriptError(answer)
        return answer

    @property
    def project(self):
        return Project(self.sync().block, self.folder)


class Program:
    """Quirks: old, nag, recording, hangs_in_render, louder, other_scale, asks and crashes."""

    def __init__(self, quirks=()):
        self.quirks, self.tabs = quirks, [Tab()]
        interpreter.MAX_LUA_BYTES = 2**31
        self.engine = interpreter.Interpreter(sys.exit)
        self.engine.daw = self.tabs[0]
        self._declare()
        self.engine.lua.execute(_GLOBALS, self.engine.call, lambda n: n.decode() in FUNCTIONS)

    def run(self, script):
        self.engine.lua.globals().dofile(os.fsencode(script))

    def tick(self):
        due, self.engine.lua.globals().deferred = (
            self.engine.lua.globals().deferred,
            self.engine.lua.table(),
        )
        for callback in due.values():
            callback()

    def replace(self, tabs):
        """Put tabs in the place of the one in front."""
        at, self.engine.daw.present = self.tabs.index(self.engine.daw), False
        self.engine.daw.master.present = False
        for track in self.engine.daw.tracks:
            track.present = False
        self.tabs[at : at + 1] = tabs
        self.engine.daw = [*self.tabs, *tabs][-1]

    def act(self, daw, command, embedded):
        if command == 41929:
            self.tabs.append(Tab())
            self.engine.daw = self.tabs[-1]
        elif command == 40860:
            if daw.project.block != daw.saved:
                dialog()
            self.replace([])
        elif command == 40065 and "asks" in self.quirks:
            dialog()
        elif command == 40065 and "crashes" in self.quirks:
            os._exit(139)
        elif command == 42230:
            target = Path(daw.view.render_file, daw.view.render_pattern + ".wav")
            if target.exists() or "hangs_in_render" in self.quirks:
                dialog()
            if "louder" in self.quirks:
                daw.master.view = daw.master.view.replace(gain=1.5 * daw.master.view.gain)
            embedded(daw, command)
        else:
            embedded(daw, command)

    def _declare(self):
        """Where REAPER does what the embedded API only pretends to."""
        embedded_action = FUNCTIONS["Main_OnCommand"].run
        values._READERS["ReaProject"] = lambda lua, declared, value: lua.thing(value)

        @api
        def time_precise(daw) -> "float":
            return time.monotonic()

        @api
        def GetAppVersion(daw) -> "str":
            return "6.83/linux-x86_64" if "old" in self.quirks else "7.66/stand-in"

        @api
        def EnumProjects(daw, idx: "int") -> "tuple[Daw | None, str]":
            tab = daw if idx < 0 else [*self.tabs[idx:], None][0]
            return tab, tab.path if tab else ""

        @api
        def SelectProjectInstance(daw, tab: "Daw") -> "None":
            self.engine.daw = tab

        @api
        def GetPlayStateEx(daw, tab: "Daw") -> "int":
            return 5 * ("recording" in self.quirks)

        @api
        def Main_OnCommand(daw, command: "int", flag: "int") -> "None":
            self.act(daw, command, embedded_action)

        @api
        def Main_openProject(daw, name: "str") -> "None":
            self.replace([Tab(name.removeprefix("noprompt:"))])

        @api
        def Main_SaveProjectEx(daw, tab: "Daw", path: "str", options: "int") -> "None":
            write_project(resaved(daw.project, Path(path).parent), Path(path))

        @api
        def PCM_Source_CreateFromFile(daw, path: "str") -> "PCM_source":
            return PCM_source(source_of(path))

        @api
        def TrackFX_GetOffline(daw, track: "MediaTrack", slot: "int") -> "bool":
            fx = track.effects.effects[slot].view
            return fx.offline or not fx.plugin

        @api
        def TrackFX_GetNumParams(daw, track: "MediaTrack", slot: "int") -> "int":
            effects = track.effects.effects[slot : slot + 1]
            return sum(len(fx.view.parameters) for fx in effects if fx.view.plugin)

        @api
        def ExecProcess(daw, line: "str", timeout: "int") -> "str":
            return "reached ExecProcess"

        @api
        def ShowMessageBox(daw) -> "int":
            dialog()

        if "other_scale" in self.quirks:

            @api
            def DB2SLIDER(daw, x: "float") -> "float":
                return 700 + x


def main(quirks):
    parser = argparse.ArgumentParser()
    for flag in ("-newinst", "-nosplash", "-ignoreerrors"):
        parser.add_argument(flag, action="store_true", required=True)
    parser.add_argument("-cfgfile", type=Path, required=True)
    parser.add_argument("script")
    given = parser.parse_args()
    given.cfgfile.with_name("pid").write_text(str(os.getpid()))
    if "nag" in quirks or "linux_audio_mode=2" not in given.cfgfile.read_text():
        dialog()
    program = Program(quirks)
    program.run(given.script)
    while True:
        program.tick()
        time.sleep(0.002)
