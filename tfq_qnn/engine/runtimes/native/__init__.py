"""Runs a plan on a CPU. Numba compiles one kernel for all plans, so a new circuit compiles nothing."""

from .runner import NativeFunction
from .workers import in_blocks

__all__ = ["NativeFunction", "in_blocks"]
