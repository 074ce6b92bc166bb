"""Finding, creating and describing envelopes."""

from __future__ import annotations

from typing import Any

from tomori_env.project import Envelope, Point
from tomori_env.project.rpp import line, number
from tomori_env.project.view import Field, integer
from tomori_env.reascript.api.extension_data import extension_key, guid_key
from tomori_env.reascript.api.fx import Owner, effect_at
from tomori_env.reascript.api.parameters import ident, key_at, modelled
from tomori_env.reascript.daw import Daw
from tomori_env.reascript.limits import ScriptError, nearest
from tomori_env.reascript.live import (
    Effect,
    Live,
    MediaItem,
    MediaItem_Take,
    MediaTrack,
    Route,
    TrackEnvelope,
    nth,
)
from tomori_env.reascript.registry import Key, Keys, ReaProject, also, api, stored

NAMES: dict[type, dict[str, str]] = {
    MediaTrack: {
        "VOLENV2": "Volume",
        "PANENV2": "Pan",
        "WIDTHENV2": "Width",
        "VOLENV": "Volume (Pre-FX)",
        "PANENV": "Pan (Pre-FX)",
        "WIDTHENV": "Width (Pre-FX)",
        "VOLENV3": "Trim Volume",
        "MUTEENV": "Mute",
        "PLAYSPEEDENV": "Playrate",
    },
    Route: {"AUXVOLENV": "Send Volume", "AUXPANENV": "Send Pan", "AUXMUTEENV": "Send Mute"},
    MediaItem_Take: {"VOLENV": "Volume", "PANENV": "Pan", "MUTEENV": "Mute", "PITCHENV": "Pitch"},
}
"""What REAPER calls each kind of owner's envelopes, by block name."""


def _kind(envelope: TrackEnvelope) -> str:
    return envelope.view.block.name.removeprefix("MASTER")


def rest_value(envelope: TrackEnvelope) -> float:
    """The stored value at which an envelope changes nothing."""
    if isinstance(envelope.owner, Effect):
        return envelope.owner.view.raw.get(_control(envelope), 0)
    return 0.0 if "PAN" in _kind(envelope) or "PITCH" in _kind(envelope) else 1.0


def _control(envelope: TrackEnvelope) -> str:
    key: str = envelope.owner.view.envelope_key(envelope.view.block)
    return key


def built_in(owner: Live[Any], kind: str) -> TrackEnvelope:
    """An envelope by block name. One that the project lacks is inactive, with one point."""
    names = NAMES[type(owner)]
    if kind not in names:
        raise ScriptError(f"no envelope '<{kind[:80]}'; the nearest is '<{nearest(kind, names)}'")
    envelope = next((e for e in owner.envelopes if _kind(e) == kind), None)
    if envelope is None:
        prefix = "MASTER" if owner is owner.daw.master else ""
        view = Envelope.new(prefix + kind, owner.daw.new_guid())
        envelope = TrackEnvelope(owner, view.replace(active=False, visible=False))
        point = Point(0, rest_value(envelope), "MUTE" in kind)
        envelope.view = envelope.written = envelope.view.with_points([point])
        owner.envelopes.append(envelope)
    return envelope


def envelopes_of(owner: Owner) -> list[TrackEnvelope]:
    """Those in use on a track or take: its own, its sends' and its effects'."""
    owners: list[Live[Any]] = [owner]
    if isinstance(owner, MediaTrack):
        owners += owner.sends
    found = (e for holder in (*owners, *owner.effects.effects) for e in holder.envelopes)
    return [envelope for envelope in found if envelope.view.active or envelope.view.visible]


def _name(envelope: TrackEnvelope) -> str:
    if not isinstance(envelope.owner, Effect):
        return NAMES.get(type(envelope.owner), {}).get(_kind(envelope), _kind(envelope))
    fx, key = envelope.owner.view, _control(envelope)
    return f"{fx.controls[key].name if key in fx.controls else key} / {fx.name}"


def _by_chunk_name(owner: Owner | Route, name: str) -> TrackEnvelope | None:
    if not name.startswith("{"):
        kind = name.removeprefix("<").upper().removeprefix("MASTER")
        return built_in(owner, "AUX" + kind.removeprefix("AUX") if type(owner) is Route else kind)
    found = owner.envelopes if isinstance(owner, Route) else envelopes_of(owner)
    return next((envelope for envelope in found if envelope.view.guid == name), None)


