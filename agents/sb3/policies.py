"""Trained policies from their files, as functions from an observation to the likeliest action."""

import json
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path
from pickle import UnpicklingError
from typing import NamedTuple

import torch
from cachetools import LRUCache, cached

from tomori_env.agents.sb3.checkpoint import FILE, Checkpoint
from tomori_env.agents.sb3.network import Network
from tomori_env.env.numeric import features
from tomori_env.env.numeric.encoder import DEFAULT_ENCODER, DESCRIPTIONS, Encoder, open_encoder
from tomori_env.env.numeric.view import Observation
from tomori_env.errors import TomoriError, import_extra


class Policy(NamedTuple):
    """It keeps no state, so threads may share it."""

    choose: Callable[[Observation], list[int]]
    encoder: Encoder
    measuring: bool = True


def open_policy(name: str, encoder: str | None = None) -> Policy:
    """The policy in a folder of `tomori train ppo`, or in the .zip of a plain SB3 model."""
    path = Path(name).expanduser().resolve()
    path = path / FILE if path.is_dir() else path
    if not path.is_file():
        raise TomoriError(
            f"There is no {path}. Name a folder that `tomori train ppo` wrote, or a model's .zip."
        )
    return _opened(path, path.stat().st_mtime_ns, encoder)


def greedy(network: Network) -> Callable[[Observation], list[int]]:
    """The network's likeliest action, for one observation."""

    def choose(observation: Observation) -> list[int]:
        batch = {key: torch.from_numpy(array)[None] for key, array in observation.items()}
        with torch.no_grad():
            chosen: list[int] = network(batch, greedy=True).actions[0].tolist()
        return chosen

    return choose


@cached(LRUCache(16), condition=threading.Condition())
def _opened(path: Path, modified: int, encoder_name: str | None) -> Policy:
    if path.suffix.lower() == ".zip":
        return _plain(path, open_encoder(encoder_name or DEFAULT_ENCODER))
    record, network, _ = Checkpoint.load(path)
    encoder = open_encoder(encoder_name or record.encoder)
    if encoder.size + len(DESCRIPTIONS) != len(network.traits):
        raise TomoriError(f"{path} was trained with another encoder: {record.encoder}.")
    return Policy(greedy(network), encoder, record.measuring)


def _plain(path: Path, encoder: Encoder) -> Policy:
    """`PPO.load` would unpickle parts of the file, so only its weights and plain JSON are read."""
    policies = import_extra("stable_baselines3.common.policies", "ppo")
    try:
        with zipfile.ZipFile(path) as archive, archive.open("policy.pth") as file:
            options = json.loads(archive.read("data"))["policy_kwargs"]
            weights = torch.load(file, map_location="cpu", weights_only=True)
        if options.keys() - {"net_arch"}:
            raise TomoriError(f"{path} has policy_kwargs besides net_arch, which may hold code.")
        spaces = features.observation_space(encoder.size), features.action_space()
        model = policies.MultiInputActorCriticPolicy(*spaces, lambda _: 0, **options)
        model.load_state_dict(weights)
    except (zipfile.BadZipFile, UnpicklingError, KeyError, ValueError, RuntimeError) as error:
        raise TomoriError(
            f"{path} is not a MultiInputPolicy for TomoriMixNumeric-v0 with this encoder "
            f"(-o encoder=NAME gives another): {str(error)[:300]}"
        ) from error
    lock = threading.Lock()  # SB3 keeps the last distribution in the model.

    def choose(observation: Observation) -> list[int]:
        with lock:
            return list(map(int, model.predict(observation, deterministic=True)[0]))

    return Policy(choose, encoder)
