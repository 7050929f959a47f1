"""The fork server: imports a function's module once, then forks one worker for each task.

TensorFlow never frees a compiled function, so only a new process for each run keeps memory flat. Forking
spares each the seconds that TensorFlow takes to import, and shares the data without a copy.
multiprocessing's own fork server does not fit: there is one per process, its modules and thread limits are
fixed by its first use, and it runs the caller's main script again.
"""

import contextlib
import gc
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
from multiprocessing.connection import Connection, wait
from typing import Any

from tfq_qnn.runs.task import Task, run_task, worker_died


def serve(caller: Connection) -> None:
    """Runs the caller's tasks and sends back each outcome, until all are done or the caller is gone."""
    name, tasks, data, jobs = caller.recv()
    pkgutil.resolve_name(name)
    context: Any = multiprocessing.get_context("spawn" if _tensorflow_is_running() else "fork")
    # Otherwise each worker's collector walks, and so copies, the objects of every imported module.
    gc.freeze()
    waiting = list(enumerate(tasks))
    running: dict[Any, tuple[int, Any]] = {}
    while waiting or running:
        while waiting and len(running) < jobs:
            index, task = waiting.pop(0)
            receiver, sender = context.Pipe(duplex=False)
            with sender:
                worker = context.Process(target=_work, args=(name, task, data, sender))
                worker.start()
            running[receiver] = index, worker
        ready: list[Any] = wait([caller, *running])
        # The caller sends nothing more, so its end is ready only once it has closed.
        if caller in ready:
            return
        for receiver in ready:
            index, worker = running.pop(receiver)
            with receiver:
                try:
                    outcome = receiver.recv()
                except (EOFError, OSError):
                    worker.join()
                    outcome = worker_died(tasks[index], f"exit code {worker.exitcode}")
            caller.send((index, outcome))
            # Threads that the run left behind must not hold up the next one.
            worker.kill()
            worker.join()


def _tensorflow_is_running() -> bool:
    """Whether importing the module ran an op. A fork would then lack TensorFlow's threads, and hang."""
    module = sys.modules.get("tensorflow.python.eager.context")
    return module is not None and getattr(module.context_safe(), "_initialized", False)


def _work(name: str, task: Task, data: Any, sender: Connection) -> None:
    threading.Thread(target=_exit_with_server, daemon=True).start()
    outcome = run_task(name, task, data)
    sys.stdout.flush()
    sender.send(outcome)


def _exit_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(1)


if __name__ == "__main__":
    # Ctrl-C reaches the whole process group; the caller handles it, and then ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
    # A normal exit would wait for the workers, which in turn wait for this process to end.
    os._exit(0)
