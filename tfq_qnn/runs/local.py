"""Runs tasks on this machine's cores, in a pool of reused worker processes.

The pool is loky's. Its workers are new processes on every system, do not run the caller's main script again,
and are replaced when their memory has grown by 300 MB.
"""

import os
import signal
import threading
import time
import warnings
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from typing import Any

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from tfq_qnn.runs.task import Record, Task, run_task, thread_limits, worker_died

# In a worker, what all its runs share.
_data: Any = None


def run_locally(
    name: str, tasks: list[Task], data: Any, jobs: int | None
) -> Generator[tuple[int, Record], None, None]:
    """Yields each task's index and record as it finishes."""
    cores = joblib.cpu_count()
    jobs = min(jobs or cores, len(tasks))
    # Replacing a worker is routine here.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="joblib.externals.loky")
    pool = ProcessPoolExecutor(
        jobs, initializer=_start, initargs=(data, os.getpid()), env=thread_limits(max(1, cores // jobs))
    )
    waiting = list(enumerate(tasks))
    running: dict[Future[Record | Exception], int] = {}
    try:
        while waiting or running:
            # No more are submitted than can start, so that the run which kills a worker can be named.
            while waiting and len(running) < jobs:
                index, task = waiting.pop(0)
                running[pool.submit(_work, name, task)] = index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                outcome = future.result()
                if isinstance(outcome, Exception):
                    raise outcome
                yield running.pop(future), outcome
    except BrokenExecutor as error:
        raise worker_died([tasks[index] for index in running.values()]) from error
    finally:
        pool.shutdown(kill_workers=True)


def _start(data: Any, caller: int) -> None:
    global _data
    _data = data
    # Ctrl-C reaches every process; the caller handles it, and then ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(caller,), daemon=True).start()


def _work(name: str, task: Task) -> Record | Exception:
    return run_task(name, task, _data)


def _exit_with(caller: int) -> None:
    """Ends this worker once the caller is gone. A caller that is killed cannot do so."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(caller)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
