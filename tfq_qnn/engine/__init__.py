"""Compiles Cirq circuits and Pauli observables into TensorFlow ops under XLA. It knows no model by name."""

from .angles import Angles
from .core import Engine, expectations_of
from .matrices import unitary_function
from .planning import Plan, TooCostlyError, memory_limit
from .problem import Slots, SparseState
from .sampling import basis_groups
from .tracing import OneCall, attach_gradient, is_under_xla, sizes

__all__ = [
    "Angles",
    "Engine",
    "OneCall",
    "Plan",
    "Slots",
    "SparseState",
    "TooCostlyError",
    "attach_gradient",
    "basis_groups",
    "expectations_of",
    "is_under_xla",
    "memory_limit",
    "sizes",
    "unitary_function",
]
