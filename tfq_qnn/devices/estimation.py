"""Expectation values from Qiskit's Estimator: one circuit with many values, on a simulator or a device."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cirq
import numpy as np

from ..circuits import check_count
from ..circuits.conversion import Observable, Observables, pauli_sums
from ..engine import basis_groups, expectations_of
from .backends import as_backend, backend_of, is_simulator
from .jobs import run_jobs
from .packing import Batch
from .routing import Routing
from .runners import (
    DEFAULT_SHOTS,
    Local,
    Queue,
    Runner,
    averages_channels,
    is_noiseless_aer,
    precision_for,
    shots_for,
)
from .store import Store
from .template import CHANNELS_NEED_AER, Basis, Template, Transpiler, append_step, slot

String = tuple[Basis, ...]


class Sweep(NamedTuple):
    """A circuit, and `[rows, template.angles]` values to run it with."""

    template: Template
    values: np.ndarray


def estimate(
    circuits: Sequence[cirq.AbstractCircuit],
    observables: Observables,
    estimator: Any = None,
    device: Any = None,
    precision: float | None = None,
    **options: Any,
) -> np.ndarray:
    """Returns the expectations `[circuits, observables]` of bound circuits.

    Circuits with channels or resets need the device "aer". The primitive takes no measurements, so they are
    deferred. The other arguments are those of `Estimation`.
    """
    estimation, sums = Estimation(estimator, device, precision, **options), pauli_sums(observables)
    if names := sorted(cirq.parameter_names(list(circuits))):
        raise ValueError(f"Only bound circuits can be run; {len(names)} symbols remain: {names[:5]}.")
    qubits = sorted(
        {q for each in sums for q in each.qubits}.union(*(each.all_qubits() for each in circuits))
    )
    sweeps = [Sweep(Template.of(circuit, qubits, sums), np.zeros((1, 0))) for circuit in circuits]
    return np.reshape(estimation.run(sweeps, sums, qubits), (len(circuits), len(sums)))


class Estimation:
    """Where circuits are run, and how.

    Args:
        estimator: Any EstimatorV2. By default, the device's own, or state vectors if there is no device.
        device: A Qiskit backend or a name for `get_device`; by default the estimator's. The circuits are
            transpiled for it.
        precision: The standard error to aim for, which takes `1 / precision**2` shots.
        shots: Used if there is no `precision`. Without either, an estimator keeps its own, a noiseless
            simulator is exact, and anything else takes 4,096.
        seed: A number or a NumPy generator, for the noise of simulators.
        store: A folder for each job's id and result. What it holds is not sent again.
        routing: A layer's own. It is used unless `device` names another.

    Attributes:
        routing: That routing, if it is used. The sweeps must then hold its templates.
    """

    def __init__(
        self,
        estimator: Any = None,
        device: Any = None,
        precision: float | None = None,
        *,
        shots: int | None = None,
        seed: int | np.random.Generator | None = None,
        store: str | Path | None = None,
        routing: Routing | None = None,
    ) -> None:
        if precision is not None and not precision > 0:
            raise ValueError(f"`precision` must be positive or None; got {precision!r}.")
        if precision is None and shots is not None:
            precision = precision_for(check_count("shots", shots))
        self._backend = backend_of(estimator) if device is None else as_backend(device)
        self.routing = routing if routing and (device is None or self._backend.name == routing.name) else None
        if self.routing and self._backend is not None:
            self.routing.check_runs_on(self._backend)
        self._estimator, self._precision, self._store = estimator, precision, Store(store)
        self._rng = np.random.default_rng(seed)

    def run(
        self, sweeps: Sequence[Sweep], observables: Sequence[Observable], qubits: Sequence[cirq.Qid]
    ) -> list[np.ndarray]:
        """Returns `[rows, observables]` for each sweep, whose template stands for `qubits`."""
        runner = self._runner(any(sweep.template.channels for sweep in sweeps))
        wanted = expectations_of(observables, {qubit: number for number, qubit in enumerate(qubits)})
        strings = [tuple((qubit, "IXYZ"[pauli]) for qubit, pauli in each) for each in wanted.strings]
        groups = [own for _, terms in basis_groups(wanted) if (own := [t for t in terms if strings[t]])]
        bases = [[strings[term] for term in group] for group in groups]
        keys = _keys(sweeps, bases, runner)
        results = run_jobs(
            {key for table in keys for row in table for key in row},
            lambda missing: self._batches(sweeps, bases, keys, missing),
            runner,
            self._store,
        )
        outputs = []
        for sweep, table in zip(sweeps, keys, strict=True):
            values = np.ones((len(sweep.values), len(strings)))  # The identity is not sent.
            for group, row in zip(groups, table, strict=True):
                values[:, group] = np.reshape([results[key] for key in row], (-1, len(group)))
            outputs.append(values @ wanted.weights)
        return outputs

    def _runner(self, has_channels: bool) -> Runner:
        backend, precision = self._backend, self._precision
        if self._estimator is not None:
            if has_channels and not averages_channels(self._estimator, backend):
                raise ValueError(CHANNELS_NEED_AER)
            return Queue(self._estimator, backend, precision)
        if backend is not None and not is_simulator(backend):
            return Queue.on(backend, precision)
        shots = None if precision is None else shots_for(precision)
        if backend is None and self.routing:
            simulator, name = (
                self.routing.calibration.simulator(),
                f"Aer with the errors of {self.routing.name}",
            )
            return Local(simulator, shots or DEFAULT_SHOTS, name, self._rng)
        if backend is None:
            if has_channels:
                raise ValueError(CHANNELS_NEED_AER)
            return Local(None, shots, "state vectors", self._rng)
        is_exact = is_noiseless_aer(backend) and not has_channels
        return Local(backend, shots or (None if is_exact else DEFAULT_SHOTS), backend.name, self._rng)

    def _batches(
        self,
        sweeps: Sequence[Sweep],
        bases: Sequence[Sequence[String]],
        keys: Sequence[Sequence[Sequence[str]]],
        missing: set[str],
    ) -> Iterator[Batch]:
        """Yields each missing circuit once."""
        transpile = None if self.routing or self._backend is None else Transpiler(self._backend)
        read, taken = (
            sorted({qubit for group in bases for string in group for qubit, _ in string}),
            set[str](),
        )
        for (template, values), table in zip(sweeps, keys, strict=True):
            if transpile and any(key in missing and key not in taken for row in table for key in row):
                template = transpile(template, read)
            for strings, row in zip(bases, table, strict=True):
                if rows := {key: n for n, key in enumerate(row) if key in missing and key not in taken}:
                    taken.update(rows)
                    yield _batch(template, strings, values[list(rows.values())], list(rows))


def _keys(
    sweeps: Sequence[Sweep], bases: Sequence[Sequence[String]], runner: Runner
) -> list[list[list[str]]]:
    """Names each circuit to run, as `[sweep][basis][row]`. Equal circuits share a name where a run costs.

    A name does not depend on the transpiler, whose result changes with each day's calibration.
    """
    repeats: Counter[bytes] = Counter()
    has_own_noise = isinstance(runner, Local) and runner.shots is not None
    # Single precision, so that another machine's rounding seldom has a circuit sent again.
    dtype = "<f4" if runner.shots else "<f8"

    def key(start: bytes, row: np.ndarray) -> str:
        repeats[content := start + row.tobytes()] += has_own_noise
        return hashlib.blake2b(content + b"%d" % repeats[content], digest_size=12).hexdigest()

    keys, identity = [], runner.identity
    for template, values in sweeps:
        program = template.program
        gates = [
            (
                step.name,
                [program.find_bit(qubit).index for qubit in step.qubits],
                list(map(_text, step.params)),
            )
            for step in program.data
        ]
        circuit = repr([identity, gates, list(template.places)])
        starts = [hashlib.blake2b(f"{circuit}{strings}".encode()).digest() for strings in bases]
        keys.append([[key(start, row) for row in values.astype(dtype) + 0] for start in starts])
    return keys


def _text(parameter: Any) -> str:
    return parameter.tobytes().hex() if isinstance(parameter, np.ndarray) else str(parameter)


def _batch(template: Template, strings: Sequence[String], values: np.ndarray, keys: list[str]) -> Batch:
    placed = [[(template.places[qubit], pauli) for qubit, pauli in string] for string in strings]
    program, turns = template.program.copy(), template.turns
    for basis in sorted({basis for string in placed for basis in string}):
        for step in turns.get(basis, ()):
            append_step(program, step)
    read = [[(place, "Z" if (place, pauli) in turns else pauli) for place, pauli in each] for each in placed]
    return Batch(program, read, values[:, [slot(each) for each in program.parameters]], keys)
