"""One run inside a worker, the same on a local core and on Ray."""

import gc
import json
import pkgutil
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import psutil

from tfq_qnn.files import to_json

Task = dict[str, Any]
Record = dict[str, Any]


def thread_limits(threads: int) -> dict[str, str]:
    """Returns the environment that keeps a worker to its share of the cores."""
    variables = (
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
        "NUMBA_NUM_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
    )
    return dict.fromkeys(variables, str(threads))


def run_task(name: str, task: Task, data: Any) -> Record | Exception:
    """Runs the function called `module:name`, and returns its record or an error that can be pickled."""
    try:
        function = _imported(name)
        start = time.perf_counter()
        # The function gets a copy, so the record shows the task as it was given.
        with _PeakMemory() as memory:
            result = json.loads(to_json(function(json.loads(to_json(task)), data)))
        seconds = time.perf_counter() - start
    except (ValueError, OSError) as error:
        return ValueError(f"run {_label(task)} failed: {error}")
    except Exception:
        return RuntimeError(f"run {_label(task)} failed:\n{traceback.format_exc()}")
    return {
        "task": task,
        "result": result,
        "seconds": seconds,
        "peak_memory_mb": round(memory.peak / 2**20, 1),
    }


def worker_died(suspects: Sequence[Task]) -> ChildProcessError:
    """Returns the error for a worker that ended without a result, while one of these tasks was its own."""
    return ChildProcessError(
        f"the worker for run {' or '.join(map(_label, suspects))} died; if memory ran out, use fewer jobs. "
        "Finished runs are kept"
    )


@cache
def _imported(name: str) -> Callable[[Task, Any], Any]:
    """Keeps the garbage collector from walking the imported modules, which for TensorFlow takes seconds."""
    gc.disable()
    try:
        return pkgutil.resolve_name(name)
    finally:
        gc.freeze()
        gc.enable()


class _PeakMemory:
    """Samples this process's resident bytes during a block. The system's own peak would span earlier runs."""

    def __enter__(self) -> "_PeakMemory":
        self.peak, self._process, self._done = 0, psutil.Process(), threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        is_over = False
        while not is_over:
            is_over = self._done.wait(0.05)
            self.peak = max(self.peak, self._process.memory_info().rss)


def _label(task: Task) -> str:
    """Names a run by its plain entries, such as model and seed. Nested settings would bury the cause."""
    return json.dumps({key: value for key, value in task.items() if not isinstance(value, dict | list)})
