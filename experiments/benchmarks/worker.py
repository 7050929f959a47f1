"""Measures one tool on some cases, each in a fresh process under a memory cap. It needs only NumPy.

Usage: worker.py TOOL FOLDER GIGABYTES SECONDS CASE...
"""

import importlib
import json
import multiprocessing
import os
import resource
import sys
import time
from pathlib import Path

import numpy as np

LOOP_STEPS = 100
_TIMING_SECONDS = 1.0
# Imported once, before the fork. Importing TFQ starts TensorFlow's threads, which a fork would lose.
_PRELOADED = {
    "ours": "tool_ours",
    "tfq": "tfq_qnn.layers",
    "tensorcircuit": "tensorcircuit",
    "pennylane": "pennylane",
}


def steady(function, warm_up=False):
    """The median seconds of at least three calls."""
    if warm_up:
        function()
    times = []
    while len(times) < 3 or sum(times) < _TIMING_SECONDS:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def rounded(value):
    return f"{float(f'{value:.3g}'):,.10g}"


def measure(name, folder, case, gigabytes, path):
    """Times the calls that `tool.prepare` returns.

    `step` gives the outputs and the gradient of their sum. `loop(n)` makes one compiled call of n such steps,
    each of which reads a batch of its own and updates the weights.
    """
    resource.setrlimit(resource.RLIMIT_DATA, (int(gigabytes * 1e9),) * 2)
    tool = importlib.import_module(f"tool_{name}")
    problem = json.loads((folder / f"{case}.json").read_text())
    rows = dict(np.load(folder / f"{case}.npz"))
    weights = rows.pop("weights")
    # A peer that takes one chunk of circuits after another is timed on one chunk, and scaled.
    total = len(next(iter(rows.values())))
    used = min(total, tool.chunk_size(problem))
    start = time.perf_counter()
    calls = tool.prepare({**problem, "case": case}, weights, {k: v[:used] for k, v in rows.items()})
    values, gradient = calls["step"]()
    first = time.perf_counter() - start
    result = {"first": first, "step": steady(calls["step"]) * total / used, "scaled": used < total}
    result["forward"] = steady(calls["forward"], warm_up=True) * total / used
    result["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    if problem["looped"] and "loop" in calls:
        result["loop"] = steady(calls["loop"](LOOP_STEPS), warm_up=True) / LOOP_STEPS * total / used
    np.savez(path.with_suffix(".npz"), values=np.reshape(values, (used, -1)), gradient=np.ravel(gradient))
    path.write_text(json.dumps(result))


def main(name, folder, gigabytes, seconds, *cases):
    if name == "tfq":
        os.environ["TF_USE_LEGACY_KERAS"] = "1"
    importlib.import_module(_PRELOADED[name])
    for case in cases:
        path = Path(folder) / f"{case}.{name}.json"
        arguments = name, Path(folder), case, float(gigabytes), path
        process = multiprocessing.get_context("fork").Process(target=measure, args=arguments)
        process.start()
        process.join(float(seconds))
        reason = f"over {seconds} s" if process.is_alive() else "failed"
        process.kill()
        process.join()
        if not path.exists():
            path.write_text(json.dumps({"missing": reason}))
        print(case, name, path.read_text(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
