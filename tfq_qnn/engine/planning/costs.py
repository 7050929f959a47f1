"""Every constant of the cost model. `experiments/measure_costs.py` measures the first group again.

Times are nanoseconds of one core in float32. Only their ratios matter, and they are fixed so that a circuit
gets the same plan on every machine.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Costs(NamedTuple):
    # The native kernel.
    multiply_add: float = 0.009
    scalar_multiply_add: float = 0.15
    cached_float: float = 0.015  # To read or write one value.
    uncached_float: float = 0.06
    moved_number: float = 0.4  # To copy one value on its own.
    instruction: float = 20.0
    waking_a_thread: float = 60_000.0

    # Set from profiles of whole plans.
    transposed_float: float = 0.05
    lane_sum: float = 0.8
    lone_sample: float = 1.35  # A factor, for the short loops of a sample that runs on its own.
    past_last_cache: float = 2.2  # A factor, for a chunk that does not fit `last_cache_bytes`.
    worth_sharing: float = 4.0  # Threads share an instruction that takes this many times `waking_a_thread`.
    task_work: float = 64.0  # A task's work, as a multiple of the time to clear and add its totals.
    small_graph_product: float = 256.0  # Multiply-adds, below which a graph's elementwise product is quicker.

    # The machine and the job that plans are made for.
    nearest_vectors: int = 512  # What the fastest cache holds.
    cached_floats: float = 2.0**18
    last_cache_bytes: float = 2.0**24
    lanes: float = 16.0
    batch: int = 32
    cores: int = 2
    calls: float = 1000.0
    writing_a_step: float = 200_000.0  # Python's time, for the step and its gradient.

    # How much is worth searching or keeping.
    searched_calls: float = 500.0  # A search may take as long as this many forward calls would.
    usual_search: float = 0.35e9  # Beyond this, only as long as `long_searched_calls` would.
    long_searched_calls: float = 20.0
    longest_search: float = 1.2e9
    annealing_move: float = 150.0
    kept_floats: float = 2.0**26  # Of one sample, before a gradient recomputes from checkpoints.


COSTS = Costs()


class Cost(NamedTuple):
    """What a way to compute something needs, forward. All but `shared_floats` are for one sample."""

    nanoseconds: float
    multiply_adds: float
    largest_floats: float
    sample_floats: float
    shared_floats: float

    @staticmethod
    def total(parts: Sequence["Cost"]) -> "Cost":
        sums = Cost(*map(sum, zip(*parts, strict=True)))
        return sums._replace(largest_floats=max(part.largest_floats for part in parts))


def shared_weight(batch: int = COSTS.batch) -> float:
    """The share of the work on the weights that falls to each sample. That work runs on one core."""
    return COSTS.cores / batch


def float_time(largest: float) -> float:
    """The time to read or write a value, in a step whose largest tensor has `largest` values."""
    return COSTS.cached_float if 2 * largest < COSTS.cached_floats else COSTS.uncached_float
