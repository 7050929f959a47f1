"""Batches, threads, processes and memory."""

import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cirq
import numba
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from reference import random_circuit

from tfq_qnn.engine import NUMPY, Engine, TooCostlyError, angle_computation
from tfq_qnn.engine.planning import gradient
from tfq_qnn.engine.runtimes.native import workers


def layered(qubits, layers):
    line, inputs = cirq.LineQubit.range(qubits), sympy.symbols(f"x:{qubits}")
    weights = sympy.symbols(f"w:{qubits * layers}")
    operations = []
    for layer in range(layers):
        for i, qubit in enumerate(line):
            operations += [cirq.rx(inputs[i])(qubit), cirq.ry(weights[layer * qubits + i])(qubit)]
        operations += [cirq.CNOT(qubit, line[(i + layer % 3 + 1) % qubits]) for i, qubit in enumerate(line)]
    return Engine([(operations, [cirq.Z(qubit) for qubit in line])], line, inputs, weights)


def arguments(computation, samples):
    rng = np.random.default_rng(0)
    return [rng.random((samples, width) if each else width, np.float32) for width, each in computation.inputs]


@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 2049, 20_000])
@pytest.mark.parametrize("runtime", ["native", "graph"])
def test_any_batch_size_gives_exact_values_and_gradients(monkeypatch, count, runtime):
    monkeypatch.setenv("TFQ_QNN_MEMORY_GB", "0.0002")  # So that the graph runtime needs chunks.
    (x, t), q = sympy.symbols("x t"), cirq.q(0)
    # The filler of the last chunk must not be zero, where the logarithm would spoil the gradient.
    engine = Engine([([cirq.rx(sympy.log(x)).on(q), cirq.rx(t).on(q)], [cirq.Z(q)])], [q], [x], [t])
    inputs, both = np.linspace(0.5, 2, count, dtype=np.float32)[:, None], engine.exact.gradient((0,), True)
    assert both.most_samples < 2049
    arrays = [np.float32([0.3]), inputs, np.ones_like(inputs)]
    values, slope = both.native(arrays) if runtime == "native" else both.graph(NUMPY, arrays)
    np.testing.assert_allclose(values, np.cos(np.log(inputs) + 0.3), atol=1e-6)
    np.testing.assert_allclose(slope, -np.sin(np.log(inputs) + 0.3).sum(), rtol=1e-4)


def test_samples_may_have_any_strides():
    exact = layered(4, 2).exact
    weights, samples = arguments(exact, 40)
    [expected] = exact.native([weights, samples])
    np.testing.assert_array_equal(exact.native([weights, np.asfortranarray(samples)])[0], expected)
    np.testing.assert_array_equal(exact.native([weights, samples[::-1]])[0], expected[::-1])
    with pytest.raises(ValueError, match="Expected 4 values a sample"):
        exact.native([weights, samples[:, :3]])


@pytest.mark.parametrize(("qubits", "layers", "samples"), [(6, 4, 3000), (13, 3, 9), (20, 2, 1)])
def test_results_do_not_depend_on_the_number_of_threads(monkeypatch, qubits, layers, samples):
    both = layered(qubits, layers).exact.gradient((0, 1), with_values=True)
    results = []
    for threads in (1, 2, 5):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(np.concatenate([each.ravel() for each in both.native(arguments(both, samples))]))
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_array_equal(results[0], results[2])


