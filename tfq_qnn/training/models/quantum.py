"""Turns settings into quantum layers."""

import math
import pkgutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cirq

from tfq_qnn import circuits
from tfq_qnn.layers import QCNN, Quanv2D, State
from tfq_qnn.layers.framework import keras
from tfq_qnn.training.settings import QCNNSettings, QuanvSettings, Settings, Simulation, circuit_text
from tfq_qnn.training.settings.families import ANSATZES

_REGULARIZERS = {"l1": keras.regularizers.L1, "l2": keras.regularizers.L2}
# The last axis holds one circuit's weights.
_CONSTRAINTS: dict[str, Callable[[], Any]] = {
    "non_neg": keras.constraints.NonNeg,
    "max_norm": partial(keras.constraints.MaxNorm, axis=-1),
    "unit_norm": partial(keras.constraints.UnitNorm, axis=-1),
}


def make_qcnn(settings: QCNNSettings, classes: int) -> QCNN:
    """Returns the QCNN layer, which takes radians if `white_angle` is set and values in [0, 1] if not."""
    return QCNN(
        qubits=settings.qubits,
        layout=settings.layout,
        cluster=settings.cluster,
        readouts=settings.measured_qubits(classes),
        observables=_observables(settings, settings.outputs(classes)),
        conv=_from_file(settings.conv, circuits.as_block),
        pool=_from_file(settings.pool, circuits.as_block),
        shared=settings.shared,
        depth=settings.depth,
        grid=settings.grid,
        value_range=None if settings.white_angle else (0, 1),
        seed=settings.seed,
        **_common_options(settings),
    )


def make_quanvs(settings: QuanvSettings, channels: int) -> Iterator[tuple[Quanv2D, int]]:
    """Yields each quanvolution of the stack on images of so many `channels`, with its own output's."""
    for index in range(len(settings.filters)):
        layer = _make_quanv(settings, index, channels)
        channels = layer.compute_output_shape((None, None, None, channels))[-1] or 0
        yield layer, channels


def _make_quanv(settings: QuanvSettings, index: int, channels: int) -> Quanv2D:
    joined = channels if settings.mix_channels and not make_encoder(settings).rotates else 1
    shape = settings.kernel_size if joined == 1 else (joined * math.prod(settings.kernel_size),)
    return Quanv2D(
        filters=settings.filters[index],
        kernel_size=settings.kernel_size,
        strides=settings.strides,
        padding=settings.padding,
        rotations=settings.rotations,
        ansatz=_ansatz(settings, make_encoder(settings).num_qubits(shape)),
        mix_channels=settings.mix_channels,
        observables=_observables(settings),
        value_range=(-1, 1) if index and not settings.reads_probabilities else (0, 1),
        # Far apart, so that one seed's second layer is not the next seed's first.
        seed=settings.seed + 1_000_003 * index,
        **_common_options(settings),
    )


def make_encoder(settings: Settings) -> circuits.Encoder:
    """Returns the named encoder with its options, or an instance of the user's own class."""
    if settings.encoder == "state":
        return State()
    if settings.encoder in circuits.ENCODERS:
        options = {
            "axis": settings.axis,
            "threshold": settings.threshold,
            "angle": settings.frqi_angle,
            "ancillas": settings.ancillas,
            "bits": settings.bits,
        }
        given = {name: value for name, value in options.items() if value is not None}
        return circuits.ENCODERS[settings.encoder](**given)
    try:
        found = pkgutil.resolve_name(settings.encoder)
    except (ImportError, AttributeError) as error:
        raise ValueError(
            f"cannot import the encoder {settings.encoder} ({error}); check PYTHONPATH"
        ) from None
    if not (isinstance(found, type) and issubclass(found, circuits.Encoder)):
        raise ValueError(f"{settings.encoder} is not a subclass of tfq_qnn.circuits.Encoder")
    return found()


def make_noise(settings: Simulation) -> circuits.Noise | None:
    """Returns the noise model, or None if all its probabilities are zero."""
    channel = getattr(cirq, settings.noise_channel)
    two_qubit = settings.noise if settings.two_qubit_noise is None else settings.two_qubit_noise
    channels = [channel(probability) if probability else None for probability in (settings.noise, two_qubit)]
    return circuits.as_noise(circuits.Noise(channels[0], channels[1], settings.readout_noise or 0))


def _common_options(settings: Settings) -> dict[str, Any]:
    return {
        "encoder": make_encoder(settings),
        "uploads": settings.uploads,
        "entangle": settings.entangle,
        "initializer": settings.initializer,
        "regularizer": settings.regularizer and _REGULARIZERS[settings.regularizer](settings.penalty),
        "constraint": settings.constraint and _CONSTRAINTS[settings.constraint](),
        "backend": settings.backend,
        "gradient": settings.gradient,
        "noise": make_noise(settings),
        "device": settings.device,
        "shots": settings.shots,
        "trainable": not settings.frozen,
    }


def _observables(settings: Settings, count: int | None = None) -> Any:
    """Returns the layers' argument, which gives the first `count` of the Paulis, qubit by qubit."""
    if settings.reads_probabilities:
        return "probabilities"
    if settings.observables == ("z",):
        return None
    paulis = [getattr(cirq, letter.upper()) for letter in settings.observables]
    return lambda qubits: [pauli(qubit) for qubit in qubits for pauli in paulis][:count]


def _ansatz(settings: QuanvSettings, qubits: int) -> Any:
    if settings.ansatz_layers is not None:
        return circuits.layered_ansatz(qubits, settings.ansatz_layers)
    ansatz = _from_file(settings.ansatz, lambda circuit: circuits.as_ansatz(circuit, qubits))
    if isinstance(ansatz, str) and ansatz not in ANSATZES:
        raise ValueError(f"--ansatz takes {', '.join(ANSATZES)} or a Cirq .json file, got {ansatz!r}")
    return ansatz or "balanced"


def _from_file(value: str | None, convert: Callable[[cirq.AbstractCircuit], Any]) -> Any:
    """Converts the circuit in a Cirq JSON file. Any other value is returned as it is."""
    text = circuit_text(value)
    if text is None:
        return value
    try:
        circuit = circuits.from_json(text)
        if not isinstance(circuit, cirq.AbstractCircuit):
            raise ValueError(f"holds a {type(circuit).__name__}, not a circuit")
        return convert(circuit)
    except ValueError as error:
        raise ValueError(f"{value}: {error}") from None
