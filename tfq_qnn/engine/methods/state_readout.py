"""Reads expectations and probabilities from a pure state whose labels are its qubits."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..lowering.forms import X, Y, Z
from ..planning.costs import COSTS, Cost, float_time, shared_weight
from ..planning.tensors import REIM, Tensor, concatenate, contract, entries, mapped, matrix_entries, take
from ..problem import Outcomes, PauliString, PauliSums, parity_signs
from .given import OUTPUT

_MAX_SIGN_QUBITS = 10
_TIMES_I = matrix_entries([[0, -1], [1, 0]])
# From the parts (a, b) of a state to (a + b, b - a).
_SUM_AND_DIFFERENCE = np.array([[1.0, 1], [-1, 1]])


def direct_cost(qubits: int, readout: PauliSums | Outcomes) -> Cost:
    size, read = 2.0 ** (qubits + 1), 2.0 ** len(readout.qubits)
    strings = [()] if isinstance(readout, Outcomes) else readout.strings
    groups = _groups(strings)
    passes = sum(2 + 2 * len(flipped) + 2 * is_imaginary for flipped, is_imaginary in groups)
    work = len(groups) * size + len(strings) * read
    time = passes * (size * float_time(4 * size) + COSTS.instruction / 4) + work * COSTS.multiply_add
    return Cost(time, work, size, (passes - 2 * len(groups)) * size / 2 + len(groups) * read, 0)


def dense_cost(qubits: int, controls: int, support: int, outputs: int, batch: int) -> Cost:
    size, matrix = 2.0 ** (qubits + 1), 2.0 ** (controls + 2 * support)
    if _through_density(size / 2.0 ** (controls + support), outputs):
        work, floats = size * 2.0**support + outputs * matrix, size + matrix
    else:
        work, floats = outputs * size * (2.0**support + 2), outputs * size
    time = work * COSTS.multiply_add + 2 * (floats + size) * float_time(4 * size)
    time += outputs * matrix * (COSTS.cached_float + COSTS.moved_number * shared_weight(batch) / 4)
    return Cost(time + COSTS.instruction / 2, work, floats, floats, outputs * matrix)


def read_dense(state: Tensor, operator: Tensor, controls: Sequence[int], support: Sequence[int]) -> Tensor:
    """Reads Hermitian matrices `S + iA` on `support`, one for each output and value of the `controls`.

    They are given as `M = S + A`, with the labels 0 (output), then the controls, rows and columns. For a
    state `a + ib` the value is `(a + b) M a + (b - a) M b`: half the work of a complex product.
    """
    rows = [("row", qubit) for qubit in support]
    operator = operator.rename(dict(enumerate([OUTPUT, *controls, *rows, *support])))
    is_complex = REIM in state.axes
    ket = state.rename({REIM: "part"})
    bra = state.rename({REIM: "bra part", **dict(zip(support, rows, strict=True))})
    turn = Tensor.constant(state.tape, _SUM_AND_DIFFERENCE, ["part", "bra part"])
    if _through_density(2.0 ** (len(state.axes) - len(controls) - len(support)), operator.length(OUTPUT)):
        bra = (
            contract(turn, bra, ["part", *(label for label in bra.axes if label != "bra part")])
            if is_complex
            else bra
        )
        return contract(contract(bra, ket, [*controls, *rows, *support]), operator, [OUTPUT])
    image = contract(operator, ket, [OUTPUT, "part", *bra.axes])
    values = contract(image, bra, [OUTPUT, "part", "bra part"])
    return contract(values, turn, [OUTPUT]) if is_complex else values


def read_directly(state: Tensor, readout: PauliSums | Outcomes) -> Tensor:
    """Reads probabilities, or Pauli strings as signed sums over pairs of amplitudes."""
    qubits, state = list(readout.qubits), state.rename({REIM: "part"})
    if isinstance(readout, Outcomes):
        return contract(state, state, qubits).merged(qubits, OUTPUT)
    values, weights = [], []
    for (flipped, is_imaginary), numbers in _groups(readout.strings).items():
        partner = state
        for qubit in flipped:
            partner = mapped(partner, [qubit], {qubit: 2}, entries([0, 1], [1, 0]))
        if is_imaginary and "part" in state.axes:
            partner = mapped(partner, ["part"], {"part": 2}, _TIMES_I)
        strings = [readout.strings[number] for number in numbers]
        signed = [[qubit for qubit, pauli in string if pauli in (Y, Z)] for string in strings]
        values.append(_signed_sums(state, partner, signed))
        # <i|P|i XOR flips> is the sign of i times (-i)^(number of Ys); one i is already in `partner`.
        phases = [(-1) ** ((sum(pauli == Y for _, pauli in string) + 1) // 2) for string in strings]
        is_zero = is_imaginary and "part" not in state.axes
        weights.append(readout.weights[numbers] * np.array(phases)[:, None] * (not is_zero))
    joined, mixing = concatenate(values, OUTPUT), np.concatenate(weights).T
    if np.array_equal(mixing, np.eye(len(mixing))):
        return take(joined, OUTPUT, range(len(mixing)))
    return mapped(joined, [OUTPUT], {OUTPUT: readout.size}, matrix_entries(mixing))


def _signed_sums(state: Tensor, partner: Tensor, signed: Sequence[Sequence[int]]) -> Tensor:
    """For each list of qubits, the sum of `state * partner` with the sign of their parity."""
    qubits = sorted({qubit for some in signed for qubit in some})
    result = contract(state, partner, qubits)
    for start in reversed(range(0, max(len(qubits), 1), _MAX_SIGN_QUBITS)):
        some = qubits[start : start + _MAX_SIGN_QUBITS]
        table = Tensor.constant(state.tape, parity_signs(some, signed), ["basis", OUTPUT])
        result = contract(result, table.split("basis", dict.fromkeys(some, 2)), [OUTPUT, *qubits[:start]])
    return result


def _groups(strings: Sequence[PauliString]) -> dict[tuple[tuple[int, ...], bool], list[int]]:
    """The numbers of the strings that flip the same qubits, with an even or an odd number of Ys."""
    groups = defaultdict(list)
    for number, string in enumerate(strings):
        flipped = tuple(qubit for qubit, pauli in string if pauli in (X, Y))
        groups[flipped, sum(pauli == Y for _, pauli in string) % 2 == 1].append(number)
    return groups


def _through_density(spectators: float, outputs: int) -> bool:
    return outputs > 1 and spectators * (outputs - 1) > 2 * outputs
