"""A run as a web page that opens from disk."""

from tomori_env.evaluation.report.page import write_report

__all__ = ["write_report"]
