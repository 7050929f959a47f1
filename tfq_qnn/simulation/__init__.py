"""A model's circuits with their encoder and noise, as a computation. Nothing here needs a framework."""

from .job import Job
from .simulator import Simulator
from .wrappers import Prepared, StraightThrough, remembering

__all__ = ["Job", "Prepared", "Simulator", "StraightThrough", "remembering"]
