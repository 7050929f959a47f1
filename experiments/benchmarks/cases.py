"""The cases: each is a layer and a batch, and also a problem that any peer can read.

An earlier checkout imports this file too, so it keeps to names that the first release has.
"""

from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

import tfq_qnn
from tfq_qnn.circuits import ENCODERS, Ansatz, as_encoder, qcnn_layout, random_ansatz

from . import to_cirq
from .gates import Gate, elementary
from .problem import Problem


@dataclass(frozen=True)
class Case:
    """`shape` is the batch's, and `options` go to the layer."""

    shape: tuple
    options: dict = field(default_factory=dict)

    def batch(self):
        return np.random.default_rng(0).random(self.shape, np.float32)

    def layer(self, weights=None, **options):
        layer = self._layer(seed=1, **self.options, **options)
        if weights is not None:
            layer.set_weights([weights.reshape(layer.weights[0].shape)])
        return layer

    def problem(self, name):
        """Peers get their patches cut and their angles or states computed for free."""
        qubits, gates, measured, *data = self._describe()
        count = 1 + max(gate.index for gate in elementary(gates) if gate.source == "w")
        weights = np.random.default_rng(1).uniform(0, 2, count).astype(np.float32)
        if qubits > 24:  # Random blocks would leave a wide tree's output at zero, and nothing to compare.
            weights *= 0.02
        return Problem(name, qubits, gates, list(measured), weights, *data)


class Qcnn(Case):
    def _layer(self, **options):
        return tfq_qnn.QCNN(**options)

    def _describe(self):
        qubits, shared = self.options["qubits"], self.options.get("shared", True)
        layout = qcnn_layout(qubits, self.options.get("layout", "ring"), shared=shared)
        encoder = as_encoder(self.options.get("encoder", "angle"))
        upload, data = _encoded(encoder, self.batch(), encoder.input_shape(qubits))
        gates = [Gate("H", (q,)) for q in range(qubits)]
        gates += [Gate("CZ", (q, (q + 1) % qubits)) for q in range(qubits)]
        gates, slots = gates + upload if encoder.rotates else [], iter(layout.slots)
        for label, parts in groupby(layout.segments[0], lambda part: part.label):
            for number, part in enumerate(parts):
                if number == 0 or not shared:
                    start = next(slots).start
                gates.append(Gate(label[:4].upper(), tuple(q.col for q in part.qubits), "w", start))
        return qubits, gates, [layout.readout_qubits[0].col], *data


class Filter(Case):
    def _layer(self, **options):
        return tfq_qnn.Quanv2D(**options)

    def patches(self):
        shape, step = (self.options["kernel_size"],) * 2, self.options["strides"]
        windows = np.lib.stride_tricks.sliding_window_view(self.batch(), shape, (1, 2))
        return windows[:, ::step, ::step].reshape(-1, *shape)

    def _describe(self):
        encoder, patches = as_encoder(self.options["encoder"]), self.patches()
        shape = patches.shape[1:]
        upload, data = _encoded(encoder, patches.reshape(len(patches), -1), shape)
        qubits = encoder.num_qubits(shape)
        ansatz = self.options.get("ansatz") or random_ansatz(qubits, self.options["rotations"], 1)
        return qubits, upload + _numbered(ansatz), range(qubits), *data


@dataclass(frozen=True)
class Circuit(Case):
    """A `CircuitLayer` that reads Z on every qubit."""

    gates: list = field(default_factory=list)

    def _layer(self, **options):
        qubits = self.shape[1]
        circuit, inputs = to_cirq.circuit(self.gates, qubits), to_cirq.data_symbols(self.gates)
        return tfq_qnn.CircuitLayer(circuit, to_cirq.observables(range(qubits), qubits), inputs, **options)

    def _describe(self):
        return self.shape[1], self.gates, range(self.shape[1]), self.batch()


def random_circuit(qubits, rotations, samples=50, seed=7):
    """Two uploads of the data, each followed by half of a random circuit."""
    upload = [Gate("RY", (q,), "x", q) for q in range(qubits)]
    gates = _numbered(random_ansatz(qubits, rotations, seed))
    half = len(gates) // 2
    return Circuit((samples, qubits), gates=upload + gates[:half] + upload + gates[half:])


