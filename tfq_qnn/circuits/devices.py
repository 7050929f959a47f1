"""Circuits on Qiskit's simulators and devices: what they cost there, and what they give."""

import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import cirq
import numpy as np

from ._checks import check_choice
from .conversion import Observables, observables_to_qiskit, pauli_sums, to_qiskit
from .gates import in_order, is_gate
from .measurement import defer_measurements
from .standard import standard_operations

_SIMULATORS = ("qiskit_aer", "qiskit_ibm_runtime.fake_provider", "qiskit.providers.fake_provider")


class Resources(NamedTuple):
    """The size of a circuit, without its channels and measurements. A conditional gate counts as a gate.

    Attributes:
        qubits: The qubits that a gate acts on.
        depth: The longest chain of gates.
        gates: All gates.
        two_qubit_gates: Gates on two or more qubits. Before transpiling, a multi-controlled gate is one.
    """

    qubits: int
    depth: int
    gates: int
    two_qubit_gates: int


def get_device(name: str) -> Any:
    """Returns Qiskit's Aer simulator for "aer", or a noisy model of an IBM device such as "fake_manila".

    Raises:
        ImportError: The `hardware` extra is not installed.
        ValueError: There is no such device.
    """
    if name == "aer":
        return _optional("qiskit_aer").AerSimulator()
    members = vars(_optional("qiskit_ibm_runtime.fake_provider")).values()
    fakes = {kind.backend_name: kind for kind in members if getattr(kind, "backend_name", None)}
    check_choice("device", name, ["aer", *sorted(fakes)])
    return fakes[name]()


def resources(circuit: cirq.AbstractCircuit, device: Any = None) -> Resources:
    """Counts a circuit's gates as written, or after transpiling it for a Qiskit backend or device name."""
    plain = (operation.without_classical_controls() for operation in standard_operations(circuit))
    gates = [operation for operation in plain if operation.qubits and is_gate(operation)]
    if device is None:
        return _count(op.qubits for op in gates)
    [program] = _transpile([to_qiskit(cirq.Circuit(gates))], _as_device(device))
    return _count(step.qubits for step in program.data)


def estimate(
    circuits: Sequence[cirq.AbstractCircuit],
    observables: Observables,
    estimator: Any = None,
    device: Any = None,
    precision: float | None = None,
    *,
    seed: int | None = None,
) -> np.ndarray:
    """Returns the expectations [circuits, observables] from Qiskit's EstimatorV2 primitive.

    Args:
        circuits: Bound circuits. Those with channels or resets need the device "aer". The primitive takes no
            measurements, so they are deferred.
        observables: Pauli strings or sums.
        estimator: Any EstimatorV2, such as IBM Runtime's for a real device. By default, exact state
            vectors without a device or on a noiseless Aer, and otherwise shots on the device.
        device: A Qiskit backend or a name for `get_device`. The circuits are transpiled for it.
        precision: The standard error to aim for. By default the estimator's own, which is 1/64 for shots.
        seed: Makes a default estimator's sampling repeatable.
    """
    if precision is not None and not precision > 0:
        raise ValueError(f"`precision` must be positive or None; got {precision!r}.")
    sums = pauli_sums(observables)
    if not circuits:
        return np.zeros((0, len(sums)))
    circuits = [
        in_order(defer_measurements(standard_operations(c), sums, pure=True).operations) for c in circuits
    ]
    qubits = {q for each in sums for q in each.qubits}.union(*(each.all_qubits() for each in circuits))
    programs = [to_qiskit(circuit, qubits) for circuit in circuits]
    operators = observables_to_qiskit(sums, qubits)
    device = _as_device(device)
    channels = {name for program in programs for name in program.count_ops()} & {"kraus", "reset"}
    if channels and (estimator is None if device is None else not channels <= set(device.operation_names)):
        raise ValueError(
            "Circuits with noise channels or resets need device='aer'. A device adds its own noise."
        )
    if device is not None:
        programs = _transpile(programs, device)
    jobs = [(p, [operator.apply_layout(p.layout) for operator in operators]) for p in programs]
    arguments = jobs, estimator, device, precision, not channels and precision is None, seed
    if not _would_crash(device, estimator):
        return _run(*arguments)
    from joblib.externals.loky import ProcessPoolExecutor

    with ProcessPoolExecutor(1) as process:
        return process.submit(_run, *arguments).result()


def _run(
    jobs: list[Any], estimator: Any, device: Any, precision: float | None, exact: bool, seed: int | None
) -> np.ndarray:
    if estimator is None:
        estimator = _default_estimator(device, exact, seed)
    return np.array([result.data.evs for result in estimator.run(jobs, precision=precision).result()])


def _would_crash(device: Any, estimator: Any) -> bool:
    """Aer before 0.18, which is all that Python 3.10 gets, crashes in a process that holds TensorFlow."""
    backend = getattr(estimator, "backend", None)
    users = device, estimator, backend() if callable(backend) else backend
    if "tensorflow" not in sys.modules or not any(type(u).__module__.startswith(_SIMULATORS) for u in users):
        return False
    try:
        return tuple(map(int, import_module("qiskit_aer").__version__.split(".")[:2])) < (0, 18)
    except ImportError:
        return False


def _optional(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"Devices need {module.partition('.')[0]}; install it with: pip install 'tfq_qnn[hardware]'"
        ) from error


def _as_device(device: Any) -> Any:
    return get_device(device) if isinstance(device, str) else device


def _count(gates: Iterable[Sequence[Any]]) -> Resources:
    depths: dict[Any, int] = {}
    widths = []
    for qubits in gates:
        depths.update(dict.fromkeys(qubits, 1 + max(depths.get(qubit, 0) for qubit in qubits)))
        widths.append(len(qubits))
    return Resources(len(depths), max(depths.values(), default=0), len(widths), sum(w > 1 for w in widths))


def _transpile(programs: list[Any], device: Any) -> list[Any]:
    from qiskit import transpile

    if (width := programs[0].num_qubits) > device.num_qubits:
        raise ValueError(f"The circuit needs {width} qubits; {device.name} has {device.num_qubits}.")
    # One process, because forking is unsafe once TensorFlow has started its threads.
    return transpile(programs, device, optimization_level=2, seed_transpiler=0, num_processes=1)


def _default_estimator(device: Any, exact: bool, seed: int | None) -> Any:
    from qiskit.primitives import BackendEstimatorV2, StatevectorEstimator

    if device is None:
        # A generator and not a number, which would give every circuit the same error.
        return StatevectorEstimator(seed=np.random.default_rng(seed))
    if exact and type(device).__name__ == "AerSimulator" and device.options.noise_model is None:
        return _optional("qiskit_aer.primitives").EstimatorV2.from_backend(device)
    return BackendEstimatorV2(backend=device, options={"seed_simulator": seed})
