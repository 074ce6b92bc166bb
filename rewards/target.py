"""What a delivery is scored against."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from tomori_env.project import Project
from tomori_env.project.changes import Change, Difference, Version
from tomori_env.project.content import Setting

Excerpts: TypeAlias = tuple[tuple[float, float], ...]
"""The start and end, in seconds, of each scored stretch, warm-up included."""

WARM_UP_S = 6.0
"""The start of an excerpt that no score hears: the warm-up, and the first window's lead."""
WINDOW_S = 2.8
"""What one scoring window hears. An incomplete one at an excerpt's end is dropped."""


class Requirement(NamedTuple):
    """A control that the reference edit sets."""

    control: str
    baseline: Setting | None
    target: Setting | None


@dataclass(frozen=True)
class Target:
    """A reference transition, and the stretches of it that the audio scores hear."""

    before: Project
    reference: Project
    excerpts: Excerpts = ()
    silent_tracks: frozenset[int] = frozenset()
    """The tracks that the excerpts cannot hear."""
    bounded: bool = False
    """Whether the request forbids going past the reference."""

    @cached_property
    def heard(self) -> Excerpts:
        """The part of each excerpt that the audio scores hear."""
        starts = ((start_s + WARM_UP_S, end_s) for start_s, end_s in self.excerpts)
        return tuple((a, a + (b - a + 1e-6) // WINDOW_S * WINDOW_S) for a, b in starts)

    @cached_property
    def edit(self) -> Difference:
        return Difference.between(self.before, self.reference)

    @cached_property
    def requirements(self) -> dict[Change, list[Requirement]]:
        """The required controls of each reference node."""
        return {
            change: [Requirement(key, *pair) for key, pair in self.edit.settings(change).items()]
            for change in self.edit.changes
        }

    def delivery(self, project: Project) -> Difference:
        """The edit that led from the before-state to `project`."""
        return Difference(self.edit.before, Version(project, self.before))
