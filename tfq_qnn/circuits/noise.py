"""Gate noise and readout error."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import cirq
import numpy as np

from .gates import is_gate
from .measurement import measurement_of
from .serialization import from_json, to_json

Channels = cirq.Gate | Sequence[cirq.Gate] | None


@dataclass(frozen=True, init=False)
class Noise:
    """The channels that follow each gate, and the error of each measurement.

    Attributes:
        one_qubit: One-qubit channels that follow every one-qubit gate.
        two_qubit: Channels that follow every gate on two or more qubits; a multi-controlled gate counts as
            one gate. A one-qubit channel acts on each qubit of the gate. A two-qubit channel acts on its
            last qubit paired with each of the others.
        readout: The probability that a measured bit is flipped.

    Example:
        >>> noise = Noise(cirq.depolarize(0.001), cirq.depolarize(0.01), readout=0.02)
        >>> len(noise.after(cirq.CZ(*line(2))))
        2
    """

    one_qubit: tuple[cirq.Gate, ...]
    two_qubit: tuple[cirq.Gate, ...]
    readout: float

    def __init__(self, one_qubit: Channels = None, two_qubit: Channels = None, readout: float = 0.0) -> None:
        object.__setattr__(self, "one_qubit", _check_channels("one_qubit", one_qubit, max_qubits=1))
        object.__setattr__(self, "two_qubit", _check_channels("two_qubit", two_qubit, max_qubits=2))
        object.__setattr__(self, "readout", _check_probability("readout", readout))
        self.to_config()  # Fail now and not after training.

    def after(self, operation: cirq.Operation) -> list[cirq.Operation]:
        """Returns the channels that follow one gate, whether or not its classical condition holds.

        Nothing follows a channel or a measurement.
        """
        if not operation.qubits or not is_gate(operation.without_classical_controls()):
            return []
        *others, last = operation.qubits
        channels: list[cirq.Operation] = []
        for channel in self.two_qubit if others else self.one_qubit:
            if cirq.num_qubits(channel) == 1:
                channels.extend(channel.on(qubit) for qubit in operation.qubits)
            else:
                channels.extend(channel.on(other, last) for other in others)
        return channels

    def apply(self, operations: cirq.OP_TREE) -> list[cirq.Operation]:
        """Returns the operations, each followed by its channels, and with readout error in measurements.

        The readout error of the observables is not included.
        """
        gates = map(self._misread, cirq.flatten_to_ops(operations))
        return [each for gate in gates for each in (gate, *self.after(gate))]

    def _misread(self, operation: cirq.Operation) -> cirq.Operation:
        if not self.readout or not (gate := measurement_of(operation)):
            return operation
        flip = np.array([[1 - self.readout, self.readout], [self.readout, 1 - self.readout]])
        errors = {
            places: own @ cirq.kron(*[flip] * len(places)).real for places, own in gate.confusion_map.items()
        }
        covered = {place for places in errors for place in places}
        errors |= {(place,): flip for place in range(len(operation.qubits)) if place not in covered}
        misread = cirq.MeasurementGate(len(operation.qubits), gate.mkey, gate.invert_mask, None, errors)
        return misread.on(*operation.qubits)

    def readout_operations(
        self, observables: Iterable[cirq.PauliString | cirq.PauliSum]
    ) -> list[cirq.Operation]:
        """Returns the channels that stand for readout error when `observables` are measured."""
        bases = defaultdict(set)
        for observable in observables if self.readout else ():
            for qubit, pauli in (item for term in cirq.PauliSum.wrap(observable) for item in term.items()):
                bases[qubit].add(pauli)
        channels = []
        for qubit, paulis in sorted(bases.items()):
            if cirq.X not in paulis:
                channels.append(cirq.bit_flip(self.readout).on(qubit))
            elif cirq.Z not in paulis:
                channels.append(cirq.phase_flip(self.readout).on(qubit))
            else:  # This flips the outcome in every basis equally often.
                channels.append(cirq.depolarize(1.5 * self.readout).on(qubit))
        return channels

    def to_config(self) -> dict[str, Any]:
        """Returns JSON-ready data, with the channels as Cirq JSON."""
        return {
            "one_qubit": to_json(self.one_qubit),
            "two_qubit": to_json(self.two_qubit),
            "readout": self.readout,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Noise":
        """Returns the noise that `to_config` described."""
        return cls(from_json(config["one_qubit"]), from_json(config["two_qubit"]), config["readout"])


def as_noise(noise: float | cirq.Gate | Noise | None) -> Noise | None:
    """Returns a layer's `noise` argument as a `Noise`, or None where there is none.

    A number p means `cirq.depolarize(p)`. A one-qubit channel acts on each qubit that any gate touches,
    and a two-qubit channel follows the multi-qubit gates.
    """
    if isinstance(noise, Real):
        noise = cirq.depolarize(_check_probability("noise", noise)) if noise else None
    if isinstance(noise, cirq.Gate):
        noise = Noise(noise if cirq.num_qubits(noise) == 1 else None, noise)
    if noise is not None and not isinstance(noise, Noise):
        raise ValueError(f"`noise` must be a probability, a Cirq channel or a Noise; got {noise!r}.")
    return noise if noise and (noise.one_qubit or noise.two_qubit or noise.readout) else None


def _check_probability(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"`{name}` must be a probability from 0 to 1; got {value!r}.")
    return float(value)


def _check_channels(name: str, channels: Any, max_qubits: int) -> tuple[cirq.Gate, ...]:
    if channels is None:
        return ()
    channels = tuple(channels) if isinstance(channels, list | tuple) else (channels,)
    for channel in channels:
        if not isinstance(channel, cirq.Gate) or not cirq.has_kraus(channel) or cirq.is_measurement(channel):
            raise ValueError(f"`{name}` takes Cirq channels such as cirq.depolarize(0.01); got {channel!r}.")
        if cirq.qid_shape(channel) not in [(2,), (2,) * max_qubits]:
            raise ValueError(
                f"A channel in `{name}` may act on at most {max_qubits} qubit(s); got {channel}."
            )
    return channels
