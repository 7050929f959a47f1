"""Qiskit's simulators and devices: a circuit's route and errors there, and the jobs that run it."""

from .backends import get_device
from .counts import Resources, resources
from .estimation import estimate
from .jobs import JobError
from .routing import Routing

__all__ = ["JobError", "Resources", "Routing", "estimate", "get_device", "resources"]
