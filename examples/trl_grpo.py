"""Train a language model with TRL's GRPO, and evaluate it like any other agent.

    tomori train sft --minutes 45 --out runs/sft
    python examples/trl_grpo.py --model runs/sft --steps 20

`MixTrainer` takes all that `GRPOTrainer` does. On a CPU, `tomori train grpo` is faster.
"""

import argparse
from pathlib import Path

from trl import GRPOConfig

from tomori_env.agents.hf.loading import load
from tomori_env.env.mix import TomoriMixEnv
from tomori_env.evaluation import evaluate
from tomori_env.training.trl_adapter import MixTrainer, dataset, environment_factory

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", required=True, help="one that sometimes earns a reward")
parser.add_argument("--steps", type=int, default=20)
parser.add_argument("--suite", default="train", help="to train on")
parser.add_argument("--max-tokens", type=int, default=512)
parser.add_argument("--out", type=Path, default=Path("runs/trl-example"))
args = parser.parse_args()
if args.out.exists():
    parser.error(f"{args.out} exists: choose a new folder")

env = TomoriMixEnv(args.suite, form="IF0", reward="project")
model, tokenizer = load(args.model, training=True)
config = GRPOConfig(
    output_dir=str(args.out),
    max_steps=args.steps,
    num_generations=4,
    per_device_train_batch_size=4,
    max_completion_length=args.max_tokens,
    learning_rate=1e-5,
    use_cpu=model.device.type == "cpu",
    bf16=False,
    logging_steps=1,
    report_to="none",
)
trainer = MixTrainer(
    model,
    args=config,
    processing_class=tokenizer,
    train_dataset=dataset(env),
    environment_factory=environment_factory(env),
)
trainer.train()
trainer.save_model()

summary = evaluate(
    f"hf:{args.out}",
    agent_options={"max_tokens": args.max_tokens},
    form="IF0",
    reward="project",
    max_steps=4,
    limit=8,
)
print(f"Reward on bench: {summary['overall']['reward']:.3f}")
