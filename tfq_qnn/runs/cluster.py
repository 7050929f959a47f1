"""Runs tasks on a Ray cluster. Its workers need the package installed, but no shared disk."""

import logging
import os
from collections.abc import Generator
from typing import Any

from tfq_qnn.runs.task import Record, Task, run_task, thread_limits, worker_died

# Each run leaves its compiled functions in the worker, but a new worker must import TensorFlow again.
_RUNS_PER_WORKER = 4


def run_on_ray(
    name: str, tasks: list[Task], data: Any, jobs: int | None, address: str
) -> Generator[tuple[int, Record], None, None]:
    """Yields each task's index and record as it finishes. A connection that is already open is used as is."""
    # Ray would start a cluster that opens a dashboard, sends usage statistics and probes cloud services.
    if (os.environ.get("RAY_ADDRESS") if address == "auto" else address) == "local":
        raise ValueError(
            "the Ray address must be that of a running cluster, not 'local'; "
            "to use this machine's cores, give no address"
        )
    try:
        import ray
    except ImportError as error:
        raise ValueError("running on a cluster needs Ray; install tfq_qnn with its [ray] extra") from error

    connect = not ray.is_initialized()
    if connect:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    running: dict[Any, int] = {}
    try:
        shared = ray.put(data)
        # One retry covers a node that leaves the cluster.
        remote = ray.remote(num_cpus=1, max_calls=_RUNS_PER_WORKER, max_retries=1)(_work)
        waiting = list(enumerate(tasks))
        while waiting or running:
            while waiting and len(running) < (jobs or len(tasks)):
                index, task = waiting.pop(0)
                running[remote.remote(name, task, shared)] = index
            (ready,), _ = ray.wait(list(running))
            index = running.pop(ready)
            try:
                outcome = ray.get(ready)
            except ray.exceptions.RayError as error:
                raise worker_died(tasks[index], type(error).__name__) from error
            if isinstance(outcome, Exception):
                raise outcome
            yield index, outcome
    finally:
        for reference in running:
            ray.cancel(reference, force=True)
        if connect:
            ray.shutdown()


def _work(name: str, task: Task, data: Any) -> Record | Exception:
    os.environ.update(thread_limits(1))
    return run_task(name, task, data)
