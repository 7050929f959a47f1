"""Chooses the cheapest exact method for each head, and refuses what cannot fit in memory."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, log2

import numpy as np

from .lowering.forms import Form
from .lowering.fusion import Block, fuse, light_cone
from .lowering.gates import MAX_DENSE_WIDTH
from .paths import CACHED_FLOATS
from .pauli_method import PauliMethod
from .problem import Cost, Expectations, Head, Method, Problem
from .state_method import StateMethod, pull_back
from .transfer_method import TransferMethod

MEMORY_VARIABLE = "TFQ_QNN_MEMORY_GB"
_DEFAULT_MEMORY_GB = 4
_MAX_STATE_QUBITS = 40
_MAX_BLOCKS_KEPT_APART = 150
_OPERATOR_WIDTHS = (4, 5, 6, 8)
_SHALLOW_PATHS, _MAX_PATHS = 2048, 200_000
# The nanoseconds a sample above which a round pays, the candidates that enter it and how far they may lag,
# then the annealer's moves and tries.
_ROUNDS = (
    (2e4, 10, 1000, 4_000, 2),
    (1e5, 3, 4, 15_000, 2),
    (2e5, 2, 1.5, 30_000, 2),
    (3e6, 1, 1, 60_000, 6),
)
_MAX_CHUNK = 32768
# Long enough to hide the loop, and short enough that a small batch wastes little on filler.
_CHUNK_NANOSECONDS = 1e6, 3e6
# A value, its gradient and a reordered copy.
_COPIES = 3


class TooCostlyError(ValueError):
    """The circuit cannot be simulated within the memory limit."""


@dataclass(frozen=True)
class Plan:
    """How a problem will be computed.

    Attributes:
        methods: They run side by side on each chunk.
        order: For each output, its place among the methods' outputs.
        cost: The sum over the methods.
        chunk: The number of samples that are computed together.
        parallel: The number of chunks that may be in memory at once.
        bytes: The working memory that a gradient needs, whatever the size of the batch.
    """

    methods: list[Method]
    order: list[int]
    cost: Cost
    chunk: int
    parallel: int
    bytes: float

    def __str__(self) -> str:
        names = ", ".join(dict.fromkeys(method.name for method in self.methods))
        return (
            f"{names}: {self.cost.multiply_adds:.2g} multiply-adds a sample, "
            f"chunks of {self.chunk}, about {self.bytes / 1e6:.0f} MB"
        )


def memory_limit() -> float:
    text = os.environ.get(MEMORY_VARIABLE, str(_DEFAULT_MEMORY_GB))
    try:
        return float(text) * 1e9
    except ValueError:
        raise ValueError(f"{MEMORY_VARIABLE} must be a number of gigabytes; got {text!r}.") from None


def make_plan(problem: Problem, item_size: int) -> Plan:
    limit = memory_limit()
    pauli = PauliMethod(problem)
    methods: list[Method] = []
    shallow: list[int] = []
    deep: list[int] = []
    start = 0
    for gates, readout in problem.heads:
        head = Head(light_cone(gates, readout.qubits), readout)
        is_mixed = any(gate.action.is_channel for gate in head.gates)
        outputs, start = range(start, start + readout.size), start + readout.size
        if problem.state and is_mixed:
            if not pauli.add(head, _MAX_PATHS, inf):
                raise TooCostlyError(
                    f"With this encoder, a noisy circuit may spread over at most {_MAX_PATHS} Pauli paths. "
                    "Use fewer gates, no shots, or a Cirq sampler as the backend."
                )
            shallow += outputs
        elif pauli.add(head, _SHALLOW_PATHS, max(256, 2 ** (problem.qubits + 1))):
            shallow += outputs
        else:
            methods.append(_best_network(problem, head, is_mixed, item_size, limit))
            deep += outputs
    methods += [pauli] if shallow else []
    cost = Cost.total([method.cost for method in methods])
    _check_fits(cost, item_size, limit)
    shared, each = _bytes(cost, item_size, 0), _bytes(cost._replace(shared_floats=0), item_size, 1)
    fewest, most = (time / cost.nanoseconds for time in _CHUNK_NANOSECONDS)
    wanted = np.clip(CACHED_FLOATS / cost.largest_floats, fewest, max(most, 64))
    chunk = 2 ** int(log2(max(min(wanted, min(limit - shared, 2e8) / each, _MAX_CHUNK), 1)))
    parallel = int(np.clip((limit - shared) / (each * chunk), 1, os.cpu_count() or 1))
    return Plan(
        methods, np.argsort(deep + shallow).tolist(), cost, chunk, parallel, shared + each * chunk * parallel
    )


def _best_network(problem: Problem, head: Head, is_mixed: bool, item_size: int, limit: float) -> Method:
    """Anneals all candidates briefly, then the better ones for longer, as far as their cost repays it."""
    candidates = list(_candidates(problem, head, is_mixed))
    if not candidates:
        raise TooCostlyError(
            f"A gate on over {MAX_DENSE_WIDTH} qubits cannot be simulated with noise or at this width."
        )

    def rank(method: StateMethod | TransferMethod) -> tuple[bool, float]:
        return _bytes(method.cost, item_size, 1) > limit, method.cost.nanoseconds

    for worth, keep, margin, moves, tries in _ROUNDS:
        candidates.sort(key=rank)
        best = candidates[0].cost
        if best.nanoseconds < worth or _bytes(best, item_size, 1) > limit * margin**2:
            break
        candidates = [c for c in candidates[:keep] if c.cost.nanoseconds <= margin * best.nanoseconds]
        for candidate in candidates:
            for network in candidate.networks:
                network.improve(moves, tries)
    method = min(candidates, key=rank)
    _check_fits(method.cost, item_size, limit)
    return method


def _candidates(problem: Problem, head: Head, is_mixed: bool) -> Iterator[StateMethod | TransferMethod]:
    fused = fuse(head.gates, problem.input_set)

    def fusions(form: Form) -> Iterator[list[Block]]:
        yield fused
        if len(fused) <= _MAX_BLOCKS_KEPT_APART:
            blocks = fuse(head.gates, problem.input_set, apart=form)
            if any(block.diagonal or block.stays_fixed for block in blocks):
                yield blocks

    if not problem.state and all(len(gate.qubits) <= MAX_DENSE_WIDTH for gate in head.gates):
        yield from (TransferMethod(problem, head, blocks) for blocks in fusions(Form.TRANSFER))
    if is_mixed or len({qubit for gate in head.gates for qubit in gate.qubits}) > _MAX_STATE_QUBITS:
        return
    widths = _OPERATOR_WIDTHS if isinstance(head.readout, Expectations) else ()
    for blocks in fusions(Form.UNITARY):
        choices = [tuple(pull_back(blocks, head.readout.qubits, width)) for width in widths]
        for pulled in dict.fromkeys([(), *choices]):
            yield StateMethod(problem, head, blocks, pulled)


def _bytes(cost: Cost, item_size: int, samples: int) -> float:
    return _COPIES * item_size * (cost.shared_floats + samples * cost.sample_floats)


def _check_fits(cost: Cost, item_size: int, limit: float) -> None:
    if (needed := _bytes(cost, item_size, 1)) > limit:
        # The largest estimates are cut short, so they are only lower bounds.
        qualifier = "about" if needed < 1e40 else "over"
        raise TooCostlyError(
            f"Simulating this circuit would need {qualifier} {needed / 1e9:.3g} GB and "
            f"{cost.multiply_adds:.2g} multiply-adds for one sample; the limit is {limit / 1e9:.3g} GB. Use "
            f"fewer qubits or a thinner circuit such as a tree, or raise the limit with {MEMORY_VARIABLE}."
        )
