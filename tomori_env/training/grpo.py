"""GRPO through TRL: groups of rollouts on one case, and a step towards the better ones."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel, PrinterCallback, TrainerCallback, TrainerControl
from trl.trainer.grpo_config import GRPOConfig

from tomori_env.agents.hf.generation import Generator, Job
from tomori_env.agents.hf.loading import context_of, load
from tomori_env.agents.hf.prefixes import common_length
from tomori_env.env.mix import TomoriMixEnv
from tomori_env.errors import TomoriError
from tomori_env.tools.editing import DELIVER, DELIVERED
from tomori_env.training.likelihood import Example, freeze, log_likelihoods, typical_size
from tomori_env.training.model_folder import ModelFolder, rate_share
from tomori_env.training.trl_adapter import MixTrainer, dataset, environment_factory

_RELATIVE_RATE = 2e-4
_LOGGED = {
    "reward": "reward",
    "reward_std": "reward_std",
    "frac_reward_zero_std": "flat_groups",
    "grad_norm": "gradient_norm",
    "completions/mean_length": "tokens_written",
}


def reinforce(
    model: str,
    out: str | Path,
    *,
    minutes: float,
    steps: int | None = None,
    groups: int = 4,
    group_size: int = 8,
    max_tokens: int = 1024,
    learning_rate: float | None = None,
    frozen: float = 0.5,
    device: str | None = None,
    seed: int = 0,
    show: Callable[[dict[str, float]], None] = lambda row: None,
    **environment: Any,
) -> dict[str, Any]:
    """Train a model into the folder `out`, and return the record of it.

    Args:
        model: A folder, or a name on the hub. It learns only if it sometimes earns a reward.
        out: New or empty. It then loads as `hf:PATH`.
        minutes: Of training.
        steps: Ends training sooner.
        groups: Cases in a step.
        group_size: Rollouts of each.
        max_tokens: Of one rollout, with its tools' results.
        learning_rate: At its peak. By default, in proportion to the size of the weights.
        frozen: The share of the layers, lowest first, that stay as they are.
        device: By default, a GPU if there is one.
        seed: Chooses the cases and the samples.
        show: Is given each step's figures.
        **environment: Keywords of `TomoriMixEnv`. Default: IF0 of `train`, without audio scores.
    """
    environment = {"suite": "train", "form": "IF0", "reward": "project"} | environment
    folder, env = ModelFolder(out, minutes, steps), TomoriMixEnv(**environment)
    network, tokenizer = load(model, device=device, training=True)
    weights = freeze(network, frozen)
    peak = learning_rate or _RELATIVE_RATE * typical_size(weights)
    sizes = {"groups": groups, "group_size": group_size, "max_tokens": max_tokens}
    trainer = SharingTrainer(
        network,
        args=_config(network, out, peak, seed, **sizes),
        processing_class=tokenizer,
        train_dataset=dataset(env, seed),
        environment_factory=environment_factory(env),
        callbacks=[_Clock(folder, peak, show)],
    )
    trainer.remove_callback(PrinterCallback)
    settings = {"learning_rate": peak, "frozen": frozen, "seed": seed, "environment": environment}
    with folder.training(network, tokenizer, {"recipe": "grpo", "model": model} | sizes | settings):
        trainer.train()
    return folder.record


def _config(
    model: PreTrainedModel,
    out: str | Path,
    learning_rate: float,
    seed: int,
    *,
    groups: int,
    group_size: int,
    max_tokens: int,
) -> GRPOConfig:
    config = GRPOConfig(
        output_dir=str(out),
        per_device_train_batch_size=groups * group_size,
        num_generations=group_size,
        max_completion_length=max_tokens,
        learning_rate=learning_rate,
        max_steps=sys.maxsize,  # The clock ends the run, and sets the learning rate.
        lr_scheduler_type="constant",
        scale_rewards="none",  # Or a rounding error between two rollouts would count in full.
        shuffle_dataset=False,
        disable_dropout=True,
        activation_checkpointing=False,
        pad_to_multiple_of=None,
        use_cpu=model.device.type == "cpu",
        bf16=False,
        seed=seed,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    if config.n_gpu > 1 or config.world_size > 1 or (model.device.index or 0) > 0:
        raise TomoriError("This recipe uses one GPU: choose it with CUDA_VISIBLE_DEVICES.")
    return config


class SharingTrainer(MixTrainer):
    """Computes what a group's rollouts have in common once, to sample and to learn.

    Its gradient is that of TRL's default loss, for one update a batch and no KL term.
    """

    model: PreTrainedModel
    max_completion_length: int
    _get_tool_suffix_ids: Callable[..., list[int]]

    def _generate(self, prompts: list[Any]) -> Any:
        self._generator = Generator(self.model, self.eos_token_ids, temperature=1.0)
        self._dice = Random(f"{self.args.seed} {self.state.global_step}")
        try:
            return super()._generate(prompts)
        finally:
            del self._generator

    def _generate_single_turn(self, prompt_ids: list[list[int]], *_: Any, **__: Any) -> Any:
        """TRL knows of no end to an episode, and would ask for a reply to its last result."""
        result = {"role": "tool", "name": DELIVER.name, "content": DELIVERED}
        end, context = self._get_tool_suffix_ids([result]), context_of(self.model)
        if (longest := max(map(len, prompt_ids))) >= context:
            raise TomoriError(f"A prompt takes {longest:,} tokens, of the model's {context:,}.")
        jobs = {
            at: Job(ids, min(self.max_completion_length, context - len(ids)), self._dice)
            for at, ids in enumerate(prompt_ids)
            if ids[-len(end) :] != end
        }
        written = dict(zip(jobs, self._generator.complete(list(jobs.values())), strict=True))
        return [written.get(at, []) for at in range(len(prompt_ids))], None, None

    def compute_loss(self, model: Any, inputs: dict[str, Any], *_: Any, **__: Any) -> Tensor:
        """Each group's gradient is taken at once, so that memory holds only one."""
        total = 0.0
        for group in _groups(inputs):
            for part in log_likelihoods(self.model, list(group)):
                gain = sum(group[example] * own.sum() for example, own, _ in part)
                loss = -gain / inputs["num_items_in_batch"]
                loss.backward()
                total += loss.item()
        return torch.tensor(total, device=self.model.device, requires_grad=True)


