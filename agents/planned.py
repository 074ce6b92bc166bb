"""The episode that the `random` and `rules` baselines share: inspect, edit once, deliver."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence

from tomori_env.bench_cases.edits import Edit, Step
from tomori_env.env.reading import read_project, read_request
from tomori_env.project import Project
from tomori_env.tools.actions import action


class PlannedAgent(ABC):
    """Makes the edits that `plan` chooses, through Lua, from observations alone."""

    def __init__(self) -> None:
        self._episode: Generator[str, str, None] | None = None

    @abstractmethod
    def plan(self, request: str, project: Project) -> Sequence[Edit]:
        """The edits to make, given the project as far as observations have shown it."""

    def act(self, observation: str) -> str:
        try:
            if self._episode is None:
                self._episode = self._play(observation)
                return next(self._episode)
            return self._episode.send(observation)
        except StopIteration:
            return action("deliver")

    def _play(self, first: str) -> Generator[str, str, None]:
        request, project = read_request(first), read_project(first)
        edits = self.plan(request, project)
        # The overview gives faders and pans, but no effect's settings.
        if any(edit.op == "adjust" and edit.effect for edit in edits):
            project = read_project((yield action("inspect_project")))
            edits = self.plan(request, project)
        if not edits:
            return
        run = action("run_lua", code=Step(tuple(edits)).lua(project))
        if "Measure the audio before" in (yield run):
            yield action("measure_audio", track=edits[0].track)
            yield run
