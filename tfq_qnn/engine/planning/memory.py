"""The limit on working memory."""

import os

MEMORY_VARIABLE = "TFQ_QNN_MEMORY_GB"
_DEFAULT_GIGABYTES = 4


class TooCostlyError(ValueError):
    """The circuit cannot be simulated within the memory limit."""


def memory_limit() -> float:
    """The limit in bytes."""
    text = os.environ.get(MEMORY_VARIABLE, str(_DEFAULT_GIGABYTES))
    try:
        if float(text) > 0:
            return min(float(text), 1e9) * 1e9
    except ValueError:
        pass
    raise ValueError(f"{MEMORY_VARIABLE} must be a positive number of gigabytes; got {text!r}.")


def check_fits(needed: float, limit: float, multiply_adds: float = 0) -> None:
    """Raises TooCostlyError if one sample needs more bytes than the limit."""
    if needed > limit:
        # The largest estimates are cut short, so they are only lower bounds.
        qualifier = "about" if needed < 2.0**64 else "over"
        work = f" and {multiply_adds:.2g} multiply-adds" if multiply_adds else ""
        raise TooCostlyError(
            f"Simulating this circuit would need {qualifier} {needed / 1e9:.3g} GB{work} for one sample; the "
            f"limit is {limit / 1e9:.3g} GB. Use fewer qubits or a thinner circuit such as a tree, or raise "
            f"the limit with {MEMORY_VARIABLE}."
        )
