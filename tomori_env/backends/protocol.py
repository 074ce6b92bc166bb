"""What a back end does. It keeps no episode state, so one serves any number of sessions."""

from typing import Protocol

from tomori_env.audio.media import Audio
from tomori_env.audio.tap import MIX, Tap
from tomori_env.project import Project
from tomori_env.reascript.script import Outcome, Permissions, Workspace


class Backend(Protocol):
    """Runs ReaScript and renders projects."""

    name: str

    def run_lua(self, workspace: Workspace, code: str, permissions: Permissions) -> Outcome:
        """Run one script. Whatever the script does wrong is in the outcome, never raised."""

    def render(self, project: Project, start_s: float, end_s: float, tap: Tap = MIX) -> Audio:
        """48 kHz stereo audio, starting from silent effect state.

        Raises:
            RenderError: The project cannot be rendered truthfully; each cause is named.
        """

    def close(self) -> None:
        """Stop the processes that this back end started."""
