"""One run inside a worker, the same on a local core and on Ray."""

import json
import pkgutil
import resource
import sys
import time
import traceback
from typing import Any

from tfq_qnn.files import to_json

Task = dict[str, Any]
Record = dict[str, Any]


def thread_limits(threads: int) -> dict[str, str]:
    """Returns the environment that keeps a worker to its share of the cores."""
    variables = (
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
    )
    return dict.fromkeys(variables, str(threads))


def run_task(name: str, task: Task, data: Any) -> Record | Exception:
    """Runs the function called `module:name`, and returns its record or an error that can be pickled."""
    try:
        function = pkgutil.resolve_name(name)
        start = time.perf_counter()
        # The function gets a copy, so the record shows the task as it was given.
        result = json.loads(to_json(function(json.loads(to_json(task)), data)))
        seconds = time.perf_counter() - start
    except (ValueError, OSError) as error:
        return ValueError(f"run {_label(task)} failed: {error}")
    except Exception:
        return RuntimeError(f"run {_label(task)} failed:\n{traceback.format_exc()}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"task": task, "result": result, "seconds": seconds, "peak_memory_mb": round(peak, 1)}


def worker_died(task: Task, cause: str) -> ChildProcessError:
    """Returns the error for a worker that ended without a result."""
    return ChildProcessError(
        f"the worker for run {_label(task)} died ({cause}); if memory ran out, use fewer jobs. "
        "Finished runs are kept"
    )


def _label(task: Task) -> str:
    """Names a run by its plain entries, such as model and seed. Nested settings would bury the cause."""
    return json.dumps({key: value for key, value in task.items() if not isinstance(value, dict | list)})
