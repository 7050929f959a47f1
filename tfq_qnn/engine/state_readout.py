"""Reads expectations and probabilities from a pure state whose labels are its qubits."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
import tensorflow as tf

from .indexing import concatenate, take_along
from .lowering.forms import X, Y, Z
from .problem import OUTPUT, Cost, Expectations, Outcomes
from .tensors import REIM, SAMPLE, Label, Tensor, contract, isolate, parity

_MAX_SIGN_QUBITS = 10
_TIMES_I = Tensor.constant(np.array([[0.0, -1.0], [1.0, 0.0]]), ["part", "old part"])


def direct_cost(qubits: int, readout: Expectations | Outcomes) -> Cost:
    size = 2.0 ** (qubits + 1)
    passes = 1 if isinstance(readout, Outcomes) else len({_flipped(string) for string in readout.strings})
    operations = passes * size + (0 if isinstance(readout, Outcomes) else len(readout.strings) * size / 2)
    return Cost(passes * (size * 0.6 + 600) + operations / 50, operations, size, passes * size, 0)


def dense_cost(qubits: int, support: int, outputs: int) -> Cost:
    size, side = 2.0 ** (qubits + 1), 2.0**support
    copies = 1 if _through_density(size / side, outputs) else outputs
    operations = copies * size * side + outputs * side**2
    return Cost(operations / 100 + (copies + 1) * size * 0.6, operations, copies * size, 3 * copies * size, 0)


def read_dense(state: Tensor, operator: Tensor, controls: Sequence[int], support: Sequence[int]) -> Tensor:
    """Reads Hermitian matrices `S + iA` on `support`, one for each output and value of the `controls`.

    They are given as `M = S + A`, with the labels 0 (output), then the controls, rows and columns. For a
    state `a + ib` the value is `(a + b) M a + (b - a) M b`: half the work of a complex product.
    """
    rows = [("row", qubit) for qubit in support]
    operator = operator.rename(dict(enumerate([OUTPUT, *controls, *rows, *support])))
    samples = [SAMPLE] if SAMPLE in state.dims else []
    rest = [label for label in state.dims if label not in (REIM, SAMPLE, *controls, *support)]
    parts = ["part"] if REIM in state.dims else []
    state = state.rename({REIM: "part"})
    is_small = list(state.dims)[-1] == SAMPLE and len(rest) < 4
    # One shape for all the sums, which XLA vectorises only if no reshape lies between them.
    axes: list[Sequence[Label]] = [parts, rest, samples] if is_small else [parts, samples, rest]
    state = state.ordered([*controls, *support, *chain(*axes)])
    state = Tensor(isolate(state.array([*controls, *support], *axes)), state.dims)
    bra = state.rename(dict(zip(support, rows, strict=True)))
    if parts:
        bra = Tensor(bra.data + tf.reverse(bra.data, [1]) * [[[1]], [[-1]]], bra.dims)
    if _through_density(2.0 ** (len(rest) + 1), operator.dims[OUTPUT]):
        return contract(contract(bra, state, [*controls, *rows, *support]), operator, [OUTPUT])
    image = contract(operator, state, [OUTPUT, *bra.dims])
    terms = image.array([OUTPUT], [*controls, *rows], *axes)
    # A lone output drops its axis, to keep that one shape.
    terms = (terms[0] * bra.data)[None] if operator.dims[OUTPUT] == 1 else terms * bra.data
    values = tf.reduce_sum(terms, [1, 2, 3 if is_small else 4])
    return Tensor(values, {OUTPUT: operator.dims[OUTPUT], **{label: state.dims[label] for label in samples}})


def read_directly(state: Tensor, readout: Expectations | Outcomes) -> Tensor:
    """Reads probabilities, or Pauli strings as signed sums over pairs of amplitudes."""
    qubits = [label for label in state.dims if label in readout.qubits]
    if isinstance(readout, Outcomes):
        return _overlaps(state, state, qubits).merged(readout.qubits, OUTPUT)
    groups: dict[tuple[frozenset[int], int], list[int]] = defaultdict(list)
    for number, string in enumerate(readout.strings):
        groups[_flipped(string), sum(pauli == Y for _, pauli in string) % 2].append(number)
    values, weights = [], []
    for (flipped, is_imaginary), numbers in groups.items():
        bits = {qubit: 1 << place for place, qubit in enumerate(qubits[::-1])}
        partner = state
        if flipped:
            rows = np.arange(2 ** len(qubits)) ^ sum(bits[qubit] for qubit in flipped)
            partner = take_along(state.merged(qubits, "basis"), "basis", rows).split("basis", qubits)
        if is_imaginary and REIM in state.dims:
            partner = contract(_TIMES_I, partner.rename({REIM: "old part"}), ["part", *partner.dims])
            partner = partner.rename({"part": REIM})
        result = _overlaps(state, partner, qubits)
        strings = [readout.strings[number] for number in numbers]
        for start in reversed(range(0, len(qubits), _MAX_SIGN_QUBITS)):
            some = qubits[start : start + _MAX_SIGN_QUBITS]
            masks = [
                sum(1 << some[::-1].index(q) for q, p in s if p in (Y, Z) and q in some) for s in strings
            ]
            signs = 1.0 - 2 * parity(np.arange(2 ** len(some))[:, None] & masks, len(some))
            table = Tensor.constant(signs, ["basis", "term"]).split("basis", some)
            result = contract(result, table, ["term", *qubits[:start]])
        values.append(result)
        # <i|P|i XOR flips> is the sign of i times (-i)^(number of Ys); one i is already in `partner`.
        phases = [(-1) ** ((sum(pauli == Y for _, pauli in string) + 1) // 2) for string in strings]
        is_zero = is_imaginary and REIM not in state.dims
        weights.append(readout.weights[numbers] * np.array(phases)[:, None] * (not is_zero))
    mixing = Tensor.constant(np.concatenate(weights), ["term", OUTPUT])
    return contract(concatenate(values, "term"), mixing, [OUTPUT])


def _overlaps(state: Tensor, partner: Tensor, qubits: Sequence[Label]) -> Tensor:
    """The real part of `conj(state) * partner`, summed over all but `qubits`."""
    kept = {label: size for label, size in state.dims.items() if label in (*qubits, SAMPLE)}
    summed = [label for label in state.dims if label not in kept]
    product = state.array(summed, list(kept)) * partner.array(summed, list(kept))
    return Tensor(tf.add_n(tf.unstack(product)) if len(summed) <= 3 else tf.reduce_sum(product, 0), kept)


def _flipped(string: Sequence[tuple[int, int]]) -> frozenset[int]:
    return frozenset(qubit for qubit, pauli in string if pauli in (X, Y))


def _through_density(spectators: float, outputs: int) -> bool:
    return outputs > 1 and spectators >= 32
