"""`tfq.layers.PQC`. A QCNN's circuits are serialised beforehand; a quanvolution builds its own each step."""

import tensorflow as tf
import tensorflow_quantum as tfq
from cases import CASES


def chunk_size(problem):
    return 50 if len(problem["measured"]) == 1 else 338


def prepare(problem, weights, rows):
    case, count = CASES[problem["case"]], len(next(iter(rows.values())))
    layer = case.layer(backend="tfq")
    layer.set_weights([weights.reshape(layer.get_weights()[0].shape)])
    x = case.batch()
    if case.kind == "circuit":  # Its data gates follow trained ones, which takes ControlledPQC.
        model, inputs, variable = tf.function(layer), lambda: x[:count], layer.trainable_weights[0]
    else:
        pqc = layer.to_pqc()
        model, variable = tf.function(pqc), pqc.parameters
        if case.kind == "qcnn":
            circuits = layer.encode(x[:count])
            inputs = lambda: circuits  # noqa: E731
        else:
            patches = layer.patches(x).reshape(-1, *layer.kernel_size)[:count]
            inputs = lambda: tfq.convert_to_tensor([layer.encoder.circuit(patch) for patch in patches])  # noqa: E731

    def step():
        with tf.GradientTape() as tape:
            values = model(inputs())
        return values.numpy(), tape.gradient(values, variable).numpy()

    return {"forward": lambda: model(inputs()).numpy(), "step": step}