ENVELOPE_BY_CHUNK = Key(
    "With <VOLENV, <PANENV or <MUTEENV after the colon (for a track's fader, <VOLENV2 or "
    "<PANENV2): that envelope. A new one is inactive: set its ACTIVE key to 1.",
    lambda subject: _by_chunk_name(*subject) or 0,
)


@api
def GetTrackEnvelopeByChunkName(daw: Daw, tr: MediaTrack, name: str) -> TrackEnvelope | None:
    """A track's envelope by GUID or block name: "<VOLENV2" (volume), "<PANENV2", "<MUTEENV".

    One that is not in use yet is inactive until GetSetEnvelopeInfo_String sets ACTIVE to "1".
    """
    return _by_chunk_name(tr, name)


@api
def CountTrackEnvelopes(daw: Daw, track: MediaTrack) -> int:
    """How many automation envelopes the track has in use, its sends' and effects' included."""
    return len(envelopes_of(track))


@api
def GetTrackEnvelope(daw: Daw, track: MediaTrack, envidx: int) -> TrackEnvelope | None:
    """A track's envelope by index from 0, or nil."""
    return nth(envelopes_of(track), envidx)


@api
def GetTrackEnvelopeByName(daw: Daw, track: MediaTrack, envname: str) -> TrackEnvelope | None:
    """A track's automation envelope, such as "Volume", "Pan" or "Mute"; nil until it is created.

    To create one, select only the track and run action 40406 (volume) or 40407 (pan).
    """
    if track.is_master and envname == "Tempo map":
        raise ScriptError("the tempo map has no envelope handle here: use SetTempoTimeSigMarker")
    return next((e for e in envelopes_of(track) if _name(e) == envname), None)


@api
def CountTakeEnvelopes(daw: Daw, take: MediaItem_Take) -> int:
    """How many envelopes the take has in use."""
    return len(envelopes_of(take))


@api
def GetTakeEnvelope(daw: Daw, take: MediaItem_Take, envidx: int) -> TrackEnvelope | None:
    """A take's envelope by index from 0, or nil."""
    return nth(envelopes_of(take), envidx)


@api
def GetTakeEnvelopeByName(daw: Daw, take: MediaItem_Take, envname: str) -> TrackEnvelope | None:
    """A take's envelope: "Volume", "Pan", "Mute" or "Pitch". Action 40693 creates the first."""
    return next((e for e in envelopes_of(take) if _name(e) == envname), None)


def parameter_envelope(effect: Effect | None, index: int, create: bool) -> TrackEnvelope | None:
    """`GetFXEnvelope`."""
    if effect is None:
        return None
    key = key_at(effect, index) if effect.view.plugin else None
    for envelope in effect.envelopes:
        if _control(envelope) == key or (key is None and _index(envelope) == index):
            return envelope
    if not create or (modelled(effect) and key is None):
        return None
    assert key is not None
    scale = effect.view.controls[key].scale
    head = line("PARMENV", ident(effect.view, index), scale.minimum, scale.maximum, scale.middle)
    envelope = TrackEnvelope(effect, Envelope.new(head, effect.daw.new_guid()))
    envelope.edit().append(Point(0, effect.view.raw[key], key == ":bypass"))
    effect.envelopes.append(envelope)
    return envelope


def _index(envelope: TrackEnvelope) -> int:
    return integer("".join(envelope.view.block.arguments[:1]).partition(":")[0])


@api
def GetFXEnvelope(
    daw: Daw, track: MediaTrack, fxindex: int, parameterindex: int, create: bool
) -> TrackEnvelope | None:
    """The envelope that automates an effect parameter, created if asked. Its points are raw."""
    return parameter_envelope(effect_at(track, fxindex), parameterindex, create)


@api
def TakeFX_GetEnvelope(
    daw: Daw, take: MediaItem_Take, fxindex: int, parameterindex: int, create: bool
) -> TrackEnvelope | None:
    """GetFXEnvelope for a take."""
    return parameter_envelope(effect_at(take, fxindex), parameterindex, create)


@api
def GetEnvelopeName(daw: Daw, env: TrackEnvelope) -> tuple[bool, str]:
    """Returns true and the envelope's name."""
    return True, _name(env)


@also("GetSelectedTrackEnvelope")
def GetSelectedEnvelope(daw: Daw, proj: ReaProject) -> TrackEnvelope | None:
    """The envelope that SetCursorContext or an action selected in this script, or nil."""
    envelope = daw.selected_envelope
    return envelope if envelope and envelope.alive else None


