"""A device's errors as plain matrices, taken from the noise model that Aer would run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import cirq
import numpy as np

from .backends import is_aer, is_simulator, optional

Instruction = tuple[str, tuple[int, ...]]
"""A gate's name and its physical qubits, in order."""

MEASURE = "measure"
_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Calibration:
    """The errors of the instructions that a layer uses. Those without an entry are exact, as RZ is.

    Attributes:
        gates: Kraus operators in Qiskit's order of qubits. They follow a gate, and precede a measurement.
        readout: For each qubit, the probability `[i, j]` of reading j where it is in state i.
    """

    gates: Mapping[Instruction, np.ndarray]
    readout: Mapping[int, np.ndarray]

    @classmethod
    def of(cls, backend: Any, used: Collection[Instruction]) -> "Calibration":
        from qiskit.quantum_info import Kraus

        # Aer has no public way to look up one error.
        model, gates, readout = _noise_model(backend, used), {}, {}
        if any(len(qubits) > 1 for qubits in model._local_readout_errors):
            raise ValueError("A device's readout errors must act on single qubits.")
        for name, qubits in sorted(used):
            own = model._local_quantum_errors.get(name, {})
            error = own.get(qubits, model._default_quantum_errors.get(name))
            if error is not None and not error.ideal():
                gates[name, qubits] = np.array(Kraus(error.to_quantumchannel()).data)
            misreading = model._local_readout_errors.get(qubits, model._default_readout_error)
            if name == MEASURE and misreading is not None:
                readout[qubits[0]] = np.array(misreading.probabilities)
        return cls(gates, readout)

    def after(self, instruction: Instruction, qubits: list[cirq.Qid]) -> list[cirq.Operation]:
        """Returns the channel of an instruction whose qubits go by these names."""
        return [self._channels[instruction].on(*qubits[::-1])] if instruction in self.gates else []

    def misreading(self, place: int, qubit: cirq.Qid) -> list[cirq.Operation]:
        """Returns the channels after which an exact measurement of Z reads what the device would."""
        channels, basis = self.after((MEASURE, (place,)), [qubit]), np.eye(2)
        if place in self.readout:
            chances = np.ndenumerate(self.readout[place])
            jumps = [np.sqrt(chance) * np.outer(basis[new], basis[old]) for (old, new), chance in chances]
            channels.append(cirq.KrausChannel(jumps).on(qubit))
        return channels

    def simulator(self) -> Any:
        """Returns an Aer simulator with these errors."""
        noise = optional("qiskit_aer.noise")
        model = noise.NoiseModel()
        for (name, qubits), matrices in self.gates.items():
            model.add_quantum_error(noise.kraus_error(list(matrices)), name, qubits)
        for qubit, chances in self.readout.items():
            model.add_readout_error(noise.ReadoutError(chances), [qubit])
        return optional("qiskit_aer").AerSimulator(noise_model=model)

    def to_config(self) -> dict[str, Any]:
        return {
            "gates": [
                {"name": name, "qubits": list(qubits), "real": each.real.tolist(), "imag": each.imag.tolist()}
                for (name, qubits), each in self.gates.items()
            ],
            "readout": [{"qubit": qubit, "chances": each.tolist()} for qubit, each in self.readout.items()],
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Calibration":
        gates, readout = {}, {}
        for entry in config["gates"]:
            size, instruction = 2 ** len(entry["qubits"]), (entry["name"], tuple(entry["qubits"]))
            matrices = gates[instruction] = np.array(entry["real"], float) + 1j * np.array(
                entry["imag"], float
            )
            if matrices.shape[1:] != (size, size) or not np.allclose(
                np.einsum("kji,kjl->il", matrices.conj(), matrices), np.eye(size), 0, _TOLERANCE
            ):
                raise ValueError(f"the error of {instruction} is no channel")
        for entry in config["readout"]:
            chances = readout[entry["qubit"]] = np.array(entry["chances"], float).reshape(2, 2)
            if not (chances >= 0).all() or not np.allclose(chances.sum(1), 1, 0, _TOLERANCE):
                raise ValueError(f"the readout error of qubit {entry['qubit']} holds no probabilities")
        return cls(gates, readout)

    @cached_property
    def _channels(self) -> dict[Instruction, cirq.Gate]:
        return {instruction: cirq.KrausChannel(list(each)) for instruction, each in self.gates.items()}


def _noise_model(backend: Any, used: Collection[Instruction]) -> Any:
    noise = optional("qiskit_aer.noise")
    own = getattr(backend.options, "noise_model", None)
    if own is not None or is_aer(backend):
        return own or noise.NoiseModel()
    properties = backend.properties() if hasattr(backend, "properties") else None
    if properties is None:
        return noise.NoiseModel.from_backend(backend)
    # As a fake device makes its own. `from_backend` would misread 0 and 1 equally often, and no device does.
    model = noise.NoiseModel()
    for qubits, error in noise.device.basic_device_readout_errors(properties):
        model.add_readout_error(error, qubits)
    # Newer devices list their readout error again as a gate's. Only their fakes apply it twice.
    gates = [
        each
        for each in properties.gates
        if (each.gate, tuple(each.qubits)) in used and (each.gate != MEASURE or is_simulator(backend))
    ]
    in_use = SimpleNamespace(gates=gates, qubits=properties.qubits)
    for name, qubits, error in noise.device.basic_device_gate_errors(in_use):
        model.add_quantum_error(error, name, qubits)
    return model
