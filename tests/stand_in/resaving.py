"""What loading and saving does to a project, as files that REAPER 7 wrote show it."""

import time

from tomori_env.project import PLUGINS
from tomori_env.project.media_paths import media_name, with_files
from tomori_env.project.rpp import Block, key_of, tokens

# In REAPER's order. A key alone is written only where the project has it.
_LINES = {
    "REAPER_PROJECT": "RIPPLE 0 0|AUTOXFADE 129|FEEDBACK 0|PANLAW 1|PROJOFFS 0 0 0|PANMODE 3|"
    "PANLAWFLAGS 3|CURSOR 0|ZOOM 100 0 0|LOOP 0|RENDER_FMT 0 2 0|RENDER_RANGE 1 0 0 18 1000|"
    "SAMPLERATE 48000 0 0|GLOBAL_AUTO -1|TEMPO 120 4 4 0|PLAYRATE 1 0 0.25 4|SELECTION 0 0|"
    "MASTERPEAKCOL 16576|MASTERMUTESOLO 0|MASTER_NCH 2 2|MASTER_VOLUME 1 0 -1 -1 1|"
    "MASTER_PANMODE|MASTER_PANLAWFLAGS 3|MASTER_FX 1|MASTER_SEL 0",
    "TRACK": 'NAME ""|<NAME|PEAKCOL 16576|BEAT -1|AUTOMODE 0|PANLAWFLAGS 3|VOLPAN 1 0 -1 -1 1|'
    "MUTESOLO 0 0 0|IPHASE 0|PLAYOFFS 0 1|ISBUS 0 0|BUSCOMP 0 0 0 0 0|"
    "SHOWINMIX 1 0.6667 0.5 1 0.5 0 0 0 0|FIXEDLANES 9 0 0 0 0|SEL 0|REC 0 0 1 0 0 0 0 0|VU 2|"
    "TRACKHEIGHT 0 0 0 0 0 0 0|INQ 0 0 0 0.5 100 0 0 100|NCHAN 2|FX 1|TRACKID|PERF 0|MIDIOUT -1|"
    "MAINSEND 1 0",
    "ITEM": "POSITION 0|SNAPOFFS 0|LENGTH 0|LOOP 0|ALLTAKES 0|FADEIN 1 0 0 1 0 0 0|"
    "FADEOUT 1 0 0 1 0 0 0|MUTE 0 0|SEL 0|IGUID|IID 1",
}
_UNUSED_ENVELOPE = ["ACT 0 -1", "VIS 0 1 1", "LANEHEIGHT 0 0", "ARM 0", "DEFSHAPE 0 -1 -1"]


def resaved(project, folder):
    """The project as REAPER would write it into `folder`."""
    root = _respelled(with_files(project.block, lambda f: media_name(project.folder / f, folder)))
    for name in ("MASTERPLAYSPEEDENV", "TEMPOENVEX"):
        if not root.blocks(name):
            root = root.with_all(f"<{name}", [Block.new(name, _UNUSED_ENVELOPE)], before=["<TRACK"])
    head = f'REAPER_PROJECT 0.1 "7.66/linux-x86_64" {time.time_ns()} 0'
    return type(project)(Block.new(head, root.children), folder)


def _respelled(node):
    if isinstance(node, str):
        if key_of(node) != "PT":
            return node.strip()
        _, time_s, value, *rest = tokens(node)
        return " ".join(["PT", f"{float(time_s):.12g}", f"{float(value):.8f}", *rest])
    rest, ordered = list(map(_respelled, node.children)), []
    for default in _LINES[node.name].split("|") if node.name in _LINES else ():
        found = [child for child in rest if key_of(child) == key_of(default)][:1]
        rest = [child for child in rest if not found or child is not found[0]]
        if found and isinstance(found[0], str):
            found = [" ".join([found[0], *tokens(default)[len(tokens(found[0])) :]])]
        ordered += found or [default] * (" " in default)
    head = node.head.strip()[1:]
    if any(plugin.container.matches(node) for plugin in PLUGINS.values()):
        head = head.replace(".dll ", ".vst.so ")
    return Block.new(head, ordered + rest)
