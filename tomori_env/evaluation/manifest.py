"""What `run.json` records of a run, and how two runs differ."""

import json
import platform
from importlib.metadata import version
from typing import Any, TypeAlias

from tomori_env.audio.mixer import ENGINE_VERSION
from tomori_env.env import TomoriMixEnv
from tomori_env.evaluation.config import RunConfig
from tomori_env.tools.sandbox import sandbox_problem

Manifest: TypeAlias = dict[str, Any]

IDENTITY = ("config", "suite_checksum", "agent_sha256", "tools", "text_prompt", "versions")
"""The keys that decide results. The text prompt holds the other, and each tool's description."""

_LIBRARIES = ("gymnasium", "lupa", "numba", "numpy", "openai", "soundfile")
_LONGEST_SHOWN = 100


def versions() -> dict[str, Any]:
    """The versions that results depend on."""
    return {"tomori-env": version("tomori-env"), "engine": ENGINE_VERSION}


def manifest_of(config: RunConfig, env: TomoriMixEnv, episodes: int) -> Manifest:
    """The record of a run that is about to start."""
    return {
        "config": config.record(),
        "episodes": episodes,
        "suite_name": env.suite.name,
        "suite_checksum": env.suite.checksum,
        "agent_sha256": config.spec.checksum,
        "prompt": env.rules.prompt,
        "text_prompt": env.rules.text_prompt,
        "tools": list(env.rules.tools),
        "no_shell_because": sandbox_problem(),
        "tool_schemas": env.rules.schemas,
        "versions": versions(),
        "libraries": {"python": platform.python_version()} | {x: version(x) for x in _LIBRARIES},
        "platform": platform.platform(),
    }


def differences(first: Manifest, second: Manifest) -> list[str]:
    """How two runs differ in what decides results. A suite is its checksum, not its place."""
    old, new = (_flat({key: manifest[key] for key in IDENTITY}) for manifest in (first, second))
    lines = []
    for key in old | new:
        a, b = (json.dumps(side.get(key), ensure_ascii=False) for side in (old, new))
        if a != b and key != "config.suite":
            change = f"{a} -> {b}" if max(len(a), len(b)) < _LONGEST_SHOWN else "changed"
            lines.append(f"{key.removeprefix('config.')}: {change}")
    return lines


def _flat(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
