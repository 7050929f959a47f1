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


class LocalPool:
    """Workers that start when they are needed, and last until the end of a `with` block.

    Example:
        with LocalPool() as pool:
            records = [run_all(train, tasks, fold, "study", pool=pool) for fold in folds]
    """

    def __init__(self) -> None:
        self._executor: Any = None
        self._size = 0

    def __enter__(self) -> "LocalPool":
        return self

    def __exit__(self, *error: object) -> None:
        self._resize(0)

    def run(
        self, name: str, tasks: list[Task], data: Any, jobs: int | None
    ) -> Generator[tuple[int, Record], None, None]:
        """Yields each task's index and record as it finishes."""
        self._resize(min(jobs or joblib.cpu_count(), max(len(tasks), self._size)))
        waiting = list(enumerate(tasks))
        running: dict[Future[Record | Exception], int] = {}
        try:
            while waiting or running:
                # No more are submitted than can start, so that the run which kills a worker can be named.
                while waiting and len(running) < self._size:
                    index, task = waiting.pop(0)
                    running[self._executor.submit(run_task, name, task, data)] = index
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    outcome = future.result()
                    if isinstance(outcome, Exception):
                        raise outcome
                    yield running.pop(future), outcome
        except BrokenExecutor as error:
            raise worker_died([tasks[index] for index in running.values()]) from error
        finally:
            if running:
                self._resize(0)

    def _resize(self, size: int) -> None:
        if size == self._size:
            return
        if self._size:
            self._executor.shutdown(kill_workers=True)
        self._size = size
        if size:
            # Replacing a worker is routine here.
            warnings.filterwarnings("ignore", "A worker stopped while some", module="joblib.externals.loky")
            limits = thread_limits(max(1, joblib.cpu_count() // size))
            self._executor = ProcessPoolExecutor(
                size, initializer=_start, initargs=(os.getpid(),), env=limits
            )


def _start(caller: int) -> None:
    # Ctrl-C reaches every process; the caller handles it, and then ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(caller,), daemon=True).start()


def _exit_with(caller: int) -> None:
    """Ends this worker once the caller is gone. A caller that is killed cannot do so."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(caller)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
