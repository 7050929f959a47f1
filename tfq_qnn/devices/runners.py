"""What takes a job: a simulator on this machine, or an estimator that may have a queue and a price."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from importlib import import_module
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..engine.problem import parity_signs
from .backends import backend_of, errors_digest, is_aer, is_simulator, optional, service_of
from .packing import Batch, queue_capacity
from .store import Record

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

DEFAULT_SHOTS = 4096
_LOCAL_CIRCUITS_A_JOB = 300

Results = list[np.ndarray]
"""For each batch of a job, the expectations of its strings."""


class Job(NamedTuple):
    """A job that was sent. `result` waits for it, and `has_failed` is also true if it was cancelled."""

    id: str
    result: Callable[[], Results]
    has_failed: Callable[[], bool]


class Runner(ABC):
    """Takes jobs.

    Attributes:
        backend: The Qiskit backend, if there is one.
        shots: Those of each circuit, or None if the results are exact.
        can_find: Whether a job can be found again once this process has ended.
        is_free: Whether jobs run on this machine, so that one which was lost may be sent again.
    """

    can_find = False
    is_free = True

    def __init__(self, backend: Any, shots: int | None, name: str) -> None:
        self.backend, self.shots, self.name, self.cleanup = backend, shots, name, ExitStack()

    @property
    def identity(self) -> Any:
        """What decides a result besides the circuit."""
        return self.name, self.shots, errors_digest(self.backend) if is_simulator(self.backend) else None

    @abstractmethod
    def capacity(self, program: "QuantumCircuit") -> int:
        """How many rows of this circuit fill a job."""

    @abstractmethod
    def send(self, batches: Sequence[Batch], tag: str) -> Job: ...

    @abstractmethod
    def find(self, record: Record) -> Job | None:
        """Returns an earlier process's job, or None if sending it again costs nothing extra.

        Raises:
            LookupError: There is no way to tell.
        """

    def _call(self, function: Callable[..., Results], *arguments: Any) -> Results:
        """Aer before 0.18, which is all that Python 3.10 gets, crashes in a process that holds TensorFlow."""
        if "tensorflow" in sys.modules and _has_old_aer():
            return self._process.submit(function, *arguments).result()
        return function(*arguments)

    @cached_property
    def _process(self) -> Any:
        from joblib.externals.loky import ProcessPoolExecutor

        return self.cleanup.enter_context(ProcessPoolExecutor(1))


class Local(Runner):
    """A simulator, or without one Qiskit's state vectors. Every circuit draws its own noise."""

    def __init__(self, backend: Any, shots: int | None, name: str, rng: np.random.Generator) -> None:
        super().__init__(backend, shots, name)
        self._rng = rng

    def capacity(self, program: "QuantumCircuit") -> int:
        # Qiskit would split a larger job itself, and give each part the same seed.
        return min(getattr(self.backend, "max_circuits", None) or math.inf, _LOCAL_CIRCUITS_A_JOB)  # type: ignore[return-value]

    def send(self, batches: Sequence[Batch], tag: str) -> Job:
        # With the key in it, a resumed run does not draw the noise of its first jobs again.
        seed = int(self._rng.integers(2**31)) ^ int(batches[0].keys[0][:7], 16)
        if self.backend is None:
            result = partial(_on_state_vectors, batches, self.shots, seed)
        else:
            result = partial(self._call, _on_simulator, batches, self.backend, self.shots, seed)
        return Job(tag, result, lambda: True)

    def find(self, record: Record) -> None:
        return None


