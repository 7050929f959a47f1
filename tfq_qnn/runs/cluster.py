"""Runs tasks on a Ray cluster. Its workers need the same version of the package, but no shared disk."""

import logging
import os
from collections.abc import Callable, Generator
from typing import Any

from tfq_qnn import __version__
from tfq_qnn.runs.task import Record, Task, thread_limits, worker_died

# TensorFlow never frees all that a run has traced, but a new worker must import it again.
_RUNS_PER_WORKER = 20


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
        remote = ray.remote(num_cpus=1, max_calls=_RUNS_PER_WORKER, max_retries=1)(_worker_function(name))
        waiting = list(enumerate(tasks))
        while waiting or running:
            while waiting and len(running) < (jobs or len(tasks)):
                index, task = waiting.pop(0)
                running[remote.remote(task, [shared])] = index
            (ready,), _ = ray.wait(list(running))
            index = running.pop(ready)
            try:
                outcome = ray.get(ready)
            except ray.exceptions.RayError as error:
                raise worker_died([tasks[index]]) from error
            if isinstance(outcome, Exception):
                raise outcome
            yield index, outcome
    finally:
        for reference in running:
            ray.cancel(reference, force=True)
        if connect:
            ray.shutdown()


def _worker_function(name: str) -> Callable[[Task, list[Any]], Record | Exception]:
    """Returns a nested function, which Ray sends whole: it runs whichever version a node has, or none."""
    version, limits = __version__, thread_limits(1)

    # Inside a list, the data stay packed until the version is known to be right.
    def work(task: Task, packed: list[Any]) -> Record | Exception:
        import platform
        from importlib import import_module
        from importlib.util import find_spec

        os.environ.update(limits)
        found = import_module("tfq_qnn").__version__ if find_spec("tfq_qnn") else "none"
        if found != version:
            return ValueError(
                f"tfq_qnn's version is {version} here, but {found} on the Ray node {platform.node()}; "
                "install the same version on every node"
            )
        from tfq_qnn.runs.task import run_task

        return run_task(name, task, import_module("ray").get(packed[0]))

    return work
