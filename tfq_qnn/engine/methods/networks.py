"""What the two methods that contract a tensor network share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..lowering.forms import Form
from ..lowering.fusion import Fused, fuse
from ..planning.costs import COSTS
from ..planning.network import Network
from ..planning.tensors import Tensor, concatenate
from ..problem import Head, PauliSums, Problem
from .given import OUTPUT, Given
from .method import Method

_MAX_BLOCKS_KEPT_APART = 150


class NetworkMethod(Method):
    """Its candidates are separate networks, each of which can write itself."""

    def least_time(self, head: Head) -> float:
        return len(head.qubits) * COSTS.instruction / 2

    def write(self, chosen: Sequence[Any], given: Given) -> Tensor:
        return concatenate([candidate.write(given) for candidate in chosen], OUTPUT)


def fusions(head: Head, problem: Problem, form: Form) -> Iterator[list[Fused]]:
    """The gates fully fused, and then with their lone two-qubit gates kept apart, if that differs."""
    fused = fuse(head.gates, problem.input_set)
    yield fused
    if len(fused) <= _MAX_BLOCKS_KEPT_APART:
        blocks = fuse(head.gates, problem.input_set, apart=form)
        if any(block.diagonal or block.stays_fixed for block in blocks):
            yield blocks


def add_observables(
    network: Network, readout: PauliSums, paulis: np.ndarray, wires: Mapping[int, list[int]]
) -> None:
    """Closes `wires` with each string's entry of `paulis`, and opens a first label for the outputs."""
    term = network.label(len(readout.strings))
    for qubit, labels in wires.items():
        network.add(paulis[readout.paulis_on(qubit)], [term, *labels])
    if not readout.mixes:
        network.output.append(term)
    else:
        network.output.append(network.label(readout.size))
        network.add(readout.weights, [term, network.output[-1]])
