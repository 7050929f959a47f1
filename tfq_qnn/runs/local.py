"""Runs tasks on this machine's cores, through the fork server in `server.py`."""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Generator
from typing import Any

import joblib

from tfq_qnn.runs.task import Record, Task, thread_limits


def run_locally(
    name: str, tasks: list[Task], data: Any, jobs: int | None
) -> Generator[tuple[int, Record], None, None]:
    """Yields each task's index and record as it finishes."""
    cores = joblib.cpu_count()
    jobs = min(jobs or cores, len(tasks))
    environment = os.environ | thread_limits(max(1, cores // jobs))
    environment["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    ours, theirs = multiprocessing.Pipe()
    with theirs:
        server = subprocess.Popen(
            [sys.executable, "-m", "tfq_qnn.runs.server", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            env=environment,
        )
    try:
        ours.send((name, tasks, data, jobs))
        for _ in tasks:
            index, outcome = ours.recv()
            if isinstance(outcome, Exception):
                raise outcome
            yield index, outcome
    except (EOFError, ConnectionError) as error:
        raise ChildProcessError(
            f"the process that starts the workers died (exit code {server.wait()}). Finished runs are kept"
        ) from error
    finally:
        ours.close()
        server.terminate()
        server.wait()
