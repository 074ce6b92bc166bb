"""Seeded generators of what a careless or random policy sends."""

import base64
import json
import re
import struct

from tomori_env.project import PLUGINS
from tomori_env.reascript.api import ACTIONS, FUNCTIONS
from tomori_env.tools.actions import action

NUMBERS = ["0", "1", "-1", "2", "3", "5", "0.5", "1025", "1e-320", "1e9", "1e308", "-1e308"]
FIELDS = [*NUMBERS, "nan", "inf", "", "x", '"', "1:U", "0:wet", "{}", "主唱"]
LINES = [
    *("AUXRECV 0 0 1", "AUXRECV 99", "ISBUS 1 1", "ISBUS 2 -9", "TAKE SEL", "ALLTAKES 1"),
    *("BYPASS 0 0", "WET 0.5 1", "PT 0 1 5", "PT 0 0 5", "POOLEDENVINST 1", "VOLTYPE 1", "SM 0 0"),
    *("FREEMODE 2\nLANESOLO 1", "YPOS 1 1e-320", "PLAYOFFS 1", "MIXFLAG 2", "AUTOMODE 3"),
    *("<NAME\n>", "<NAME\n<A\n>\n>", "<VST\n>", "<JS utility/volume\n>", "<ITEM\n>", "<TRACK\n>"),
    *("<PARMENV 99\nPT 0 1\n>", "<PARMENV :wet\nPT 0 9\nPT 1 0\n>", "<PANENV2\nPT 1 1\nPT 1 0\n>"),
    *("<AUXVOLENV\nPT 0 2\n>", "<SOURCE MIDI\nHASDATA 1 0\nE 1 zz\n>", "<JS_PINMAP\nA\n>"),
    *("<RENDER_CFG\nA\n>", "<FXCHAIN\n>", "<CONTAINER\n>", "<", ">", "<TAKEFX\n<VST\n>\n>"),
]
_FLOATS = [float("nan"), float("inf"), -float("inf"), 0.0, -1.0, 3e38, 1e-40]


def mangled(text, random):
    """Project text with a few of its lines, fields or plug-in states changed."""
    lines = [line.strip() for line in text.splitlines()]
    for _ in range(random.choice([1, 2, 4, 16])):
        at = random.randrange(1, len(lines) - 1)
        fields = lines[at].split(" ")
        match random.randrange(6):
            case 0:
                lines.insert(at, random.choice(LINES))
            case 1 if not lines[at].startswith(("<", ">")):
                lines.insert(random.randrange(1, len(lines) - 1), lines[at])
            case 2 if not lines[at].startswith(("<", ">")):
                lines[at] = ""
            case _ if re.fullmatch(r"(?:[A-Za-z0-9+/=]{4}){4,}", lines[at]):
                lines[at] = _mangled_state(lines[at], random)
            case _ if len(fields) > 1:
                fields[random.randrange(1, min(len(fields), 12))] = random.choice(FIELDS)
                lines[at] = " ".join(fields)
    return "\n".join(lines) + "\n"


def _mangled_state(line, random):
    data = bytearray(base64.b64decode(line))
    packed = struct.pack(random.choice("fd"), random.choice(_FLOATS))
    at = random.randrange(len(data) - 7) // random.choice([1, 4]) * 4 % (len(data) - 7)
    data[at : at + len(packed)] = packed
    return base64.b64encode(data).decode()


