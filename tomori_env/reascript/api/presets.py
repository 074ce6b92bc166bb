"""Effect presets, of which none are installed."""

from __future__ import annotations

from tomori_env.project.rpp import tokens, unquote
from tomori_env.reascript.api.fx import fx_api
from tomori_env.reascript.live import Effect


@fx_api((False, ""))
def GetPreset(effect: Effect) -> tuple[bool, str]:
    """Returns false and the preset name that the project gives. No presets are installed."""
    names = effect.view.block.lines("PRESETNAME")
    return False, unquote([*tokens(names[0]), ""][1]) if names else ""


@fx_api((-1, 0))
def GetPresetIndex(effect: Effect) -> tuple[int, int]:
    """Returns -1 and 0: no presets are installed."""
    return -1, 0


@fx_api(False)
def SetPreset(effect: Effect, presetname: str) -> bool:
    """Returns false: no presets are installed. Set the parameters instead."""
    effect.daw.say(f"[no preset {presetname[:80]!r}: none are installed]")
    return False


@fx_api(False)
def SetPresetByIndex(effect: Effect, idx: int) -> bool:
    """A negative index restores the effect's defaults. No other presets are installed."""
    plugin = effect.view.plugin
    if plugin and idx in (-1, -2):
        effect.view = effect.view.with_state(plugin.default_state)
        return True
    return SetPreset(effect, str(idx))


@fx_api(False)
def NavigatePresets(effect: Effect, presetmove: int) -> bool:
    """Returns false: no presets are installed."""
    return False


@fx_api("")
def GetUserPresetFilename(effect: Effect) -> str:
    """An empty string: no presets are installed."""
    return ""
