"""The agent: it reads text through the numeric view, and writes the Lua that its policy chooses."""

from collections.abc import Mapping, Sequence
from typing import Any

from tomori_env.env.numeric.view import MAX_STEPS, NumericView
from tomori_env.errors import import_extra
from tomori_env.tools.actions import action


class SB3Agent:
    """Takes its policy's likeliest action, and delivers after at most `MAX_STEPS`.

    Args:
        path: A folder that `tomori train ppo` wrote, or a plain SB3 model's .zip.
        tools: The workflow's schemas, which say whether it may measure.
        encoder: The sentence encoder, if it has moved, or for a .zip, if it is not the default.
    """

    def __init__(
        self, path: str, *, tools: Sequence[Mapping[str, Any]] = (), encoder: str | None = None
    ) -> None:
        import_extra("torch", "ppo")
        import_extra("safetensors", "ppo")
        from tomori_env.agents.sb3.policies import open_policy

        self._policy = open_policy(path, encoder)
        offered = not tools or any(tool["function"]["name"] == "measure_audio" for tool in tools)
        self._can_measure = offered and self._policy.measuring
        self._view: NumericView | None = None

    def act(self, observation: str) -> str:
        if self._view is None:
            encoder = self._policy.encoder
            self._view = NumericView(observation, encoder, can_measure=self._can_measure)
            self._view.steps_left = min(self._view.steps_left, MAX_STEPS)
        else:
            self._view.read(observation)
        if self._view.steps_left <= 0:
            return action("deliver")
        return self._view.compile(self._policy.choose(self._view.observe()))
