"""Everything that decides a run's results."""

import hashlib
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from tomori_env.agents.registry import AgentSpec
from tomori_env.env import TomoriMixEnv
from tomori_env.errors import TomoriError
from tomori_env.evaluation.credentials import redacted
from tomori_env.evaluation.episode import Budget
from tomori_env.rewards import RewardConfig
from tomori_env.session import Rules

_NOT_FOR_THE_ENVIRONMENT = {
    *("agent", "agent_options", "reward", "limit", "repeats", "seed", "max_tokens", "max_seconds")
}


class RunConfig(BaseModel):
    """The options of `tomori eval` that results depend on. Most are those of `TomoriMixEnv`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    agent: str
    agent_options: dict[str, JsonValue] = {}
    suite: str = "bench"
    form: str | None = None
    language: str = "en"
    family: str | None = None
    difficulty: str | None = None
    subset: bool = False
    limit: int | None = Field(None, ge=1, le=1_000_000)
    repeats: int = Field(1, ge=1, le=1000)
    seed: int = 0
    backend: str = "embedded"
    workflow: str = Rules.workflow
    reward: RewardConfig = RewardConfig()
    max_steps: int = Rules.max_steps
    script_timeout_s: float = Rules.script_timeout_s
    max_tokens: int | None = Field(None, ge=1)
    max_seconds: float | None = Field(None, gt=0)

    @staticmethod
    def of(**options: Any) -> "RunConfig":
        try:
            return RunConfig(**options)
        except ValidationError as error:
            problems = (f"{e['loc'][0]}: {e['msg']}" for e in error.errors())
            raise TomoriError(f"Bad options. {'; '.join(problems)}") from None

    @property
    def spec(self) -> AgentSpec:
        return AgentSpec(self.agent, self.agent_options)

    @property
    def budget(self) -> Budget:
        return Budget(self.max_tokens, self.max_seconds)

    def environment(self) -> TomoriMixEnv:
        return TomoriMixEnv(reward=self.reward, **self.model_dump(exclude=_NOT_FOR_THE_ENVIRONMENT))

    def seed_of(self, case: str, repeat: int) -> int:
        """An episode's seed, which depends on nothing else in the run."""
        digest = hashlib.sha256(f"{self.seed} {case} {repeat}".encode()).digest()
        return int.from_bytes(digest[:4]) >> 1

    def record(self) -> dict[str, Any]:
        """As plain data, without credentials."""
        options = redacted(self.agent_options)
        return self.model_dump() | {"agent_options": options, "reward": asdict(self.reward)}
