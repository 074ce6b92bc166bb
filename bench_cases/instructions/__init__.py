"""The requests that ask for a step: three forms, in English and Chinese."""

from tomori_env.bench_cases.instructions.phrasebook import SPLITS, Split
from tomori_env.bench_cases.instructions.request import write_request

__all__ = ["SPLITS", "Split", "write_request"]
