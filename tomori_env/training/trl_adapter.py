"""The environment as TRL's `environment_factory` takes it, and a trainer to go with it."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from datasets import IterableDataset  # type: ignore[import-untyped]
from trl.trainer.grpo_trainer import GRPOTrainer

from tomori_env.env.mix import TomoriMixEnv
from tomori_env.tools.actions import action
from tomori_env.tools.tool import Tool
from tomori_env.training.sft_examples import mixed_cases


class Rollout:
    """One episode at a time. TRL takes every public method but these two for a tool."""

    def __init__(self, env: TomoriMixEnv) -> None:
        self.env = env.copy()
        self._reward = 0.0
        self._failure: Exception | None = None

    def reset(self, case: str, **_: Any) -> str:
        """Start on the case that the dataset's row names, so that a group shares it."""
        self._reward, self._failure = 0.0, None
        return self.env.reset(options={"case": case})[0]

    def get_reward(self) -> float:
        """The episode's return. One that was never delivered is scored as it stands."""
        self._call("deliver")
        if self._failure:
            raise self._failure
        return self._reward

    def _call(self, name: str, /, **arguments: Any) -> str:
        if self.env.session.finished or self._failure:
            return "Not run: the project has been delivered."
        try:
            observation, reward, *_ = self.env.step(action(name, **arguments))
        except Exception as error:
            # It is not the policy's, but TRL would show it to the policy and score the episode.
            self._failure = error
            raise
        self._reward += reward
        return observation


def environment_factory(env: TomoriMixEnv) -> Callable[[], Rollout]:
    """Makes copies of `env` that have a method for each tool of its workflow."""
    methods = {name: _method(tool) for name, tool in env.rules.tools.items()}
    return partial(type("TomoriMix", (Rollout,), methods), env)


def _method(tool: Tool[Any]) -> Callable[..., str]:
    """TRL reads the signature and docstring. The session checks the arguments."""

    def method(self: Rollout, /, **arguments: Any) -> str:
        return self._call(tool.name, **arguments)

    fields, Parameter = tool.arguments.model_fields, inspect.Parameter
    parameters = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=Parameter.empty if field.is_required() else None,
            annotation=field.annotation,
        )
        for name, field in fields.items()
    ]
    described = "".join(f"\n    {name}: {field.description}" for name, field in fields.items())
    method.__name__ = tool.name
    method.__doc__ = tool.description + (f"\n\nArgs:{described}" if fields else "")
    method.__annotations__ = {name: field.annotation for name, field in fields.items()}
    own = Parameter("self", Parameter.POSITIONAL_ONLY)
    method.__signature__ = inspect.Signature([own, *parameters])  # type: ignore[attr-defined]
    return method


def dataset(env: TomoriMixEnv, seed: int = 0) -> IterableDataset:
    """Cases of `env`'s suite without end. `Rollout.reset` fills in each one's empty message."""
    prompt = [{"role": "system", "content": env.rules.prompt}, {"role": "user", "content": ""}]

    def rows() -> Iterator[dict[str, Any]]:
        return ({"prompt": prompt, "case": case.id} for case in mixed_cases(env.suite, seed))

    return IterableDataset.from_generator(rows)


class MixTrainer(GRPOTrainer):
    """TRL's trainer, with the prompt and the errors that the model gets in `tomori eval`.

    TRL's own would sort and rewrite the tools' schemas, and answer an unknown tool itself.
    """

    environments: Any
    processing_class: Any
    _env_tools: Any
    _sync_tool_dicts: Any

    def __init__(
        self, *arguments: Any, environment_factory: Callable[[], Any], **options: Any
    ) -> None:
        options["environment_factory"] = environment_factory
        super().__init__(*arguments, **options)
        self._env_tools[None] = environment_factory().env.rules.schemas
        if self.chat_template:  # TRL has replaced one that rewrites earlier turns: save that one.
            self.processing_class.chat_template = self.chat_template

    def _tool_call_loop(self, *arguments: Any) -> Any:
        self._sync_tool_dicts = [_AnyTool(rollout) for rollout in self.environments]
        return super()._tool_call_loop(*arguments)  # type: ignore[no-untyped-call]


class _AnyTool:
    def __init__(self, rollout: Rollout) -> None:
        self._rollout = rollout

    def __contains__(self, name: str) -> bool:
        return True

    def __getitem__(self, name: str) -> Callable[..., str]:
        return partial(self._rollout._call, name)
