"""Which effects' windows are open, focused or touched. There is no screen, but scripts ask."""

from __future__ import annotations

from tomori_env.project.track import chain_in
from tomori_env.project.view import integer
from tomori_env.reascript.api.fx import INPUT_FX, chain_at, fx_api
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.live import Chain, Effect, Handle, MediaItem_Take, MediaTrack
from tomori_env.reascript.registry import also, api


class HWND(Handle):
    """An effect's own, floating window."""

    TYPE = "HWND"


def _windows(daw: Daw) -> dict[Effect, HWND | None]:
    """Open effects, the focused one last; None for one in its chain's window.

    At first they are those that the project was saved with. Changes last for the script.
    """
    if "windows" not in daw.scratch:
        found = daw.scratch["windows"] = {}
        for chain in (track.effects for track in (daw.master, *daw.tracks)):
            saved = chain_in(chain.owner.view.block, chain.name).lines("SHOW")
            for slot, effect in enumerate(chain.effects, 1):
                if effect.view.block.lines("FLOAT"):
                    found[effect] = HWND()
                elif saved and integer(saved[0].split()[-1]) == slot:
                    found[effect] = None
    windows: dict[Effect, HWND | None] = daw.scratch["windows"]
    return windows


@fx_api()
def Show(effect: Effect, showFlag: int) -> None:
    """Notes that an effect is shown (1) or hidden (0) in its chain's window, or its own (3, 2)."""
    windows, floating = _windows(effect.daw), showFlag >= 2
    for other in list(windows):
        if other is effect or not (floating or windows[other] or other.owner is not effect.owner):
            del windows[other]
    if showFlag % 2:
        windows[effect] = HWND() if floating else None


@fx_api()
def SetOpen(effect: Effect, open_: bool) -> None:
    """Notes that the effect's own window is open, or closed. There is no screen."""
    Show(effect, 2 + open_)


@fx_api(False)
def GetOpen(effect: Effect) -> bool:
    """Whether the effect is shown, in its own window or in its chain's."""
    return effect in _windows(effect.daw)


@fx_api()
def GetFloatingWindow(effect: Effect) -> HWND | None:
    """The effect's own window, or nil if that is closed."""
    return _windows(effect.daw).get(effect)


def _shown(chain: Chain) -> int:
    windows = _windows(chain.owner.daw)
    return next((at for at, e in enumerate(chain.effects) if windows.get(e, True) is None), -1)


@api
def TrackFX_GetChainVisible(daw: Daw, track: MediaTrack) -> int:
    """The index of the effect that the chain's window shows, or -1 if that is closed."""
    return _shown(track.effects)


@api
def TrackFX_GetRecChainVisible(daw: Daw, track: MediaTrack) -> int:
    """TrackFX_GetChainVisible for the input chain."""
    return _shown(chain_at(track, INPUT_FX)[0])


@api
def TakeFX_GetChainVisible(daw: Daw, take: MediaItem_Take) -> int:
    """TrackFX_GetChainVisible for a take."""
    return _shown(take.effects)


def _address(effect: Effect | None) -> tuple[int, int] | None:
    track = effect and effect.alive and effect.owner
    if effect and isinstance(track, MediaTrack) and effect in track.effects.effects:
        return track.daw.index(track), track.effects.effects.index(effect)
    return None


@api
def GetTouchedOrFocusedFX(daw: Daw, mode: int) -> tuple[bool, int, int, int, int, int]:
    """The last touched (0) or opened (1) effect: ok, track index, -1, -1, effect, parameter."""
    focused = next(reversed(_windows(daw)), None)
    effect, parameter = (focused, 0) if mode else daw.touched_parameter or (None, 0)
    found = _address(effect)
    return (True, found[0], -1, -1, found[1], parameter) if found else (False, 0, 0, 0, 0, 0)


@also("GetFocusedFX2")
def GetFocusedFX(daw: Daw) -> tuple[int, int, int, int]:
    """For the track effect that was opened last: 1 (or 0), track number, -1, its index."""
    found, track, item, _, slot, _ = GetTouchedOrFocusedFX(daw, 1)
    return found, track + found, item, slot


@api
def GetLastTouchedFX(daw: Daw) -> tuple[bool, int, int, int]:
    """For the parameter that the script set last: ok, track number, effect and parameter."""
    found, track, _, _, slot, parameter = GetTouchedOrFocusedFX(daw, 0)
    return found, track + found, slot, parameter