@api
def SetCursorContext(daw: Daw, mode: int, envIn: TrackEnvelope | None = None) -> None:
    """Moves the focus: 0 tracks, 1 items, 2 envelopes, where it selects the one given."""
    daw.scratch["context"] = mode
    if mode == 2:
        daw.selected_envelope = envIn


def _parent(envelope: TrackEnvelope, kind: type) -> Any:
    owner = envelope.owner
    if isinstance(owner, Effect | Route):
        owner = owner.source if isinstance(owner, Route) else owner.owner
    if kind is MediaItem and isinstance(owner, MediaItem_Take):
        owner = owner.owner
    return owner if isinstance(owner, kind) else None


def _slot(envelope: TrackEnvelope) -> tuple[int, int]:
    effect = envelope.owner
    if isinstance(effect, Effect) and effect in effect.owner.effects.effects:
        return effect.owner.effects.effects.index(effect), _index(envelope)
    return -1, -1


@api
def Envelope_GetParentTrack(daw: Daw, env: TrackEnvelope) -> tuple[MediaTrack, int, int]:
    """The envelope's track (or nil), and its effect and parameter indices (or -1)."""
    return _parent(env, MediaTrack), *_slot(env)


@api
def Envelope_GetParentTake(daw: Daw, env: TrackEnvelope) -> tuple[MediaItem_Take, int, int]:
    """The envelope's take (or nil), and its effect and parameter indices (or -1)."""
    return _parent(env, MediaItem_Take), *_slot(env)


def _route(envelope: TrackEnvelope) -> Route | None:
    return envelope.owner if isinstance(envelope.owner, Route) else None


_VALUES = Keys(
    "GetEnvelopeInfo_Value",
    {
        "P_TRACK": Key("Its track, or 0.", lambda e: _parent(e, MediaTrack) or 0),
        "P_TAKE": Key("Its take, or 0.", lambda e: _parent(e, MediaItem_Take) or 0),
        "P_ITEM": Key("Its item, or 0.", lambda e: _parent(e, MediaItem) or 0),
        "P_DESTTRACK": Key(
            "Where its send goes, or 0.", lambda e: (_route(e) and e.owner.owner) or 0
        ),
        "I_SEND_IDX": Key(
            "Its send's number from 1, or 0.",
            lambda e: e.owner.source.sends.index(e.owner) + 1 if _route(e) else 0,
        ),
        "I_RECV_IDX": Key(
            "Its receive's number from 1, or 0.",
            lambda e: e.owner.owner.receives.index(e.owner) + 1 if _route(e) else 0,
        ),
        **{
            name: Key("A size on screen: always 0.", lambda envelope: 0)
            for name in ("I_HWOUT_IDX", "I_TCPY", "I_TCPH", "I_TCPY_USED", "I_TCPH_USED")
        },
    },
)


def _switch(field: Field[Any], doc: str) -> Key:
    key = stored(field, doc)
    return Key(doc, lambda e: str(int(key.get(e))), lambda e, text: key.write(e, number(text)))


_STRINGS = Keys(
    "GetSetEnvelopeInfo_String",
    {
        "ACTIVE": _switch(Envelope.active, '"1" if the envelope is in effect.'),
        "VISIBLE": _switch(Envelope.visible, '"1" if it is shown.'),
        "ARM": _switch(Envelope.armed, '"1" if it is armed for recording.'),
        "SHOWLANE": _switch(Field(integer, "VIS", 1), '"1" if it has its own lane.'),
        "GUID": guid_key(Envelope.guid),
        "P_EXT:": extension_key(),
    },
)


@api
def GetEnvelopeInfo_Value(daw: Daw, env: TrackEnvelope, parmname: str) -> float:
    """What an envelope belongs to, by key: P_TRACK, P_TAKE, P_ITEM or P_DESTTRACK."""
    value: float = _VALUES.get(env, parmname)
    return value


@api
def GetSetEnvelopeInfo_String(
    daw: Daw, env: TrackEnvelope, parmname: str, text: str, setNewValue: bool
) -> tuple[bool, str]:
    """Reads or sets an envelope's ACTIVE, VISIBLE or ARM ("0" or "1"). Returns ok and the text."""
    return _STRINGS.get_set(env, parmname, text, setNewValue)
