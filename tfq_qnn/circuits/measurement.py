"""Measurements inside a circuit, and their deferral: the same statistics from gates and channels alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, filterfalse, product
from typing import NamedTuple

import cirq
import numpy as np

from .gates import is_gate
from .standard_gates import unwrap

MAX_CONDITION_BITS = 12
_DIAGONAL = (
    *(cirq.ZPowGate, cirq.ZZPowGate, cirq.CZPowGate, cirq.CCZPowGate, cirq.IdentityGate),
    *(cirq.MeasurementGate, cirq.PhaseDampingChannel, cirq.PhaseFlipChannel),
)
_BUILT_IN_CONTROLS = {cirq.CXPowGate: 1, cirq.CCXPowGate: 2, cirq.CSwapGate: 1}

Result = tuple[int, ...]
"""The bits that one measurement records."""
# One qubit of one measurement, which is known by its position in the circuit.
_Bit = tuple[int, cirq.Qid]


class Reading(NamedTuple):
    """When a conditional operation acts.

    Attributes:
        measurements: The positions of the measurements that it reads.
        results: Each combination of their results for which it acts.
    """

    measurements: list[int]
    results: list[tuple[Result, ...]]


class Deferred(NamedTuple):
    """Operations without measurements, and the new qubits that they need, which start in 0."""

    operations: list[cirq.Operation]
    spares: list[cirq.Qid]


def find_readings(operations: Sequence[cirq.Operation]) -> dict[int, Reading]:
    """Returns the reading of each conditional operation in standard form, by its position."""
    history: dict[cirq.MeasurementKey, list[int]] = defaultdict(list)
    readings = {}
    for position, operation in enumerate(operations):
        if gate := measurement_of(operation):
            history[gate.mkey].append(position)
        elif conditions := operation.classical_controls:
            try:
                sources = {
                    c: {key: history[key][getattr(c, "index", -1)] for key in c.keys} for c in conditions
                }
            except IndexError:
                raise ValueError(f"{operation} needs a result that no earlier measurement records.") from None
            readings[position] = _reading(sources, operations)
    return readings


def measurement_of(operation: cirq.Operation) -> cirq.MeasurementGate | None:
    """Returns the gate of a measurement in standard form, and None for any other operation."""
    gate = operation.gate if isinstance(operation, cirq.GateOperation) else None
    return gate if isinstance(gate, cirq.MeasurementGate) else None


def with_keys(operations: Iterable[cirq.Operation], names: Mapping[str, str]) -> list[cirq.Operation]:
    """Renames measurement keys, in the measurements and in the conditions that read them."""
    results = []
    for operation in operations:
        if measurement_of(operation):
            operation = cirq.with_measurement_key_mapping(operation, names)
        conditions = []
        for condition in operation.classical_controls:
            for key in condition.keys:
                renamed = key.replace(name=names.get(key.name, key.name))
                if isinstance(condition, cirq.KeyCondition):  # Its own renaming forgets its index.
                    condition = cirq.KeyCondition(renamed, condition.index)
                else:
                    condition = condition.replace_key(key, renamed)
            conditions.append(condition)
        results.append(operation.without_classical_controls().with_classical_controls(*conditions))
    return results


def defer_measurements(
    operations: Iterable[cirq.Operation],
    observables: Iterable[cirq.PauliString | cirq.PauliSum],
    *,
    pure: bool = False,
) -> Deferred:
    """Replaces measurements and conditions, so that the observables keep their mean over all results.

    A measured qubit itself controls the gates that depend on it. It is dephased only if that can reach an
    observable, and copied to a spare qubit only if it changes before its result is last read.

    Args:
        operations: A circuit in standard form, with its noise.
        observables: What is measured at the end.
        pure: Dephases by a copy to a spare qubit and not by a channel, for simulators that sample channels.
    """
    operations = list(operations)
    if not any(measurement_of(each) or each.classical_controls for each in operations):
        return Deferred(operations, [])
    readings = find_readings(operations)
    last_read = {source: position for position, each in readings.items() for source in each.measurements}
    copied, dephased = _treatments(operations, readings, last_read, observables, pure)
    taken = {qubit for operation in operations for qubit in operation.qubits}
    unused = filterfalse(taken.__contains__, (cirq.NamedQubit(f"spare {number}") for number in count()))
    result = Deferred([], [])
    holders: dict[_Bit, cirq.Qid] = {}
    twins: dict[cirq.Qid, cirq.Qid] = {}  # Qubits that still equal their copy.
    for position, operation in enumerate(operations):
        if gate := measurement_of(operation):
            for qubit in operation.qubits:
                holders[bit := (position, qubit)] = qubit
                if bit in copied or (pure and bit in dephased):
                    result.spares.append(spare := next(unused))
                    result.operations.append(cirq.CNOT(qubit, spare))
                    holders[bit] = twins[qubit] = spare
                elif bit in dephased:
                    result.operations.append(cirq.phase_flip(0.5).on(qubit))
                if gate.confusion_map:
                    twins.pop(qubit, None)
            if position in last_read:
                result.operations.extend(_misreadings(gate, [holders[position, q] for q in operation.qubits]))
            continue
        if position in readings:
            result.operations.extend(_controlled(operation, readings[position], operations, holders))
        elif _is_reset(operation) and operation.qubits[0] in twins:
            result.operations.append(cirq.CNOT(twins[operation.qubits[0]], operation.qubits[0]))
        else:
            result.operations.append(operation)
        for qubit in _changed(operation) if twins else ():
            twins.pop(qubit, None)
    return result


def _reading(
    sources: dict[cirq.Condition, dict[cirq.MeasurementKey, int]], operations: Sequence[cirq.Operation]
) -> Reading:
    positions = sorted({position for each in sources.values() for position in each.values()})
    widths = [len(operations[position].qubits) for position in positions]
    if sum(widths) > MAX_CONDITION_BITS:
        raise ValueError(
            f"A gate may depend on at most {MAX_CONDITION_BITS} measured bits; got {sum(widths)}."
        )
    results = [
        each
        for each in product(*(product((0, 1), repeat=width) for width in widths))
        if all(
            _holds(condition, tuple((key, each[positions.index(source)]) for key, source in keys.items()))
            for condition, keys in sources.items()
        )
    ]
    return Reading(positions, results)


@lru_cache(maxsize=4096)
def _holds(condition: cirq.Condition, results: tuple[tuple[cirq.MeasurementKey, Result], ...]) -> bool:
    store = cirq.ClassicalDataDictionaryStore()
    for key, bits in results:
        for _ in range(abs(getattr(condition, "index", 0)) + 1):
            store.record_measurement(key, bits, cirq.LineQubit.range(len(bits)))
    return bool(condition.resolve(store))


def _treatments(
    operations: Sequence[cirq.Operation],
    readings: dict[int, Reading],
    last_read: dict[int, int],
    observables: Iterable[cirq.PauliString | cirq.PauliSum],
    pure: bool,
) -> tuple[set[_Bit], set[_Bit]]:
    """Returns the measured bits that need a copy, and the others whose qubit must be dephased."""
    # Going backwards: the qubits that can reach an observable, and those whose phase can.
    paulis = [item for each in observables for term in cirq.PauliSum.wrap(each) for item in term.items()]
    relevant = {qubit for qubit, _ in paulis}
    coherent = {qubit for qubit, pauli in paulis if pauli != cirq.Z}
    next_change: dict[cirq.Qid, int] = {}
    copied, dephased = set(), set()
    for position, operation in reversed(list(enumerate(operations))):
        if gate := measurement_of(operation):
            is_read = position in last_read
            for qubit in operation.qubits:
                # A misread result differs from its qubit, so it can stand on that qubit only if dropped.
                is_misread = bool(gate.confusion_map) and qubit in relevant
                if is_read and (is_misread or next_change.get(qubit, len(operations)) <= last_read[position]):
                    copied.add((position, qubit))
                elif qubit in coherent:
                    dephased.add((position, qubit))
                if is_read and gate.confusion_map and (position, qubit) not in copied:
                    next_change[qubit] = position
            coherent.difference_update(operation.qubits)
            relevant.update(operation.qubits if is_read else ())
            continue
        changed = _changed(operation)
        # A conditional operation cannot be controlled by one of its own qubits.
        next_change.update(dict.fromkeys(operation.qubits if position in readings else changed, position))
        if _is_reset(operation):
            # A reset forgets the phase anyway, but given a copy it is a CNOT and no channel.
            (coherent.update if pure else coherent.difference_update)(operation.qubits)
        elif relevant.intersection(operation.qubits):
            relevant.update(operation.qubits)
            coherent.update(changed)
    return copied, dephased


def _is_reset(operation: cirq.Operation) -> bool:
    return isinstance(operation, cirq.GateOperation) and isinstance(operation.gate, cirq.ResetChannel)


def _changed(operation: cirq.Operation) -> Sequence[cirq.Qid]:
    """Returns the qubits on which an operation may not commute with Z."""
    inner, _ = unwrap(operation)
    if isinstance(inner.gate, _DIAGONAL):
        return ()
    return inner.qubits[_BUILT_IN_CONTROLS.get(type(inner.gate), 0) :]  # type: ignore[arg-type]


def _misreadings(gate: cirq.MeasurementGate, holders: Sequence[cirq.Qid]) -> Iterator[cirq.Operation]:
    """Yields the classical noise of a confusion map, on the qubits that hold the result."""
    for places, chances in gate.confusion_map.items():
        if len(places) == 1 and chances[0, 1] == chances[1, 0]:
            channel: cirq.Gate = cirq.bit_flip(float(chances[0, 1]))
        else:
            basis = np.eye(len(chances))
            channel = cirq.KrausChannel(
                [np.sqrt(p) * np.outer(basis[new], basis[old]) for (old, new), p in np.ndenumerate(chances)]
            )
        yield channel.on(*(holders[place] for place in places))


def _controlled(
    conditional: cirq.Operation,
    reading: Reading,
    operations: Sequence[cirq.Operation],
    holders: dict[_Bit, cirq.Qid],
) -> Iterator[cirq.Operation]:
    """Yields a conditional operation as one under the quantum controls that hold its results."""
    operation = conditional.without_classical_controls()
    qubits = [holders[source, q] for source in reading.measurements for q in operations[source].qubits]
    flips = [f for source in reading.measurements for f in operations[source].gate.full_invert_mask()]  # type: ignore[union-attr]
    controls = list(dict.fromkeys(qubits))
    rows = []
    for results in reading.results:
        values = {(q, bit ^ flip) for q, bit, flip in zip(qubits, sum(results, ()), flips, strict=True)}
        if len(values) == len(controls):  # A qubit that was measured twice gives the same value twice.
            rows.append([dict(values)[qubit] for qubit in controls])
    if not rows:
        return
    if not controls:
        yield operation
    elif is_gate(operation):
        yield cirq.ControlledOperation(
            controls, operation, rows[0] if len(rows) == 1 else cirq.SumOfProducts(rows)
        )
    else:
        active = np.diag(
            np.eye(2 ** len(controls))[[cirq.big_endian_bits_to_int(row) for row in rows]].sum(0)
        )
        idle = np.kron(np.eye(len(active)) - active, np.eye(2 ** len(operation.qubits)))
        matrices = [idle, *(np.kron(active, matrix) for matrix in cirq.kraus(operation))]
        yield cirq.KrausChannel(matrices).on(*controls, *operation.qubits)