class Queue(Runner):
    """Any EstimatorV2, with circuits transpiled for `device`. Without `precision`, it keeps its own."""

    def __init__(self, estimator: Any, device: Any, precision: float | None) -> None:
        from qiskit.primitives import StatevectorEstimator

        # The jobs go where the estimator sends them, which need not be `device`.
        own, shots = (
            backend_of(estimator),
            _own_shots(estimator) if precision is None else shots_for(precision),
        )
        super().__init__(own or device, shots, type(estimator).__name__ if own is None else own.name)
        self._estimator, self._precision, self._service = estimator, precision, service_of(own)
        self._options, self._device_name = getattr(estimator, "options", None), getattr(device, "name", None)
        self.can_find = self._service is not None
        self.is_free = is_simulator(own or estimator) or isinstance(estimator, StatevectorEstimator)

    @classmethod
    def on(cls, backend: Any, precision: float | None) -> "Queue":
        from qiskit.primitives import BackendEstimatorV2

        if service_of(backend) is None:
            return cls(BackendEstimatorV2(backend=backend), backend, precision)
        # Without mitigation, the shots are as stated, and the errors those that were trained for.
        estimator = optional("qiskit_ibm_runtime").EstimatorV2(backend, options={"resilience_level": 0})
        return cls(estimator, backend, precision)

    @property
    def identity(self) -> Any:
        return super().identity, self._device_name, str(getattr(self._options, "resilience_level", None))

    def capacity(self, program: "QuantumCircuit") -> int:
        return queue_capacity(program, self.shots or 1, self.backend)

    def send(self, batches: Sequence[Batch], tag: str) -> Job:
        pubs = [batch.pub() for batch in batches]
        if (is_simulator(self.backend) or is_simulator(self._estimator)) and _has_old_aer():
            return Job(tag, partial(self._call, _run, self._estimator, pubs, self._precision), lambda: True)
        with ExitStack() as stack:
            if (environment := self._environment) is not None:
                stack.callback(setattr, environment, "job_tags", environment.job_tags)
                environment.job_tags = [*(environment.job_tags or ()), tag]
            return _handle(self._estimator.run(pubs, precision=self._precision))

    def find(self, record: Record) -> Job | None:
        if self.is_free:
            return None
        if self._service is not None and record.id is not None:
            return _handle(self._service.job(record.id))
        if self._service is None or self._environment is None:
            raise LookupError(f"{self.name} cannot be asked for its jobs")
        return next(map(_handle, self._service.jobs(job_tags=[record.tag])), None)

    @property
    def _environment(self) -> Any:
        return getattr(self._options, "environment", None)


def shots_for(precision: float) -> int:
    """Returns the shots that Qiskit's estimators take for a precision."""
    return math.ceil(1 / precision**2)


def precision_for(shots: int) -> float:
    """Undoes `shots_for`, which rounding would otherwise push to one shot more."""
    precision = shots**-0.5
    while shots_for(precision) > shots:
        precision = math.nextafter(precision, math.inf)
    return precision


def is_noiseless_aer(backend: Any) -> bool:
    return is_aer(backend) and backend.options.noise_model is None


def averages_channels(estimator: Any, device: Any) -> bool:
    """Whether noise and resets may be sent. Of a reset, state vectors would follow one random outcome."""
    from qiskit.primitives import StatevectorEstimator

    return is_simulator(estimator) or (device is not None and not isinstance(estimator, StatevectorEstimator))


def _own_shots(estimator: Any) -> int | None:
    options = getattr(estimator, "options", None)
    if isinstance(shots := getattr(options, "default_shots", None), int):
        return shots
    for holder in (options, estimator):
        if isinstance(precision := getattr(holder, "default_precision", None), Real):
            return shots_for(float(precision)) if precision else None
    return DEFAULT_SHOTS


def _handle(job: Any) -> Job:
    def has_failed() -> bool:
        status = job.status()
        return getattr(status, "name", status) in ("ERROR", "CANCELLED")

    return Job(job.job_id(), lambda: [each.data.evs for each in job.result()], has_failed)


def _run(estimator: Any, pubs: list[Any], precision: float | None) -> Results:
    return _handle(estimator.run(pubs, precision=precision)).result()


def _on_simulator(batches: Sequence[Batch], backend: Any, shots: int | None, seed: int) -> Results:
    from qiskit.primitives import BackendEstimatorV2

    pubs = [batch.pub() for batch in batches]
    if shots is None:
        return _run(optional("qiskit_aer.primitives").EstimatorV2.from_backend(backend), pubs, None)
    estimator = BackendEstimatorV2(backend=backend, options={"seed_simulator": seed})
    return _run(estimator, pubs, precision_for(shots))


def _on_state_vectors(batches: Sequence[Batch], shots: int | None, seed: int) -> Results:
    """With shots it counts outcomes. `StatevectorEstimator` would add the same normal noise to any value."""
    from qiskit.primitives import StatevectorEstimator
    from qiskit.quantum_info import Statevector

    if shots is None:
        return _run(StatevectorEstimator(), [batch.pub() for batch in batches], None)
    rng, results = np.random.default_rng(seed), []
    for program, strings, values, _ in batches:
        turned, bases = program.copy(), dict(basis for string in strings for basis in string)
        for qubit, pauli in bases.items():
            {"X": turned.h, "Y": turned.sx, "Z": turned.id}[pauli](qubit)
        chances = np.array(
            [Statevector(turned.assign_parameters(row)).probabilities([*bases]) for row in values]
        )
        signs = parity_signs([*bases][::-1], [[qubit for qubit, _ in string] for string in strings])
        results.append(rng.multinomial(shots, chances / chances.sum(1, keepdims=True)) @ signs / shots)
    return results


def _has_old_aer() -> bool:
    try:
        return tuple(map(int, import_module("qiskit_aer").__version__.split(".")[:2])) < (0, 18)
    except ImportError:
        return False
