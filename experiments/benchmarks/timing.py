"""How a tool is timed."""

import re
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np

TRAINED_CASES = ("ring-8", "layered-8x10")
_LEAST_SECONDS, _MOST_SECONDS = 0.3, 4.0


class Steps(NamedTuple):
    """What a tool prepares.

    Attributes:
        gradient: Returns the outputs, and the gradient of their sum in the weights.
        train: Takes one step of Adam, and returns the loss before it.
    """

    gradient: Callable
    train: Callable | None = None


def timed(prepare):
    """Turns a function that returns `Steps` into a form, which measures them."""

    def form(problem, *arguments):
        before, start = megabytes(), perf_counter()
        steps = prepare(problem, *arguments)
        values, gradient = steps.gradient()
        figures = {
            "first": perf_counter() - start,
            "values": np.asarray(values).reshape(len(problem.rows), -1),
            "gradient": np.asarray(gradient).ravel(),
            "step": steady(steps.gradient),
            "added_megabytes": megabytes("VmHWM") - before,
        }
        if steps.train and problem.case in TRAINED_CASES:
            figures["losses"] = [float(steps.train()) for _ in range(3)]
            figures["training_step"] = steady(steps.train)
        return figures

    return form


def alternating(x, convert):
    """Returns a function that gives the batch and its reverse in turn, so that no tool can reuse a result."""
    return cycle([convert(x), convert(x[::-1])]).__next__


def steady(function, least=_LEAST_SECONDS):
    """Returns the median seconds of a call: of three or more, unless those take too long."""
    times, total = [], 0.0
    while total < (least if len(times) >= 3 else _MOST_SECONDS):
        start = perf_counter()
        function()
        times.append(perf_counter() - start)
        total += times[-1]
    return float(np.median(times))


def megabytes(entry="VmRSS"):
    """The process's resident memory or, with "VmHWM", its peak."""
    return int(re.search(rf"{entry}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