def test_concurrent_callers():
    slopes = layered(6, 4).exact.gradient((0,))
    batches = [arguments(slopes, samples) for samples in (1, 3000, 50, 2000) * 4]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(slopes.native, batches))
    np.testing.assert_array_equal(together, [slopes.native(batch) for batch in batches])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_after_the_threads_have_started():
    slopes = layered(6, 4).exact.gradient((0,))
    [expected] = slopes.native(arguments(slopes, 3000))

    def child():
        os._exit(int(not np.array_equal(slopes.native(arguments(slopes, 3000))[0], expected)))

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_checkpoints_save_memory_and_change_nothing(monkeypatch):
    exact = layered(10, 12).exact
    whole = type(exact)(gradient.gradient(exact.plan, (0, 1)), exact.dtype, exact.limit)
    monkeypatch.setattr(gradient, "COSTS", gradient.COSTS._replace(kept_floats=0))
    cut = type(exact)(gradient.gradient(exact.plan, (0, 1)), exact.dtype, exact.limit)
    for found, expected in zip(*(each.native(arguments(each, 20)) for each in (cut, whole)), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    chunks = [each.native_function._program(1).sizes[2] for each in (cut, whole)]
    assert chunks[0] < 0.6 * chunks[1]


@pytest.mark.parametrize(("qubits", "layers", "samples"), [(8, 30, 500), (16, 3, 6)])
def test_the_estimate_bounds_the_memory_that_is_used(qubits, layers, samples):
    engine = layered(qubits, layers)
    bound, slopes = engine.summary.bytes, engine.exact.gradient((0,))
    arrays = arguments(slopes, samples)
    workers._spare.clear()
    tracemalloc.start()
    engine.exact.native(arrays[:2])
    slopes.native(arrays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < peak <= bound < 5e8


def test_memory_limit_is_a_setting(monkeypatch):
    operations, observables, inputs, weights = random_circuit(0)
    monkeypatch.setenv("TFQ_QNN_MEMORY_GB", "0.000001")
    engine = Engine([(operations, observables)], cirq.LineQubit.range(4), inputs, weights)
    with pytest.raises(TooCostlyError, match=r"need about .* GB .* the limit is 1e-06 GB"):
        engine.computation()


def test_long_planning_says_so(monkeypatch, capsys):
    monkeypatch.setattr("tfq_qnn.engine.choice._QUIET_SECONDS", 0)
    layered(5, 7).computation()
    assert capsys.readouterr().err == "tfq_qnn: still planning 105 gates on 5 qubits\n"


def test_a_new_process_compiles_nothing_and_imports_no_framework(tmp_path):
    layered(4, 2).exact.native([np.zeros(8), np.zeros((1, 4))])
    script = """if True:
        import sys, cirq, sympy, tfq_qnn
        from tfq_qnn.engine.runtimes.native import kernel
        t, q = sympy.Symbol("t"), cirq.q(0)
        tfq_qnn.Simulator(cirq.Circuit(cirq.rx(t)(q)), cirq.Z(q), dtype="float32").gradient([0.1])
        assert kernel.run_chunks.stats.cache_hits and not kernel.run_chunks.stats.cache_misses
        assert not {"tensorflow", "keras", "jax", "torch"} & set(sys.modules)
    """
    # Away from the checkout, whose source has another cache than the installed package.
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)


@given(st.integers(1, 40), st.integers(1, 2100), st.sampled_from(["C", "F"]), st.sampled_from("fd"))
def test_rows_of_any_width_pass_through_the_kernel(width, count, order, dtype):
    symbols = sympy.symbols(f"x:{width}")
    copy = angle_computation(symbols[::-1], symbols, [], dtype)
    rows = np.arange(count * width, dtype=dtype).reshape((count, width), order=order)
    np.testing.assert_array_equal(copy.native([[], rows])[0], rows[:, ::-1])


def test_shots_do_not_depend_on_the_number_of_threads(monkeypatch):
    x, qubit, results = sympy.Symbol("x"), cirq.q(0), []
    shots = Engine([([cirq.rx(x)(qubit)], [cirq.Z(qubit)])], [qubit], [x], []).computation(1000)
    for threads in 1, 3:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results += shots.native([[], np.ones((2**15, 1))], [0, 1])
    np.testing.assert_array_equal(*results)
    # Each block of rows has its own random numbers.
    correlations = np.corrcoef(results[0].reshape(4, -1))
    np.testing.assert_allclose(correlations, np.eye(4), atol=0.05)
