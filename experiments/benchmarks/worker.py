"""Imports one tool, then measures each job in a fork: a fresh process that has already paid for its imports.

It reads its orders as JSON from standard input, and needs only NumPy.
"""

import json
import multiprocessing
import os
import resource
import signal
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter

from .problem import Problem
from .results import Job, Results


def measure(module, results, job, rows, parts, gigabytes):
    """A tool gets the first `rows` circuits. `parts` are the reference's: what the peers get."""
    os.setpgrp()
    resource.setrlimit(resource.RLIMIT_DATA, (min(int(gigabytes * 1e9), _hard_limit()),) * 2)
    name, *numbers = job.form.split()
    form, arguments = getattr(module, name), [*map(int, numbers), *parts]
    if not job.case:
        results.add(job, form(*arguments))
        return
    problem = Problem.load(results.problem_path(job.case))
    figures = form(problem.first(rows), *arguments)
    if rows < len(problem.rows):
        figures |= {"step": figures["step"] * len(problem.rows) / rows, "scaled": True}
    results.add(job, figures)


def _hard_limit():
    limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit


def main(module, folder, gigabytes, orders):
    module, results = import_module(f"{__package__}.tools.{module}"), Results(Path(folder))
    for job, rows, parts, seconds in orders:
        job, start = Job(*job), perf_counter()
        arguments = module, results, job, rows, parts, gigabytes
        process = multiprocessing.get_context("fork").Process(target=measure, args=arguments)
        process.start()
        try:
            process.join(seconds)
        finally:
            if is_late := process.is_alive():
                os.killpg(process.pid, signal.SIGKILL)
        process.join()
        if process.exitcode:
            results.add(job, {"missing": f"over {seconds:g} s" if is_late else "failed"})
        print(f"{perf_counter() - start:6.1f} s ", *job, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(**json.load(sys.stdin))
