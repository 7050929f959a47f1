"""Runs a plan on a CPU. Numba compiles one kernel for all plans, so a new circuit compiles nothing."""

from .runner import NativeFunction

__all__ = ["NativeFunction"]
