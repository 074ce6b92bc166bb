"""The chance baseline: a plausible edit, chosen without reading the request."""

import random
from collections.abc import Sequence

from tomori_env.agents.planned import PlannedAgent
from tomori_env.bench_cases.edits import Edit, Remove
from tomori_env.env.usual import STEPS, inserted, moved
from tomori_env.project import Project

_REMOVAL_CHANCE = 0.1


class RandomAgent(PlannedAgent):
    """Moves a random control of a random track by about the usual amount, and delivers.

    It inserts the control's effect if the track lacks it, and now and then removes it instead.
    Its actions depend only on `seed` and on the project that it is shown.
    """

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        self._seed = seed

    def plan(self, request: str, project: Project) -> Sequence[Edit]:
        if not project.tracks:
            return []
        chains = [(track.name, [fx.name for fx in track.effects]) for track in project.tracks]
        dice = random.Random(f"{self._seed} {chains}")
        track = dice.randrange(len(chains))
        effect, control = dice.choice(list(STEPS))
        steps = dice.choice((-1, 1)) * dice.uniform(0.5, 2)
        if effect and effect not in chains[track][1]:
            return [inserted(track, effect, {control: steps})]
        if effect and dice.random() < _REMOVAL_CHANCE:
            return [Remove(track, effect)]
        return [moved(project, track, effect, control, steps)]
