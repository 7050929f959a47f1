"""Compiles Cirq circuits and Pauli observables into TensorFlow ops under XLA. It knows no model by name."""

from .core import Engine, attach_gradient
from .planning import Plan, TooCostlyError
from .problem import Slots, SparseState

__all__ = ["Engine", "Plan", "Slots", "SparseState", "TooCostlyError", "attach_gradient"]
