"""Fitting and pruning a graph of REAPER's effects to a finished mix."""

from tomori_env.bench_cases.fitting.search import fit

__all__ = ["fit"]
