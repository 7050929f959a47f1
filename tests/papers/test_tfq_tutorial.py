"""The models of experiments/tfq_tutorial.py, against PQCs whose circuits are written out here."""

import os
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import cirq
import numpy as np
import pytest
import sympy

QUBITS = cirq.GridQubit.rect(1, 8)


def turn(qubit, p):
    return [cirq.X(qubit) ** p[0], cirq.Y(qubit) ** p[1], cirq.Z(qubit) ** p[2]]


def stage(qubits, p):
    count = len(qubits)
    for first in [*range(0, count, 2), *range(1, count, 2)]:
        a, b = qubits[first], qubits[(first + 1) % count]
        yield turn(a, p), turn(b, p[3:])
        yield cirq.ZZ(a, b) ** p[6], cirq.YY(a, b) ** p[7], cirq.XX(a, b) ** p[8]
        yield turn(a, p[9:]), turn(b, p[12:])
    for source, sink in zip(qubits, qubits[count // 2 :], strict=False):
        yield turn(sink, p[15:]), turn(source, p[18:]), cirq.CNOT(source, sink)
        yield cirq.inverse(turn(sink, p[15:]))


def check_against_pqc():
    import tensorflow as tf
    import tensorflow_quantum as tfq

    from tfq_qnn.circuits import states

    script = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "tfq_tutorial.py"))
    circuits = tfq.convert_to_tensor(script["excitations"](rounds=1, seed=0)[0])
    # PQC sorts its symbols as strings.
    p = [sympy.Symbol(f"p{index:02}") for index in range(63)]
    whole = cirq.Circuit(stage(QUBITS, p), stage(QUBITS[4:], p[21:]), stage(QUBITS[6:], p[42:]))
    first = cirq.Circuit(stage(QUBITS, p))
    for filters, weights in (0, 63), (1, 70), (3, 176):
        tf.keras.utils.set_random_seed(filters)
        inputs = tf.keras.Input((), dtype=tf.string)
        if filters:
            features = [tfq.layers.PQC(first, cirq.Z.on_each(QUBITS[4:]))(inputs) for _ in range(filters)]
            outputs = tf.keras.layers.Dense(1)(tf.keras.layers.Dense(8)(tf.concat(features, axis=1)))
        else:
            outputs = tfq.layers.PQC(whole, cirq.Z(QUBITS[7]))(inputs)
        theirs, ours = tf.keras.Model(inputs, outputs), script["make_model"](filters)
        assert ours.count_params() == weights
        ours.set_weights(theirs.get_weights())
        results = []
        for model, x in (ours, states(circuits)), (theirs, circuits):
            with tf.GradientTape() as tape:
                values = model(x)
            results.append([values, *tape.gradient(values, model.trainable_weights)])
        np.testing.assert_allclose(results[0][0], results[1][0], atol=2e-5)
        for own, other in zip(*results, strict=True):
            # TFQ's adjoint method differentiates each gate by a finite difference.
            np.testing.assert_allclose(own, other, atol=2e-3 * np.abs(other).max())


@pytest.mark.skipif(not find_spec("tensorflow_quantum"), reason="needs TensorFlow Quantum")
def test_the_three_models_equal_pqcs_at_equal_weights():
    # PQC needs Keras 2, and so a process of its own.
    subprocess.run([sys.executable, __file__], env=os.environ | {"TF_USE_LEGACY_KERAS": "1"}, check=True)


if __name__ == "__main__":
    check_against_pqc()