def _layered(qubits, layers, reupload=False):
    """PennyLane's `AngleEmbedding` and `StronglyEntanglingLayers`."""
    gates = []
    for layer in range(layers):
        reach = layer % (qubits - 1) + 1
        gates += [Gate("RX", (q,), "x", q) for q in range(qubits) if reupload or layer == 0]
        gates += [Gate("ROT", (q,), "w", 3 * (layer * qubits + q)) for q in range(qubits)]
        gates += [Gate("CNOT", (q, (q + reach) % qubits)) for q in range(qubits)]
    return Circuit((32, qubits), gates=gates)


def _layered_filter():
    turns = [f"{name} {q}" for q in range(9) for name in ("RY", "RZ")]
    ansatz = Ansatz.from_gates(2 * (turns + [f"CNOT {q} {(q + 1) % 9}" for q in range(9)]))
    return Filter((8, 28, 28, 1), {"encoder": "angle", "kernel_size": 3, "strides": 1, "ansatz": ansatz})


def _filter(encoder, kernel=2, shape=(2, 14, 14, 1), **options):
    rotations = {2: 4, 4: 10}[kernel]
    usual = {"encoder": encoder, "kernel_size": kernel, "strides": kernel // 2, "rotations": rotations}
    return Filter(shape, usual | options)


def _qcnn(qubits, samples=50, **options):
    return Qcnn((samples, qubits), {"qubits": qubits, **options})


def _encoded(encoder, pixels, shape):
    """Returns the data gates, and a problem's `rows` and `indices`."""
    if encoder.rotates:
        count = pixels.shape[1]
        each = count // encoder.num_qubits(shape)
        gates = [Gate(("RX", "RY")[i % each], (i // each,), "x", i) for i in range(count)]
        return gates, [encoder.angles(pixels, shape, np)]
    amplitudes, flips = encoder.amplitudes(pixels, shape, np)[0], encoder.flips(pixels, shape, np)
    flips = np.zeros(amplitudes.shape, int) if flips is None else flips
    return [], [amplitudes, encoder.support(shape) ^ flips]


def _numbered(ansatz):
    """Gives each rotation the next weight."""
    gates, index = [], 0
    for name, *wires in map(str.split, ansatz.gates()):
        gates.append(Gate(name, tuple(map(int, wires)), None if name == "CNOT" else "w", index))
        index += name != "CNOT"
    return gates


_IMAGES = {"28x28": (50, 28, 28, 1), "colour": (4, 128, 128, 3)}
CASES = {
    **{f"ring-{n}": _qcnn(n) for n in (4, 8, 12, 16)},
    **{f"ring-16-batch-{samples}": _qcnn(16, samples) for samples in (1, 1000)},
    "ring-20": _qcnn(20, samples=5),
    "ring-24": _qcnn(24, samples=1),
    "unshared-8": _qcnn(8, shared=False),
    "amplitude-qcnn-10": Qcnn((50, 1024), {"qubits": 10, "encoder": "amplitude"}),
    **{f"tree-{n}": _qcnn(n, samples=32, layout="tree") for n in (64, 1024)},
    "layered-4x6": _layered(4, 6),
    "layered-6x10": _layered(6, 10, reupload=True),
    "layered-8x10": _layered(8, 10),
    "layered-12x10": _layered(12, 10),
    "10000-gates": _layered(8, 313),
    **{f"random-{n}": random_circuit(n, 5 * n) for n in (6, 12, 16)},
    "random-20": random_circuit(20, 100, samples=1),
    "filter-3x3": _layered_filter(),
    **{f"{encoder}-2x2": _filter(encoder) for encoder in ENCODERS},
    **{f"{encoder}-4x4": _filter(encoder, 4) for encoder in ("threshold", "frqi", "neqr")},
    **{
        f"{encoder}-{name}": _filter(encoder, shape=_IMAGES[name]) for name in _IMAGES for encoder in ENCODERS
    },
    **{f"{encoder}-200-gates": _filter(encoder, rotations=120) for encoder in ("frqi", "neqr")},
    "noise-ring-16": _qcnn(16, noise=0.01),
    "noise-filter": _filter("angle", shape=_IMAGES["28x28"], noise=0.01),
    "shots-ring-8": _qcnn(8, shots=1000),
    "shots-filter": _filter("frqi", shape=_IMAGES["28x28"], shots=1000),
}
