"""Compiles Cirq circuits and Pauli observables into TensorFlow ops under XLA. It knows no model by name."""

from .angles import Angles
from .core import Engine, attach_gradient, expectations_of
from .matrices import unitary_function
from .planning import Plan, TooCostlyError, memory_limit
from .problem import Slots, SparseState
from .program import is_under_xla
from .sampling import basis_groups

__all__ = [
    "Angles",
    "Engine",
    "Plan",
    "Slots",
    "SparseState",
    "TooCostlyError",
    "attach_gradient",
    "basis_groups",
    "expectations_of",
    "is_under_xla",
    "memory_limit",
    "unitary_function",
]
