"""Writes the problems, and starts a worker for each tool in the environment that it needs."""

import json
import os
import subprocess
import sys
from pathlib import Path

from .cases import CASES
from .lineup import jobs
from .tools import ours_simulator

HERE = Path(__file__).parent
# Only a peer is ever meant to meet its limit.
_OUR_SECONDS = 600


def measure(tools, wanted, results, options):
    """Runs the `wanted` jobs."""
    problems = {case: CASES[case].problem(case) for case in {job.case for job in wanted} - {""}}
    for case, problem in problems.items():
        results.problem_path(case).parent.mkdir(parents=True, exist_ok=True)
        problem.save(results.problem_path(case))
    # Compiles the kernel if this installation has not yet done so, which no first gradient should count.
    ours_simulator.plain(CASES["ring-8"].problem("ring-8"))
    for name in dict.fromkeys(job.tool for job in wanted):
        tool = tools[name]
        orders = [
            (
                job,
                tool.rows(problems[job.case]) if job.case else None,
                _parts(tools, problems[job.case]) if job.form == "reference" else [],
                options.seconds if tool.is_peer else _OUR_SECONDS,
            )
            for job in wanted
            if job.tool == name
        ]
        request = {
            "module": tool.module,
            "folder": str(results.folder),
            "gigabytes": options.gigabytes,
            "orders": orders,
        }
        python = _peers_python(options.peers) if tool.home == "peers" else sys.executable
        subprocess.run(
            [python, "-m", f"{__package__}.worker"],
            input=json.dumps(request),
            text=True,
            cwd=results.folder,
            env=_environment(tool, options),
            stdout=sys.stderr,
            check=True,
        )


def _parts(tools, problem):
    """The numbers of circuits that peers run, where those are not all."""
    running = [tool for name, tool in tools.items() if problem.case in {job.case for job in jobs(name, tool)}]
    return sorted({tool.rows(problem) for tool in running} - {len(problem.rows)})


def _environment(tool, options):
    package = {"ours": os.environ.get("PYTHONPATH"), "earlier": options.earlier, "peers": None}[tool.home]
    paths = [str(HERE.parent), *(str(package).split(os.pathsep) if package else [])]
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in paths),
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "BENCHMARK_MNIST": str(options.mnist),
        **tool.environment,
    }


def _peers_python(folder):
    """Installs the peers into their own environment, as TFQ holds JAX and NumPy back."""
    python, done = folder / "bin" / "python", folder / "peers.txt"
    wanted = (HERE / "peers.txt").read_text()
    if not done.exists() or done.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", HERE / "peers.txt"], check=True)
        done.write_text(wanted)
    return python
