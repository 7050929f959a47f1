"""Chooses the cheapest exact method for each head, and writes the plan."""

import sys
from collections.abc import Sequence
from math import inf
from time import process_time
from typing import NamedTuple

import numpy as np

from .lowering.fusion import light_cone
from .methods import METHODS, Method
from .methods.given import OUTPUT, Given
from .methods.method import Candidate
from .planning.costs import COSTS, Cost
from .planning.gradient import stored_floats
from .planning.memory import TooCostlyError, check_fits
from .planning.plan import Function, Plan
from .planning.tensors import concatenate, flattened
from .problem import Head, Outcomes, Problem

# Each round of the search: its share of the time, how many candidates enter, and how far they may lag.
_ROUNDS = (0.15, 12, inf), (0.25, 4, 4), (0.6, 2, 1.3)
_QUIET_SECONDS = 3


class Choice(NamedTuple):
    plan: Plan
    methods: list[str]
    cost: Cost


def choose(problem: Problem, floats: float, item_size: int, names: Sequence[str] = tuple(METHODS)) -> Choice:
    """Plans a problem with the named methods, in a memory of `floats` values.

    Raises:
        TooCostlyError: One sample would not fit, or none of the methods can compute a head.
    """
    methods = [METHODS[name](problem) for name in names]
    chosen: dict[Method, list[tuple[Candidate, range]]] = {}
    start, patience = 0, _Patience(problem)
    for gates, readout in problem.heads:
        head = Head(light_cone(gates, readout.qubits), readout)
        method, candidate = _cheapest(methods, head, floats, problem.batch, len(problem.heads), patience)
        check_fits(_floats(candidate.cost) * item_size, floats * item_size, candidate.cost.multiply_adds)
        chosen.setdefault(method, []).append((candidate, range(start, start + readout.size)))
        start += readout.size
    cost = Cost.total([candidate.cost for pairs in chosen.values() for candidate, _ in pairs])
    check_fits(_floats(cost) * item_size, floats * item_size, cost.multiply_adds)
    given = Given(problem)
    parts = [method.write([candidate for candidate, _ in pairs], given) for method, pairs in chosen.items()]
    order = np.argsort([place for pairs in chosen.values() for _, places in pairs for place in places])
    outputs = concatenate(parts, OUTPUT, order).for_each_sample()
    if all(isinstance(head.readout, Outcomes) for head in problem.heads):
        outputs = outputs.apply(Function.NOT_BELOW_ZERO)
    return Choice(given.tape.plan([flattened(outputs, OUTPUT)]), [method.name for method in chosen], cost)


class _Patience:
    """Says once that planning is still going on, if it takes long."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._deadline = problem, process_time() + _QUIET_SECONDS

    def check(self) -> None:
        if process_time() > self._deadline:
            self._deadline, gates = inf, sum(len(head.gates) for head in self._problem.heads)
            print(
                f"tfq_qnn: still planning {gates:,} gates on {self._problem.qubits} qubits", file=sys.stderr
            )


def _cheapest(
    methods: Sequence[Method], head: Head, floats: float, batch: int, heads: int, patience: _Patience
) -> tuple[Method, Candidate]:
    """Searches all candidates briefly, then the better ones for longer, as far as their cost repays it."""
    offers: list[tuple[Method, Candidate]] = []
    for method in methods:
        if all(candidate.cost.nanoseconds > method.least_time(head) for _, candidate in offers):
            offers += [(method, candidate) for candidate in method.candidates(head)]
        patience.check()
    if not offers:
        reasons = "; ".join(f"the {method.name} method {method.needs}" for method in methods)
        raise TooCostlyError(f"This circuit cannot be simulated: {reasons}.")

    def rank(offer: tuple[Method, Candidate]) -> tuple[bool, float]:
        cost = offer[1].cost
        return _floats(cost) > floats, cost.nanoseconds

    for share, count, margin in _ROUNDS:
        offers.sort(key=rank)
        best = offers[0][1].cost
        if _floats(best) > floats * margin**4:
            break
        offers = [offer for offer in offers[:count] if offer[1].cost.nanoseconds <= margin * best.nanoseconds]
        time = share * _search_time(batch * best.nanoseconds / COSTS.cores, heads) / len(offers)
        for _, candidate in offers:
            times = [search.path.cost.nanoseconds + 1 for search in candidate.searches]
            for search, own in zip(candidate.searches, times, strict=True):
                search.improve(time * (0.4 / len(times) + 0.6 * own / sum(times)))
            patience.check()
    return min(offers, key=rank)


def _search_time(call: float, heads: int) -> float:
    """How long to search for one head, given the time of a forward `call`. Only costly calls get long."""
    allowed = np.clip(COSTS.long_searched_calls * call, COSTS.usual_search, COSTS.longest_search)
    return min(COSTS.searched_calls * call, allowed / heads)


def _floats(cost: Cost) -> float:
    """What a gradient of one sample keeps: its values between checkpoints, and a few slopes at a time."""
    kept = stored_floats(cost.sample_floats, cost.largest_floats)
    checkpoints = (cost.sample_floats / max(kept, 1) - 1) * cost.largest_floats
    return 2 * cost.shared_floats + kept + max(checkpoints, 0) + 3 * cost.largest_floats
