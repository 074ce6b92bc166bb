"""What every policy implements."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class Agent(Protocol):
    """A policy for one episode. It sees observations, and never `info` or the reward.

    Its class, or any other factory, is called with those of these keywords that it accepts:
    `prompt` (the workflow's system prompt), `tools` (their JSON schemas), `text_prompt` (the prompt
    with the tools in words) and `seed`. An agent may expose `messages` and `usage`, which runs
    record.
    """

    def act(self, observation: str) -> str:
        """The next action: tool calls as text."""
