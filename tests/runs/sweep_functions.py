"""Functions for the workers to import."""

import os
import time
from pathlib import Path

import numpy as np

_LEAK = []


def scaled_sum(task, data):
    """Logs each start, and blocks while the file `hold` names this task."""
    folder = Path(task["log"])
    (folder / f"{task['scale']}.{os.getpid()}.{time.time_ns()}.start").touch()
    while (folder / f"{task['scale']}.hold").exists():
        time.sleep(0.02)
    return {
        "sum": task["scale"] * data.sum(),
        "pid": os.getpid(),
        "threads": os.environ["TF_NUM_INTRAOP_THREADS"],
    }


def scaled_mean(task, data):
    return {"mean": task["scale"] * data.mean()}


def leak(task, data):
    _LEAK.append(np.ones(task["megabytes"] * 2**20, dtype=np.uint8))
    # The pool looks at a worker's memory at most once a second.
    time.sleep(1.1 * (task["megabytes"] > 0))
    return {"pid": os.getpid()}


def fail(task, data):
    if task["how"] == "kill":
        os._exit(9)
    if task["how"] == "value":
        raise ValueError("too few qubits")
    return {"ratio": 1 / task["divisor"]}
