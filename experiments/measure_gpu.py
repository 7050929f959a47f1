"""Times the graph runtime on a GPU beside the native one on the CPU, and compares their results.

KERAS_BACKEND=jax python experiments/measure_gpu.py
KERAS_BACKEND=torch python experiments/measure_gpu.py
"""

import os
from statistics import median
from time import perf_counter

import keras
import numpy as np

from tfq_qnn import QCNN, Quanv2D

CASES = {
    "ring of 8 qubits": (lambda: QCNN(8, seed=1), (50, 8)),
    "ring of 16 qubits": (lambda: QCNN(16, seed=1), (50, 16)),
    "ring of 16 qubits, batch 500": (lambda: QCNN(16, seed=1), (500, 16)),
    "ring of 16 qubits, noisy": (lambda: QCNN(16, noise=0.01, seed=1), (50, 16)),
    "ring of 24 qubits": (lambda: QCNN(24, seed=1), (4, 24)),
    "tree of 1,024 qubits": (lambda: QCNN(1024, layout="tree", seed=1), (32, 1024)),
    "16 filters of 4x4": (lambda: Quanv2D(16, 4, encoder="amplitude", rotations=16), (256, 28, 28, 1)),
}


def make_step(layer, x):
    """Returns a function that gives the values and the weights' gradient, and waits for them."""
    x = keras.ops.convert_to_tensor(x)
    weights = layer.weights[0].value
    if keras.backend.backend() == "jax":
        import jax

        @jax.jit
        def step(weights, x):
            values, pull_back = jax.vjp(lambda w: layer.stateless_call([w], [], x)[0], weights)
            return values, pull_back(2 * values)[0]

        return lambda x=x: jax.block_until_ready(step(weights, x))
    import torch

    def step(x=x):
        values = layer(x)
        return values, torch.autograd.grad((values**2).sum(), weights)[0].cpu()

    return step


def measure(make_layer, shape, runtime):
    os.environ["TFQ_QNN_RUNTIME"] = runtime
    keras.utils.set_random_seed(0)
    batches = np.random.default_rng(0).random((2, *shape), np.float32)
    start, layer = perf_counter(), make_layer()
    layer.build(shape)
    step = make_step(layer, batches[0])
    results = [keras.ops.convert_to_numpy(result) for result in step()]
    first, times = perf_counter() - start, []
    for x in [keras.ops.convert_to_tensor(batch) for batch in batches] * 5:
        start = perf_counter()
        step(x)
        times.append(perf_counter() - start)
    return results, first, 1e3 * median(times)


if __name__ == "__main__":
    print("| case | GPU (ms) | CPU (ms) | GPU's first gradient (s) | error of values | of gradient |")
    print("|---" * 6 + "|")
    for name, case in CASES.items():
        found, first, on_gpu = measure(*case, "graph")
        expected, _, on_cpu = measure(*case, "native")
        errors = [np.abs(a - b).max() / max(np.abs(b).max(), 1) for a, b in zip(found, expected, strict=True)]
        row = f"{on_gpu:.3g} | {on_cpu:.3g} | {first:.2g} | {errors[0]:.0e} | {errors[1]:.0e}"
        print(f"| {name} | {row} |", flush=True)