_TRACK = "reaper.GetTrack(0, %d)"
_ITEM = f"reaper.GetTrackMediaItem({_TRACK}, 0)"
_HANDLES = {
    "MediaTrack": _TRACK,
    "MediaItem": _ITEM,
    "MediaItem_Take": f"reaper.GetActiveTake({_ITEM})",
    "PCM_source": f"reaper.GetMediaItemTake_Source(reaper.GetActiveTake({_ITEM}))",
    "TrackEnvelope": f"reaper.GetFXEnvelope({_TRACK}, 0, 1, true)",
}
_WORDS = [*PLUGINS, "D_VOL", "D_PAN", "B_MUTE", "D_POSITION", "D_LENGTH", "I_FOLDERDEPTH", "P_NAME"]
_WORDS += ["BANDTYPE0", "vst_chunk", "Volume", "", "\n>", "主唱", "../x.wav"]
_ANYTHING = [*NUMBERS, "0/0", "1/0", "nil", "{}", "true", '"\\xff"', "reaper.GetMasterTrack(0)"]
# Audio of a whole song costs as much as a thousand other steps.
_FUNCTIONS = sorted(name for name in FUNCTIONS if not re.search("Accessor|Normaliz", name))
_ACTIONS = sorted(n for n, entry in ACTIONS.items() if "render" not in entry.doc.lower())


def _argument(kind, random):
    if random.random() < 0.03:
        return random.choice(_ANYTHING)
    if kind in _HANDLES:
        return _HANDLES[kind] % random.randrange(3)
    choices = {
        "integer": ["0", "0", "0", "1", "2", "-1", "99999"],
        "number": NUMBERS,
        "boolean": ["true", "false"],
        "string": [f"[[{word}]]" for word in _WORDS],
        "ReaProject": ["0"],
    }
    return random.choice(choices.get(kind, _ANYTHING))


def script(random):
    """Calls of random API functions and actions, with arguments that are mostly of their types."""
    lines = []
    for _ in range(random.randint(1, 8)):
        function = FUNCTIONS[random.choice(_FUNCTIONS)]
        arguments = ", ".join(_argument(a.type, random) for a in function.arguments)
        lines.append(f"print(pcall(function() return reaper.{function.name}({arguments}) end))")
    if random.random() < 0.3:
        lines.append(
            f"reaper.SetTrackSelected({_TRACK % 0}, true) reaper.SelectAllMediaItems(0, 1)"
        )
        lines.append(f"reaper.Main_OnCommand({random.choice(_ACTIONS)}, 0)")
    return "\n".join(lines)


def chunk_script(project, random):
    """Gives a track a mangled state chunk."""
    index = random.randrange(len(project.tracks))
    chunk = mangled(project.tracks[index].block.text, random)
    return f"reaper.SetTrackStateChunk({_TRACK % index}, [====[{chunk}]====], false)"


_VALUES = [0, -1, 1.5, 1e308, 10**30, "master", "Bass", "", "\ud800", "\0", None, True, [], {}]
_KEYS = ["track", "point", "start_s", "band_edges_hz", "code", "query", "\udfff"]
_TOOLS = ["inspect_project", "search_docs", "run_lua", "nothing", "", "\ud800"]
_SCRAPS = [
    "<think>",
    "</think>",
    "<tool_call>",
    "```",
    "```lua",
    "{",
    "[",
    '"',
    "\\",
    "\ud800",
    "NaN",
]


def step(project, random):
    """One action: a script, a call with arbitrary arguments, or a damaged form of either."""
    kind = random.random()
    if kind < 0.45:
        text = action("run_lua", code=script(random))
    elif kind < 0.6 and project.tracks:
        text = action("run_lua", code=chunk_script(project, random))
    elif kind < 0.75:
        text = action("inspect_project", track=random.choice([None, 0, 1, 2, "master"]))
    elif kind < 0.76:
        tool, point = random.choice(["measure_audio", "render"]), random.choice(["pre_fx", None])
        text = action(tool, track=random.choice([0, None]), point=point, end_s=0.1)
    elif kind < 0.8:
        text = action("deliver")
    else:
        arguments = {random.choice(_KEYS): random.choice(_VALUES)}
        text = json.dumps({"name": random.choice(_TOOLS), "arguments": arguments})
    text = random.choice(["{}", "[{0}, {0}]", "<tool_call>{}</tool_call>"]).format(text)
    if random.random() < 0.25:
        at = random.randrange(len(text))
        text = text[:at] + random.choice(_SCRAPS) + text[at + random.choice([0, 1, 9999]) :]
    return text
