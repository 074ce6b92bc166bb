"""A checkpoint: one safetensors file of tensors and JSON, so that loading it runs no code."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from tomori_env.agents.sb3.network import Network
from tomori_env.errors import TomoriError
from tomori_env.storage import replacing

FILE = "policy.safetensors"
FORMAT = 1
"""Rises whenever the network, or what the numeric view's arrays and actions mean, changes."""
_OPTIMIZER = "optimizer."


class Record(BaseModel):
    """How a policy was trained, and for how long so far."""

    encoder: str
    measuring: bool
    settings: dict[str, Any]
    steps: int = 0
    seconds: float = 0
    cpu_seconds: float = 0


class Checkpoint(NamedTuple):
    """A policy, and what it takes to train it further."""

    record: Record
    network: Network
    optimizer: dict[int, dict[str, Tensor]]
    """The state of each of the network's parameters."""

    def save(self, folder: Path) -> None:
        tensors = dict(self.network.state_dict())
        for index, state in self.optimizer.items():
            tensors |= {f"{_OPTIMIZER}{index}.{name}": value for name, value in state.items()}
        metadata = {"format": str(FORMAT), "record": json.dumps(self.record.model_dump())}
        with replacing(folder / FILE) as scratch:
            scratch.write_bytes(save(tensors, metadata))  # save_file would ignore the umask.

    @staticmethod
    def load(path: Path) -> "Checkpoint":
        try:
            with safe_open(path, "pt") as file:
                metadata, names = file.metadata() or {}, file.keys()
                if (found := metadata.get("format")) != str(FORMAT):
                    raise TomoriError(
                        f"{path} has checkpoint format {found}, but this version reads {FORMAT}."
                    )
                tensors = {name: file.get_tensor(name).clone() for name in names}
            optimizer: dict[int, dict[str, Tensor]] = {}
            for key in [key for key in tensors if key.startswith(_OPTIMIZER)]:
                _, index, name = key.split(".")
                optimizer.setdefault(int(index), {})[name] = tensors.pop(key)
            network = Network(len(tensors["traits"]))
            network.load_state_dict(tensors)
            return Checkpoint(Record.model_validate_json(metadata["record"]), network, optimizer)
        except (SafetensorError, ValidationError, KeyError, RuntimeError) as error:
            raise TomoriError(f"{path} is damaged, or is no checkpoint: {error}") from error
