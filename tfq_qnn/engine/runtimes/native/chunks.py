"""Chooses how many samples the kernel takes at a time: one alone, or some side by side in a vector."""

from math import inf

from ...planning.costs import COSTS, float_time
from ...planning.plan import Level, Plan, Product
from .writer import VECTOR_BYTES

_FEWEST_CHUNKS = 8


class ChunkSizes:
    """The choice depends on the plan and the batch alone, so results do not vary with the threads."""

    def __init__(self, plan: Plan, item_size: int, limit: float) -> None:
        self.width = VECTOR_BYTES // item_size
        floats = _live_floats(plan)
        self._alone, self._in_lanes = _sample_times(plan, self.width)
        if floats * VECTOR_BYTES > min(4 * COSTS.last_cache_bytes, limit / 16):
            self._in_lanes = inf
        elif floats * VECTOR_BYTES > COSTS.last_cache_bytes:
            self._in_lanes *= COSTS.past_last_cache
        # Longer chunks make longer loops, which pay as long as they fit a core's own cache.
        room = COSTS.cached_floats / max(floats, 1)
        self._long = [size for size in (16 * self.width, 4 * self.width) if size <= room]

    def size(self, samples: int) -> int:
        if not samples or samples * self._alone < -(-samples // self.width) * self.width * self._in_lanes:
            return 1
        return next((size for size in self._long if samples >= _FEWEST_CHUNKS * size), self.width)


def _live_floats(plan: Plan) -> int:
    """The most values of one sample that are needed at the same time."""
    sizes = [tensor.size if tensor.level is Level.SAMPLE else 0 for tensor in plan.tensors]
    last_reader = {source: step.target for step in plan.steps for source in step.sources}
    most = live = sum(sizes[tensor] for tensor in plan.inputs)
    for step in plan.steps:
        live += sizes[step.target]
        most = max(most, live)
        live -= sum(sizes[source] for source in set(step.sources) if last_reader[source] == step.target)
    return most


def _sample_times(plan: Plan, width: int) -> tuple[float, float]:
    """Estimates a sample's time in a chunk of its own, and in one lane of many."""
    alone = in_lanes = 0.0
    for step in plan.steps:
        if plan.stage(step) is not Level.SAMPLE:
            continue
        work, is_product = plan.multiply_adds(step), isinstance(step, Product)
        sizes = [plan.tensors[each].size for each in (step.target, *step.sources) if plan.per_sample(each)]
        traffic, largest = (sum(sizes), max(sizes)) if is_product else (2 * work, sizes[0])
        in_lanes += work * COSTS.multiply_add + traffic * float_time(largest * width)
        in_lanes += COSTS.instruction / width
        if is_product and largest >= width**2:
            alone += work * COSTS.multiply_add + traffic * (float_time(largest) + COSTS.transposed_float / 3)
        else:
            alone += work * (COSTS.scalar_multiply_add if is_product else COSTS.moved_number / 2)
        alone += COSTS.instruction
    return alone * COSTS.lone_sample, in_lanes
