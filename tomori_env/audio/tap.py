"""The points in a project's signal flow at which audio can be rendered."""

from typing import Literal, NamedTuple

from tomori_env.errors import TomoriError
from tomori_env.project import MASTER


class Tap(NamedTuple):
    """A track, by index from 0 or `MASTER`, and a point in its signal path."""

    track: int
    point: Literal["pre_fx", "post_fx", "post_fader"]


MIX = Tap(MASTER, "post_fader")


class RenderError(TomoriError):
    """A project whose audio cannot be rendered truthfully."""


class UnrenderableAudioError(RenderError):
    """A refusal for causes that a render can be told to leave out."""
