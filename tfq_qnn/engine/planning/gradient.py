"""Differentiates a plan in reverse mode. The result is again a plan, so it can be differentiated too."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import sqrt

from .costs import COSTS
from .plan import Apply, Entries, Function, Level, Plan, Product, Step, Sum, Term
from .tape import Tape
from .tensors import Tensor, entries, shifted, weighted_sum

_ONE = entries([0], [0])

# Each derivative from the argument, the value and the parameter. The other functions are flat.
_DERIVATIVES: dict[Function, Callable[[Tensor, Tensor, float], Tensor]] = {
    Function.SIN: lambda x, y, p: x.apply(Function.COS),
    Function.COS: lambda x, y, p: weighted_sum((-1, x.apply(Function.SIN))),
    Function.TAN: lambda x, y, p: shifted(y * y, 1),
    Function.ARCSIN: lambda x, y, p: shifted(x * x, 1, -1).apply(Function.POWER, -0.5),
    Function.ARCCOS: lambda x, y, p: weighted_sum((-1, shifted(x * x, 1, -1).apply(Function.POWER, -0.5))),
    Function.ARCTAN: lambda x, y, p: shifted(x * x, 1).apply(Function.POWER, -1),
    Function.TANH: lambda x, y, p: shifted(y * y, 1, -1),
    Function.EXP: lambda x, y, p: y,
    Function.LOG: lambda x, y, p: x.apply(Function.POWER, -1),
    Function.NOT_BELOW_ZERO: lambda x, y, p: shifted(x, 1, 0),
    Function.ABS: lambda x, y, p: x.apply(Function.SIGN),
    Function.POWER: lambda x, y, p: weighted_sum((p, x.apply(Function.POWER, p - 1 if p else 0))),
}


def gradient(plan: Plan, wanted: Sequence[int], with_values: bool = False) -> Plan:
    """Returns the plan from `(*inputs, *slopes of the outputs)` to the slopes of the `wanted` inputs.

    With `with_values`, the outputs themselves come first.
    """
    return _Reverse(plan, [plan.inputs[position] for position in wanted]).finish(with_values)


class _Reverse:
    def __init__(self, plan: Plan, sources: Sequence[int]) -> None:
        self._plan, self._sources, self._tape = plan, sources, Tape(plan)
        self._varying = set(sources)
        for step in plan.steps:
            is_flat = isinstance(step, Apply) and step.function not in _DERIVATIVES
            if not is_flat and not self._varying.isdisjoint(step.sources):
                self._varying.add(step.target)
        # What adds up to each tensor's slope.
        self._terms: dict[int, list[Term]] = defaultdict(list)
        for output in plan.outputs:
            self._add(output, self._tape.input(plan.tensors[output].shape, plan.per_sample(output)))

    def finish(self, with_values: bool) -> Plan:
        *earlier, last = segments = _segments(self._plan)
        checkpoints = set(self._plan.outputs)
        for segment in segments:
            own = {step.target for step in segment}
            checkpoints.update(source for step in segment for source in step.sources if source not in own)
        self._go_back(last, {})
        for segment in reversed(earlier):
            self._go_back(segment, self._recompute(segment, checkpoints))
        slopes = [self._slope(source) for source in self._sources]
        return self._tape.plan([*self._plan.outputs, *slopes] if with_values else slopes)

    def _recompute(self, segment: Sequence[Step], checkpoints: set[int]) -> dict[int, int]:
        """Repeats a segment's steps on the samples, and returns the new number of each of their tensors."""
        again: dict[int, int] = {}
        for step in segment:
            if self._plan.per_sample(step.target) and step.target not in checkpoints:
                again[step.target] = self._tape.declare(*self._plan.tensors[step.target])
                self._tape.steps.append(_renumbered(step, again))
        return again

    def _go_back(self, steps: Sequence[Step], again: dict[int, int]) -> None:
        for step in reversed(steps):
            if step.target not in self._terms or step.target not in self._varying:
                continue
            slope = self._slope(step.target)
            if isinstance(step, Product):
                self._through_product(step, slope, again)
            elif isinstance(step, Sum):
                for source, *axes, (targets, sources, coefficients) in step.terms:
                    back = Term(
                        slope, axes[2], axes[3], axes[0], axes[1], Entries(sources, targets, coefficients)
                    )
                    self._terms[source].append(back)
            else:
                x, y = (self._whole(again.get(tensor, tensor)) for tensor in (step.source, step.target))
                derivative = _DERIVATIVES[step.function](x, y, step.parameter)
                self._add(step.source, (self._whole(slope) * derivative).number)

    def _through_product(self, step: Product, slope: int, again: dict[int, int]) -> None:
        sides = [(step.a, step.a_labels), (step.b, step.b_labels)]
        if sides[0] == sides[1]:  # A square, as in a probability.
            slope = weighted_sum((2, self._whole(slope))).number
        # The smaller slope first: after it, the larger operand's memory is free for its own.
        sides.sort(key=lambda side: self._plan.tensors[side[0]].size)
        for (own, own_labels), (other, other_labels) in dict.fromkeys([tuple(sides), tuple(sides[::-1])]):
            if own in self._varying:
                labels = own_labels, step.target_labels, other_labels
                value = again.get(other, other)
                self._add(own, self._tape.product(slope, value, labels, self._plan.per_sample(own)))

    def _add(self, tensor: int, slope: int) -> None:
        axes = tuple(range(len(self._plan.tensors[tensor].shape)))
        self._terms[tensor].append(Term(slope, (), axes, (), axes, _ONE))

    def _slope(self, tensor: int) -> int:
        terms = self._terms.pop(tensor, [])
        if len(terms) == 1 and terms[0].entries is _ONE:
            return terms[0].source
        return self._tape.sum(terms, self._plan.tensors[tensor].shape, self._plan.per_sample(tensor))

    def _whole(self, tensor: int) -> Tensor:
        return Tensor(self._tape, tensor, {"all": tuple(range(len(self._tape.tensors[tensor].shape)))})


def stored_floats(total: float, largest: float) -> float:
    """How many values of a sample a gradient keeps between checkpoints, of the `total` that it needs."""
    return min(total, max(COSTS.kept_floats, sqrt(total * largest)))


def _segments(plan: Plan) -> list[list[Step]]:
    """Cuts a deep plan into runs of steps. Only what passes from one to another is kept for the way back."""
    tensors = [plan.tensors[step.target] for step in plan.steps]
    sizes = [tensor.size if tensor.level is Level.SAMPLE else 0 for tensor in tensors]
    limit = stored_floats(sum(sizes), max(sizes, default=0))
    segments: list[list[Step]] = [[]]
    filled = 0
    for step, size in zip(plan.steps, sizes, strict=True):
        if filled + size > limit:
            segments.append([])
            filled = 0
        segments[-1].append(step)
        filled += size
    return segments


def _renumbered(step: Step, numbers: dict[int, int]) -> Step:
    def new(tensor: int) -> int:
        return numbers.get(tensor, tensor)

    if isinstance(step, Product):
        return step._replace(target=new(step.target), a=new(step.a), b=new(step.b))
    if isinstance(step, Sum):
        return Sum(new(step.target), tuple(term._replace(source=new(term.source)) for term in step.terms))
    return step._replace(target=new(step.target), source=new(step.source))
