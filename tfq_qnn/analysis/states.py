"""The two measures of Sim, Johnson and Aspuru-Guzik (arXiv:1905.10876) on the states that a circuit reaches.

Both take the circuit without its noise, and with its measurements deferred, so that the states are pure. The
weights become a simulator's inputs, so that many draws run as one batch.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import cirq
import numpy as np
import sympy

from ..circuits import check_count, defer_measurements, is_gate, substitute
from ..circuits.gates import numbered_symbols
from ..circuits.standard_gates import written_out
from ..layers import QuantumLayer
from ..simulation import Simulator
from ..simulation.readout import MAX_JOINT_QUBITS, PROBABILITIES
from .sampling import FULL_TURN, Statistic, bootstrapped, mean_of, one_circuit, random_weights

_VALUES_A_CALL = 2**22


def expressibility(
    layer: QuantumLayer,
    x: Any = None,
    *,
    filter: int = 0,
    draws: int = 5000,
    between: tuple[float, float] = FULL_TURN,
    bins: int = 75,
    seed: int = 0,
) -> Statistic:
    """Returns how far the circuit's states are from uniformly random ones. Lower is more expressive.

    This is the KL divergence of the fidelities between pairs of its states from those of Haar-random states.

    Args:
        layer: Any quantum layer. Its own weights are neither used nor changed.
        x: One sample or patch, as for `layer.to_cirq`. By default it is all zeros, or the state of all zeros.
        filter: Which circuit of a quanvolution.
        draws: The number of pairs.
        between: The bounds between which each weight is uniform.
        bins: Those of the histogram. Values are comparable only at equal `bins` and `draws`.
        seed: Sets the draws.

    Example:
        >>> from tfq_qnn import QCNN
        >>> expressibility(QCNN(4)).value < 0.05
        True
    """
    bins = check_count("bins", bins, low=2, high=10**6)
    gates, qubits, symbols = _pure_circuit(layer, x, filter)
    if len(qubits) > MAX_JOINT_QUBITS:
        raise ValueError(f"Expressibility takes at most {MAX_JOINT_QUBITS} qubits; got {len(qubits)}.")
    # A fidelity is the chance that undoing one draw's circuit after the other's gives all zeros.
    others = numbered_symbols("other", len(symbols))
    undo = cirq.inverse(list(written_out(substitute(gates, dict(zip(symbols, others, strict=True))))))
    circuit = cirq.Circuit(cirq.I.on_each(qubits), gates, undo)
    weights = random_weights(draws, 2 * len(symbols), between, seed)
    chunks = _run(circuit, PROBABILITIES, [*symbols, *others], weights, 2 ** len(qubits))
    fidelities = np.concatenate([chunk[:, 0].copy() for chunk in chunks])
    places = np.minimum((fidelities * bins).astype(int), bins - 1)
    return bootstrapped(partial(_divergence, _haar_logarithms(len(qubits), bins)), places)


def entangling_capability(
    layer: QuantumLayer,
    x: Any = None,
    *,
    filter: int = 0,
    draws: int = 1000,
    between: tuple[float, float] = FULL_TURN,
    seed: int = 0,
) -> Statistic:
    """Returns the mean Meyer-Wallach measure of the circuit's states. The arguments are `expressibility`'s.

    It is 0 for product states, and 1 where every qubit on its own is fully mixed.

    Example:
        >>> from tfq_qnn import QCNN
        >>> round(entangling_capability(QCNN(4, entangle=False)).value, 9)
        0.0
    """
    gates, qubits, symbols = _pure_circuit(layer, x, filter)
    paulis = [pauli(qubit) for qubit in qubits for pauli in (cirq.X, cirq.Y, cirq.Z)]
    weights = random_weights(draws, len(symbols), between, seed)
    blochs = np.concatenate(list(_run(cirq.Circuit(gates), paulis, symbols, weights, len(paulis))))
    return mean_of(np.maximum(1 - (blochs**2).sum(axis=1) / len(qubits), 0))


def _pure_circuit(
    layer: QuantumLayer, x: Any, filter: int
) -> tuple[list[cirq.Operation], Sequence[cirq.Qid], Sequence[sympy.Symbol]]:
    """Returns the gates for one sample, their qubits, and the weights that they use."""
    job, sample = one_circuit(layer, x, filter)
    spec = job.spec
    operations = spec.operations(spec.bind_sample(spec.circuits[0], sample), noise=None)
    gates, spares = defer_measurements(operations, [cirq.Z(qubit) for qubit in spec.qubits])
    if spares or not all(map(is_gate, gates)):
        raise ValueError(
            "This measure is defined for pure states, but the circuit holds a channel, "
            "or changes a qubit after measuring it."
        )
    used = {name for gate in gates for name in cirq.parameter_names(gate)}
    symbols = [symbol for symbol in spec.weights if symbol.name in used]
    if not symbols:
        raise ValueError("The circuit has no weights to draw.")
    # Under names of our own, no user's symbol can clash with those of a second draw.
    renamed = numbered_symbols("own", len(symbols))
    return list(substitute(gates, dict(zip(symbols, renamed, strict=True)))), spec.qubits, renamed


def _run(
    circuit: cirq.Circuit,
    observables: Any,
    symbols: Sequence[sympy.Symbol],
    weights: np.ndarray,
    outputs: int,
) -> Iterator[np.ndarray]:
    simulator, step = Simulator(circuit, observables, symbols), max(1, _VALUES_A_CALL // outputs)
    return (simulator((), weights[start : start + step]) for start in range(0, len(weights), step))


def _haar_logarithms(qubits: int, bins: int) -> np.ndarray:
    """Returns the logarithm of each bin's share of Haar fidelities, as the shares themselves underflow."""
    # The chance of a fidelity above f is (1 - f)^(2^qubits - 1).
    above = (2**qubits - 1) * np.log1p(-np.arange(bins) / bins)
    return above + np.log(-np.expm1(np.diff(above, append=-np.inf)))


def _divergence(logarithms: np.ndarray, places: np.ndarray) -> float:
    filled, counts = np.unique(places, return_counts=True)
    shares = counts / len(places)
    return float(shares @ (np.log(shares) - logarithms[filled]))
