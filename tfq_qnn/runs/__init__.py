"""Resumable sweeps: runs a function over many tasks, on local cores or on Ray, and stores each result."""

from tfq_qnn.runs.local import LocalPool
from tfq_qnn.runs.sweep import run_all

__all__ = ["LocalPool", "run_all"]
