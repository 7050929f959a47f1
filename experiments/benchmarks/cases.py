"""The benchmark's cases: a layer and a batch each, and the same circuit in a form that any peer can read."""

from dataclasses import dataclass, field

import cirq
import numpy as np
import sympy

from tfq_qnn.circuits import ENCODERS, as_encoder, line, qcnn_layout, random_ansatz

_ROTATIONS = {"RX": cirq.rx, "RY": cirq.ry, "RZ": cirq.rz}


@dataclass(frozen=True)
class Case:
    """`kind` is "qcnn", "quanv" or "circuit"; `shape` is the batch's; `options` go to the layer."""

    kind: str
    shape: tuple
    options: dict = field(default_factory=dict)

    @property
    def is_small(self):
        return self.kind == "quanv" and np.prod(self.shape) < 1000

    def batch(self):
        return np.random.default_rng(0).random(self.shape, np.float32)

    def layer(self, **common):
        from tfq_qnn import QCNN, CircuitLayer, Quanv2D

        if self.kind != "circuit":
            return (QCNN if self.kind == "qcnn" else Quanv2D)(seed=1, **self.options, **common)
        qubits, gates = line(self.shape[1]), []
        for name, wires, source, index in self._random_gates():
            gate = cirq.CNOT if name == "CNOT" else _ROTATIONS[name](sympy.Symbol(f"{source}{index}"))
            gates.append(gate.on(*(qubits[wire] for wire in wires)))
        inputs = [f"x{i}" for i in range(len(qubits))]
        return CircuitLayer(cirq.Circuit(gates), [cirq.Z(qubit) for qubit in qubits], inputs, **common)

    def describe(self):
        """Returns the gates, the measured qubits, and arrays with one row for each circuit to run.

        A gate is (name, qubits, "x" | "w" | None, index of its first angle). Peers get their patches cut and
        their angles or sparse states computed for free; our time includes both.
        """
        x, options = self.batch(), self.options
        if self.kind == "circuit":
            return self._problem(x.shape[1], self._random_gates(), range(x.shape[1]), x=x)
        if self.kind == "qcnn":
            count = options["qubits"]
            layout = qcnn_layout(count, options.get("layout", "ring"))
            gates = [("H", [q], None, 0) for q in range(count)]
            gates += [("CZ", [q, (q + 1) % count], None, 0) for q in range(count)]
            gates += [("RX", [q], "x", q) for q in range(count)]
            starts = {f"{slot.kind} {slot.stage + 1}": slot.start for slot in layout.slots}
            for label, pair, _ in layout.segments[0]:
                gates.append((label[:4].upper(), [qubit.col for qubit in pair], "w", starts[label]))
            return self._problem(count, gates, [layout.readout_qubits[0].col], x=np.pi * x)
        encoder, step = as_encoder(options["encoder"]), options["strides"]
        shape = (options["kernel_size"],) * 2
        windows = np.lib.stride_tricks.sliding_window_view(x, shape, (1, 2))[:, ::step, ::step]
        pixels, count = windows.reshape(-1, *shape).reshape(-1, shape[0] ** 2), encoder.num_qubits(shape)
        gates = _numbered(random_ansatz(count, options["rotations"], 1).gates())
        if encoder.rotates:
            axes = ["RX", "RY"][: shape[0] ** 2 // count]
            gates = [(axes[i % len(axes)], [i // len(axes)], "x", i) for i in range(shape[0] ** 2)] + gates
            return self._problem(count, gates, range(count), x=encoder.angles(pixels, shape, np))
        amplitudes, flips = encoder.amplitudes(pixels, shape, np)[0], encoder.flips(pixels, shape, np)
        indices = encoder.support(shape) ^ (np.zeros(amplitudes.shape, int) if flips is None else flips)
        return self._problem(count, gates, range(count), indices=indices, amplitudes=amplitudes)

    def _random_gates(self):
        """Two uploads of the data, each followed by a random circuit."""
        count = self.shape[1]
        upload = [("RY", [q], "x", q) for q in range(count)]
        gates = _numbered(random_ansatz(count, self.options["rotations"], 7).gates())
        return upload + gates[: len(gates) // 2] + upload + gates[len(gates) // 2 :]

    def _problem(self, qubits, gates, measured, **rows):
        count = max(index + {"CONV": 15, "POOL": 6}.get(name, 1) for name, _, of, index in gates if of == "w")
        weights = np.random.default_rng(1).uniform(0, 2, count).astype(np.float32)
        if qubits > 20:  # Random blocks would leave a wide tree's output at zero, and nothing to compare.
            weights *= 0.02
        looped = bool(self.is_small and self.options["rotations"] <= 10)
        problem = {"qubits": qubits, "gates": gates, "measured": list(measured), "looped": looped}
        return problem, {"weights": weights, **rows}


def _numbered(texts):
    """Reads gates such as "RY 7" and "CNOT 1 4", and gives each rotation the next weight."""
    gates, index = [], 0
    for name, *wires in map(str.split, texts):
        gates.append((name, list(map(int, wires)), None if name == "CNOT" else "w", index))
        index += name != "CNOT"
    return gates


def _quanv(encoder, kernel, shape=(2, 14, 14, 1), rotations=None):
    options = {"encoder": encoder, "kernel_size": kernel, "strides": kernel // 2}
    return Case("quanv", shape, {**options, "rotations": rotations or {2: 4, 4: 10}[kernel]})


_PAPER_ENCODERS = ("threshold", "frqi", "neqr")
_SHAPES = {"28x28": (50, 28, 28, 1), "colour": (4, 128, 128, 3)}
CASES = {
    **{f"ring-{n}": Case("qcnn", (50, n), {"qubits": n}) for n in (4, 8, 12, 16)},
    **{f"ring-16-batch-{n}": Case("qcnn", (n, 16), {"qubits": 16}) for n in (1, 1000)},
    "ring-16-noisy": Case("qcnn", (50, 16), {"qubits": 16, "noise": 0.01}),
    "ring-20": Case("qcnn", (5, 20), {"qubits": 20}),
    **{f"tree-{n}": Case("qcnn", (32, n), {"qubits": n, "layout": "tree"}) for n in (64, 1024)},
    **{f"{encoder}-{k}x{k}": _quanv(encoder, k) for encoder in _PAPER_ENCODERS for k in (2, 4)},
    **{f"{encoder}-2x2": _quanv(encoder, 2) for encoder in ENCODERS},
    **{f"{encoder}-{name}": _quanv(encoder, 2, _SHAPES[name]) for name in _SHAPES for encoder in ENCODERS},
    **{f"{encoder}-200-gates": _quanv(encoder, 2, rotations=120) for encoder in ("frqi", "neqr")},
    **{f"random-{n}": Case("circuit", (50, n), {"rotations": 5 * n}) for n in (6, 12, 16)},
}
