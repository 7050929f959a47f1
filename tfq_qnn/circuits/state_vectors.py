"""The states that many circuits prepare, as input for a layer."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cirq
import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import threadpool_limits

from .gates import is_gate
from .qiskit_import import as_cirq, is_circuit, qubits_of
from .standard import standard_operations
from .standard_gates import written_out

MAX_QUBITS = 20
MAX_AMPLITUDES = 2**29
_BLOCK_QUBITS = 4
_CHUNK_AMPLITUDES = 2**20

_Places = tuple[int, ...]


def states(
    circuits: Any, qubits: Iterable[cirq.Qid] | None = None, dtype: DTypeLike = np.complex64
) -> np.ndarray:
    """Returns the state that each circuit prepares from all zeros, as `[B, 2**qubits]`.

    Args:
        circuits: Cirq or Qiskit circuits of gates without symbols, or TensorFlow Quantum's tensor of them.
        qubits: Every qubit, if some are idle in all the circuits. The first in sorted order is the most
            significant bit.
        dtype: complex64 or complex128.

    Example:
        >>> a, b = cirq.LineQubit.range(2)
        >>> np.abs(states([cirq.Circuit(cirq.X(a)), cirq.Circuit(cirq.X(b))])).tolist()
        [[0.0, 0.0, 1.0, 0.0], [0.0, 1.0, 0.0, 0.0]]
    """
    if np.dtype(dtype) not in (np.complex64, np.complex128):
        raise ValueError(f"`dtype` must be complex64 or complex128; got {dtype}.")
    listed = _as_circuits(circuits)
    if not isinstance(qubits, Iterable | None):
        raise ValueError(f"`qubits` must list the qubits, as `line(n)` does; got {qubits!r}.")
    registers = {qubits_of(circuit) for circuit in listed}
    if qubits is None:
        _check_alike(registers)
    used = {qubit for register in registers for qubit in register}
    index = {qubit: number for number, qubit in enumerate(sorted(used if qubits is None else set(qubits)))}
    if missing := sorted(used.difference(index)):
        raise ValueError(f"`qubits` must include every qubit in use; it lacks {missing}.")
    if not 0 < len(index) <= MAX_QUBITS:
        raise ValueError(f"States have 1 to {MAX_QUBITS} qubits; these circuits have {len(index)}.")
    size = 2 ** len(index)
    if len(listed) * size > MAX_AMPLITUDES:
        raise ValueError(
            f"One call gives at most {MAX_AMPLITUDES // size} states of {len(index)} qubits; split the list."
        )

    # Circuits whose gates stand in the same places run together.
    programs = [list(_operations(circuit)) for circuit in listed]
    groups: dict[tuple[_Places, ...], list[int]] = defaultdict(list)
    for number, program in enumerate(programs):
        groups[tuple(tuple(map(index.__getitem__, each.qubits)) for each in program)].append(number)
    result = np.empty((len(listed), size), dtype)
    step = max(1, _CHUNK_AMPLITUDES // max(size, 4**_BLOCK_QUBITS))
    # Threads gain nothing on such thin products, and on a busy machine they wait for each other.
    with threadpool_limits(1, "blas"):
        for places, members in groups.items():
            for start in range(0, len(members), step):
                chunk = members[start : start + step]
                result[chunk] = _simulate([programs[number] for number in chunk], places, len(index), dtype)
    return result


def _as_circuits(circuits: Any) -> list[Any]:
    if is_circuit(circuits):
        return [circuits]
    listed = list(np.ravel(circuits.numpy()) if hasattr(circuits, "numpy") else circuits)
    # Whoever holds its tensors has loaded TensorFlow Quantum.
    if listed and isinstance(listed[0], bytes) and (tfq := sys.modules.get("tensorflow_quantum")):
        listed = list(tfq.from_tensor(np.array(listed, object)))
    if strays := [each for each in listed if not is_circuit(each)]:
        raise ValueError(
            "`circuits` must be Cirq or Qiskit circuits, or a tensor of them with tensorflow_quantum "
            f"imported; got {type(strays[0]).__name__}."
        )
    return listed


def _check_alike(registers: Iterable[frozenset[cirq.Qid]]) -> None:
    """Circuits on qubits of different types would stand side by side, in a state as wide as all together."""
    kinds = {frozenset(type(qubit).__name__ for qubit in register) for register in registers if register}
    if kinds and not frozenset.intersection(*kinds):
        raise ValueError(
            f"The circuits are on different types of qubit: {', '.join(sorted(frozenset.union(*kinds)))}. "
            "Put them on the same qubits (Qiskit's become `line(n)`), or pass `qubits` if all are meant."
        )


def _operations(circuit: Any) -> Iterator[cirq.Operation]:
    """Leaves out resets of qubits that are still zero, with which Qiskit's `initialize` starts."""
    touched: set[cirq.Qid] = set()
    for operation in written_out(standard_operations(as_cirq(circuit))):
        if not isinstance(operation.gate, cirq.ResetChannel) or touched.intersection(operation.qubits):
            touched.update(operation.qubits)
            yield operation


