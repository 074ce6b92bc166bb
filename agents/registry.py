"""Agents by name. A spec is plain data, so any process can make an episode's agent from it."""

import hashlib
import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from tomori_env.agents.protocol import Agent
from tomori_env.bench_cases.case import Case
from tomori_env.errors import TomoriError
from tomori_env.session import Rules
from tomori_env.storage import checksum
from tomori_env.tools.workflows import workflow_named

BASELINES = {
    "oracle": "scripted:OracleAgent",
    "noop": "scripted:NoopAgent",
    "random": "random:RandomAgent",
    "rules": "rules:RulesAgent",
}
MODELS = {
    "openai": "openai:OpenAIAgent",
    "hf": "hf.agent:HFAgent",
    "sb3": "sb3:SB3Agent",
}
"""Agents named `KIND:MODEL`. The model is their first argument."""

SPECS = ", ".join([*BASELINES, *(f"{kind}:MODEL" for kind in MODELS)]) + " or module:Class"


@dataclass(frozen=True)
class AgentSpec:
    """An agent's name, one of `SPECS`, and keywords of its own, such as `base_url`."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _target(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return AgentSpec, (self.name, dict(self.options))

    @property
    def is_model(self) -> bool:
        return self.name.partition(":")[0] in MODELS

    @property
    def source(self) -> Path | None:
        """The file that a `module:Class` spec names."""
        if self.is_model or self.name in BASELINES:
            return None
        file = getattr(_import(self.name.partition(":")[0]), "__file__", None)
        return Path(file) if file else None

    @property
    def checksum(self) -> str | None:
        """Of the files that the name stands for: a module, or a checkpoint on this machine."""
        kind, _, model = self.name.partition(":")
        local = self.is_model and kind != "openai"
        if not (place := Path(model).expanduser() if local else self.source):
            return None
        files = sorted(place.glob("[!.]*")) if place.is_dir() else [place]
        checksums = "".join(checksum(file) for file in files if file.is_file())
        return hashlib.sha256(checksums.encode()).hexdigest() if checksums else None

    @cached_property
    def factory(self) -> Callable[..., Agent]:
        factory = _load(_target(self.name))
        return partial(factory, self.name.partition(":")[2]) if self.is_model else factory

    def create(self, rules: Rules, *, seed: int = 0, case: Case | None = None) -> Agent:
        """An agent for one episode. Only the oracle is given the case."""
        factory = self.factory
        offered: dict[str, Any] = {
            "prompt": rules.prompt,
            "tools": rules.schemas,
            "text_prompt": rules.text_prompt,
            "seed": seed,
        }
        if self.name == "oracle":
            if case is None:
                raise TomoriError("The oracle plays a case's solution, so it needs a case.")
            if self.options:
                raise TomoriError(f"The oracle takes no options: {', '.join(self.options)}.")
            offered |= {"case": case, "measure_first": workflow_named(rules.workflow).measure_first}
        try:
            signature = inspect.signature(factory)
            takes_all = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
            keywords = {k: v for k, v in offered.items() if takes_all or k in signature.parameters}
            keywords |= self.options
            signature.bind(**keywords)
        except (TypeError, ValueError) as error:
            raise TomoriError(f"Cannot make the agent {self.name}: {error}") from error
        agent = factory(**keywords)
        if not isinstance(agent, Agent):
            raise TomoriError(f"{self.name} is not an agent: it has no act(observation) method.")
        return agent


def _target(name: str) -> str:
    """The `module:Class` that a name stands for."""
    kind, _, argument = name.partition(":")
    if name in BASELINES:
        return f"{__package__}.{BASELINES[name]}"
    if kind in MODELS and argument:
        return f"{__package__}.{MODELS[kind]}"
    if all(part.isidentifier() for part in (*kind.split("."), argument)):
        return name
    raise TomoriError(f"The agent must be {SPECS}, not {name!r}")


def _load(name: str) -> Callable[..., Agent]:
    module, _, attribute = name.partition(":")
    factory: Callable[..., Agent] | None = getattr(_import(module), attribute, None)
    if not callable(factory):
        raise TomoriError(f"The module {module} has no class or function {attribute}.")
    return factory


def _import(module: str) -> Any:
    """Import an installed module, or else one in the working directory."""
    if not module.startswith("tomori_env.") and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise TomoriError(
            f"No module {module} is installed or in the working directory. The agent must be "
            f"{SPECS}."
        ) from error
