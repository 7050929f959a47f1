"""Finds Qiskit's backends, and tells a simulator on this machine from a queue that costs money."""

import hashlib
from importlib import import_module
from typing import Any

from ..circuits import check_choice

_SIMULATORS = (
    *("qiskit_aer", "qiskit_ibm_runtime.fake_provider"),
    *("qiskit.providers.fake_provider", "qiskit.providers.basic_provider"),
)


def get_device(name: str) -> Any:
    """Returns the Qiskit backend of this name.

    "aer" is Qiskit's simulator, and "fake_manila" or the like a noisy model of an IBM device. A name that
    starts with "ibm_" is a real device, which is looked up with the IBM account saved on this machine.

    Raises:
        ImportError: The `hardware` extra is not installed.
        ValueError: There is no such device.
    """
    if name == "aer":
        return optional("qiskit_aer").AerSimulator()
    if name.startswith("ibm_"):
        from qiskit.exceptions import QiskitError

        try:
            return optional("qiskit_ibm_runtime").QiskitRuntimeService().backend(name)
        except QiskitError as error:
            raise ValueError(f"Cannot reach {name} with the saved IBM account: {error}") from error
    members = vars(optional("qiskit_ibm_runtime.fake_provider")).values()
    fakes = {kind.backend_name: kind for kind in members if getattr(kind, "backend_name", None)}
    check_choice("device", name, ["aer", *sorted(fakes)])
    return fakes[name]()


def as_backend(device: Any) -> Any:
    """Takes a Qiskit backend, or a name for `get_device`."""
    from qiskit.providers import BackendV2

    if not isinstance(device, str | BackendV2):
        raise ValueError(
            f"`device` must be a Qiskit backend, or a name such as 'fake_manila'; got {device!r}."
        )
    return get_device(device) if isinstance(device, str) else device


def backend_of(estimator: Any) -> Any:
    """Returns the backend that an estimator says it runs on, or None."""
    backend = getattr(estimator, "backend", None)
    return backend() if callable(backend) else backend


def service_of(backend: Any) -> Any:
    """Returns the IBM Runtime service that keeps a backend's jobs, or None."""
    return getattr(backend, "service", None)


def is_simulator(runner: Any) -> bool:
    """Whether a backend or an estimator computes on this machine."""
    is_known = any(kind.__module__.startswith(_SIMULATORS) for kind in type(runner).__mro__)
    return is_known and service_of(runner) is None


def is_aer(backend: Any) -> bool:
    return any(kind.__name__ == "AerSimulator" for kind in type(backend).__mro__)


def errors_digest(simulator: Any) -> str:
    """Tells apart simulators that share a name, as all of Aer's do, by the errors that they have."""
    model, target = getattr(simulator.options, "noise_model", None), simulator.target
    # Aer gives each error a random id.
    errors = [{**each, "id": None} for each in model.to_dict(serializable=True)["errors"]] if model else []
    listed = [
        (name, qubits, each.error, each.duration)
        for name, places in target.items()
        for qubits, each in places.items()
        if each is not None
    ]
    lifetimes = [(each.t1, each.t2) for each in target.qubit_properties or () if each is not None]
    return hashlib.blake2b(repr([errors, sorted(map(repr, listed)), lifetimes]).encode()).hexdigest()


def optional(module: str) -> Any:
    """Imports a module of the `hardware` extra."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"Devices need {module.partition('.')[0]}; install it with: pip install 'tfq_qnn[hardware]'"
        ) from error
