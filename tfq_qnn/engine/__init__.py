"""Turns Cirq circuits and observables into plans, and runs those. It imports no framework."""

from .computation import Computation, Shape
from .core import Engine, JointOutcomes, Summary, angle_computation
from .methods.matrices import unitary_function
from .planning.memory import TooCostlyError, memory_limit
from .problem import SparseState, expectations_of
from .runtimes.operations import NUMPY, Operations
from .sampling import basis_groups

__all__ = [
    "NUMPY",
    "Computation",
    "Engine",
    "JointOutcomes",
    "Operations",
    "Shape",
    "SparseState",
    "Summary",
    "TooCostlyError",
    "angle_computation",
    "basis_groups",
    "expectations_of",
    "memory_limit",
    "unitary_function",
]