def _groups(inputs: dict[str, Any]) -> Iterator[dict[Example, float]]:
    """For each case whose rewards differ, its distinct rollouts and their summed advantages."""
    groups: dict[tuple[int, ...], dict[Example, float]] = defaultdict(lambda: defaultdict(float))
    for row, advantage in enumerate(inputs["advantages"].tolist()):
        prompt = tuple(inputs["prompt_ids"][row][inputs["prompt_mask"][row] > 0].tolist())
        real = inputs["completion_mask"][row] > 0
        own = inputs["tool_mask"][row][real].nonzero()[:, 0] + len(prompt)
        tokens = prompt + tuple(inputs["completion_ids"][row][real].tolist())
        groups[prompt][Example(tokens, tuple(own.tolist()))] += advantage
    for group in groups.values():
        # Advantages sum to 0, so the tokens that all rollouts begin with have no gradient.
        shared = common_length([example.tokens for example in group])
        parted = {
            Example(tokens, tuple(at for at in own if at >= shared)): advantage
            for (tokens, own), advantage in group.items()
            if abs(advantage) > 1e-5 and own[-1] >= shared
        }
        if parted:
            yield parted


class _Clock(TrainerCallback):
    def __init__(
        self, folder: ModelFolder, peak: float, show: Callable[[dict[str, float]], None]
    ) -> None:
        self._folder, self._peak, self._show = folder, peak, show

    def on_step_begin(self, *_: Any, **given: Any) -> None:
        for group in given["optimizer"].param_groups:
            group["lr"] = self._peak * rate_share(self._folder.progress)

    def on_log(self, args: Any, state: Any, control: TrainerControl, **given: Any) -> None:
        if "reward" in (logs := given["logs"]):
            self._show(self._folder.log({ours: logs[name] for name, ours in _LOGGED.items()}))
            control.should_training_stop = self._folder.progress >= 1
