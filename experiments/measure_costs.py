"""Measures the native kernel's constants in tfq_qnn/engine/planning/costs.py again."""

import time
import timeit

import numpy as np

from tfq_qnn.engine.planning.costs import COSTS
from tfq_qnn.engine.planning.tape import Tape
from tfq_qnn.engine.planning.tensors import Tensor, contract, take, weighted_sum
from tfq_qnn.engine.runtimes.native import NativeFunction
from tfq_qnn.engine.runtimes.native.workers import _pool


def step_time(dims, step):
    """The nanoseconds that one more `step` adds to a chain of them, on one core."""

    def chain_time(length):
        tape = Tape()
        tensor = first = Tensor.input(tape, dims, per_sample=False)
        Tensor.input(tape, {"unused": 1}, per_sample=True)
        for number in range(length):
            tensor = step(tensor, number)
        function = NativeFunction(tape.plan([tensor.number]), np.float32, 1e9)
        arrays = np.zeros(first.shape, np.float32), np.zeros((0, 1), np.float32)
        return min(timeit.repeat(lambda: function(*arrays), number=5, repeat=20)) / 5

    return (chain_time(60) - chain_time(20)) / 40 * 1e9


def times_matrix(label):
    def step(tensor, _):
        matrix = Tensor.constant(tensor.tape, np.eye(tensor.length(label)), ["new", label])
        return contract(matrix, tensor, ["new", *(i for i in tensor.axes if i != label)]).rename(
            {"new": label}
        )

    return step


def doubled(tensor, _):
    return weighted_sum((2, tensor))


def reversed_rows(tensor, _):
    return take(tensor, "rows", np.arange(tensor.length("rows"))[::-1])


def waking_time():
    def once():
        time.sleep(0.001)
        return timeit.timeit(lambda: _pool(0).submit(int).result(), number=1)

    return np.median([once() for _ in range(200)]) * 1e9


def main():
    measured = {
        "multiply_add": step_time({"rows": 32, "columns": 256}, times_matrix("rows")) / (32 * 32 * 256),
        "scalar_multiply_add": step_time({"rows": 15, "columns": 15}, times_matrix("rows")) / 15**3,
        "cached_float": step_time({"rows": 2**15}, doubled) / 2**16,
        "uncached_float": step_time({"rows": 2**20}, doubled) / 2**21,
        "moved_number": step_time({"rows": 2**12}, reversed_rows) / 2**12,
        "instruction": step_time({"rows": 1}, doubled),
        "waking_a_thread": waking_time(),
    }
    print(f"{'constant':22}{'in use':>10}{'measured':>10}")
    for name, value in measured.items():
        print(f"{name:22}{getattr(COSTS, name):10.3g}{value:10.3g}")


if __name__ == "__main__":
    main()
