"""Decides what is left to run, and stores each run as it finishes."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import joblib
from tqdm import tqdm

from tfq_qnn import __version__
from tfq_qnn.files import read_json, to_json, write_json
from tfq_qnn.runs.cluster import run_on_ray
from tfq_qnn.runs.local import LocalPool
from tfq_qnn.runs.task import Record, Task


def run_all(
    function: Callable[[Task, Any], dict[str, Any]],
    tasks: Sequence[Task],
    data: Any,
    folder: str | Path,
    *,
    jobs: int | None = None,
    ray_address: str | None = None,
    pool: LocalPool | None = None,
) -> list[Record]:
    """Calls `function(task, data)` in worker processes for each task whose result is not stored yet.

    To resume after an interruption, call this again. A stored run is reused only for the same function,
    task, data and package version.

    Args:
        function: A top-level function of an importable module. It returns a dict that JSON can hold.
            Workers are reused, so it must not depend on what an earlier call has left behind.
        tasks: The settings of each run, as dicts that JSON can hold.
        data: What all runs share, such as the images.
        folder: Each run is stored in `folder/runs/`.
        jobs: How many run at once. The default is one for each core, of this machine or of the cluster.
        ray_address: The address of a running Ray cluster, or "auto" to find one. No cluster is started.
        pool: Local workers that outlast this call, so that the next need not start its own.

    Returns:
        One record for each task, in order, with the keys `task`, `result`, `seconds` and `peak_memory_mb`.

    Raises:
        ChildProcessError: If a worker dies, for example for lack of memory.
        ValueError: If a run raises ValueError or OSError. Other failures raise RuntimeError.
    """
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs must be at least 1; got jobs={jobs}")
    name = _importable_name(function)
    tasks = json.loads(to_json(list(tasks)))
    shared = [name, __version__, joblib.hash(data, "sha1")]
    store = Path(folder) / "runs"
    paths = [
        store / f"{joblib.hash(json.dumps([*shared, task], sort_keys=True), 'sha1')}.json" for task in tasks
    ]
    pending = {path: task for path, task in zip(paths, tasks, strict=True) if not path.exists()}
    if pending:
        # Fail now, not after the first run, if the folder cannot be made.
        store.mkdir(parents=True, exist_ok=True)
        targets, todo = list(pending), list(pending.values())
        total = len(set(paths))
        with nullcontext(pool) if pool else LocalPool() as workers:
            run = partial(run_on_ray, address=ray_address) if ray_address else workers.run
            with (
                closing(run(name, todo, data, jobs)) as finished,
                tqdm(total=total, initial=total - len(todo), unit="run", smoothing=0) as bar,
            ):
                for index, record in finished:
                    write_json(targets[index], record)
                    bar.update()
    return [
        {key: value for key, value in read_json(path).items() if key != "format_version"} for path in paths
    ]


def _importable_name(function: Callable[..., Any]) -> str:
    module, name = function.__module__, getattr(function, "__qualname__", repr(function))
    if module == "__main__" or getattr(sys.modules.get(module), name, None) is not function:
        raise ValueError(f"workers cannot import {module}.{name}; define it at the top level of a module")
    return f"{module}:{name}"