def _simulate(
    programs: Sequence[Sequence[cirq.Operation]], places: Sequence[_Places], width: int, dtype: DTypeLike
) -> np.ndarray:
    # Until the circuits first differ, they share one state.
    state = cirq.one_hot(index=(0,) * (1 + width), shape=(1,) + (2,) * width, dtype=dtype)
    for block, positions in _blocks(places):
        if len(block) > _BLOCK_QUBITS:
            rows = np.broadcast_to(state, (len(programs), *state.shape[1:]))
            state = np.stack(
                [_apply_wide(p[positions[0]], row, block) for p, row in zip(programs, rows, strict=True)]
            )
            continue
        matrix = np.eye(2 ** len(block)).reshape(1, *(2,) * len(block), -1)
        for position in positions:
            gates = _matrices([program[position] for program in programs])
            matrix = _apply(gates, matrix, [block.index(qubit) for qubit in places[position]])
        state = _apply(matrix.reshape(len(matrix), 2 ** len(block), -1).astype(dtype), state, block)
    state = state.reshape(len(state), -1)
    return state / np.sqrt((np.abs(state) ** 2).sum(1, keepdims=True))


def _blocks(places: Sequence[_Places]) -> list[tuple[list[int], list[int]]]:
    """Gathers gates into blocks on few qubits, as a pass over the state costs about the same for each."""
    blocks: list[tuple[list[int], list[int]]] = []
    latest: dict[int, int] = {}
    for position, qubits in enumerate(places):
        first = max((latest.get(qubit, 0) for qubit in qubits), default=0)
        fits = (n for n in range(first, len(blocks)) if len({*blocks[n][0], *qubits}) <= _BLOCK_QUBITS)
        if (number := next(fits, len(blocks))) == len(blocks):
            blocks.append(([], []))
        blocks[number][0].extend(qubit for qubit in qubits if qubit not in blocks[number][0])
        blocks[number][1].append(position)
        latest.update(dict.fromkeys(qubits, number))
    return blocks


def _matrices(operations: Sequence[cirq.Operation]) -> np.ndarray:
    """Returns the matrix of each operation, or a single one if they are all the same."""
    gates = [operation.gate for operation in operations]
    distinct = dict(zip(map(id, gates), operations, strict=True))
    known = {key: cirq.unitary(_checked(operation)) for key, operation in distinct.items()}
    matrices = np.array([known[id(gate)] for gate in gates])
    return matrices[:1] if (matrices == matrices[0]).all() else matrices


def _checked(operation: cirq.Operation) -> cirq.Operation:
    if cirq.is_parameterized(operation) or not is_gate(operation):
        raise ValueError(
            "A state comes from gates without symbols, measurements, later resets or noise; "
            f"got {operation}. Bind the symbols, and give noise to the layer."
        )
    return operation


def _apply(matrices: np.ndarray, tensor: np.ndarray, qubits: Sequence[int]) -> np.ndarray:
    """Multiplies a batch of tensors, on the axes of `qubits`, by a batch of matrices."""
    axes, front = [1 + qubit for qubit in qubits], range(1, 1 + len(qubits))
    moved = np.moveaxis(tensor, axes, front)
    product = matrices @ moved.reshape(len(moved), matrices.shape[-1], -1)
    return np.moveaxis(product.reshape(-1, *moved.shape[1:]), front, axes)


def _apply_wide(operation: cirq.Operation, state: np.ndarray, qubits: Sequence[int]) -> np.ndarray:
    return cirq.apply_unitary(
        _checked(operation), cirq.ApplyUnitaryArgs(state.copy(), np.empty_like(state), qubits)
    )
