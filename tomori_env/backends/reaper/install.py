"""Finding REAPER, and the command line and settings for a copy that runs unattended."""

import os
import shutil
import sys
from pathlib import Path

from tomori_env.errors import TomoriError

_PLACES = {
    "win32": ["$ProgramFiles/REAPER (x64)/reaper.exe", "$ProgramFiles/REAPER/reaper.exe"],
    "darwin": [
        "/Applications/REAPER.app/Contents/MacOS/REAPER",
        "~/Applications/REAPER.app/Contents/MacOS/REAPER",
    ],
    "linux": ["/opt/REAPER/reaper", "~/opt/REAPER/reaper"],
}
_RESOURCES = {
    "win32": "$APPDATA/REAPER",
    "darwin": "~/Library/Application Support/REAPER",
    "linux": "~/.config/REAPER",
}
_LICENCE = "reaper-license.rk"

# Each of these stands between a new configuration and a dialog, a plug-in scan, or a peak file
# beside the user's media. REAPER ignores the audio keys of other systems.
_SETTINGS = """\
[REAPER]
verchk=0
renderclosewhendone=4
peakcachegenmode=0
vstpath={empty}
vstpath64={empty}
vstpath_arm64={empty}
linux_audio_mode=2
linux_audio_srate=48000
linux_audio_bsize=512
coreaudioindevnew=<none>
coreaudiooutdevnew=<default system devices>
[audioconfig]
mode=4
dummy_srate=48000
dummy_blocksize=512
"""


def find_reaper(named: str | Path | None = None) -> Path:
    """The executable that is named, or else the one on PATH or in a usual place."""
    if named:
        path = Path(named).expanduser()
        found = shutil.which(path / "Contents/MacOS/REAPER" if path.suffix == ".app" else path)
        if not found:
            raise TomoriError(
                f"{named} is not a program. Set TOMORI_REAPER to REAPER's executable, or to "
                "'attach' for a REAPER that is open."
            )
        return Path(found).absolute()
    places = [_expanded(place) for place in _PLACES.get(sys.platform, [])]
    for found in filter(None, map(shutil.which, ["reaper", *map(str, places)])):
        return Path(found).absolute()
    raise TomoriError(
        f"REAPER was not found on PATH or at {' or '.join(map(str, places))}. Install REAPER 7 "
        "from https://www.reaper.fm, or set TOMORI_REAPER to its executable. The default back "
        "end, 'embedded', needs no REAPER. See docs/reaper.md."
    )


class Launcher:
    """Finds all that REAPER needs once, so that every restart is like the first start."""

    def __init__(self, executable: Path) -> None:
        self.executable = executable
        homes = _expanded(_RESOURCES.get(sys.platform, "~")), executable.resolve().parent
        self._licences = [home / _LICENCE for home in homes if (home / _LICENCE).is_file()]
        needs_xvfb = sys.platform == "linux" and not os.environ.get("DISPLAY")
        self._xvfb = shutil.which("xvfb-run") if needs_xvfb else None
        if needs_xvfb and not self._xvfb:
            raise TomoriError(
                "REAPER needs a display, and DISPLAY is not set. Install Xvfb (on Debian and "
                "Ubuntu: apt install xvfb xauth), and it will be used."
            )

    def prepare(self, folder: Path, script: Path) -> list[str]:
        """Make a configuration in `folder`, and give the command that runs `script` under it."""
        settings, empty = folder / "config" / "reaper.ini", folder / "no-plugins"
        settings.parent.mkdir()
        empty.mkdir()
        settings.write_text(_SETTINGS.format(empty=empty), "utf-8")
        for licence in self._licences:  # Without it, REAPER would open its evaluation notice.
            shutil.copy(licence, settings.parent)
        display = [self._xvfb, "-a", "-f", str(folder / "Xauthority")] if self._xvfb else []
        options = ["-newinst", "-nosplash", "-ignoreerrors", "-cfgfile", str(settings)]
        return [*display, str(self.executable), *options, str(script)]


def _expanded(place: str) -> Path:
    return Path(os.path.expandvars(place)).expanduser()
