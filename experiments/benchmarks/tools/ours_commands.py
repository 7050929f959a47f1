"""The command line, from start to exit."""

import os
import subprocess
import sys
import tempfile
from time import perf_counter


def _seconds(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        command, start = [sys.executable, "-m", "tfq_qnn", *arguments, "--out", "out"], perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return {"seconds": perf_counter() - start}


def demo():
    return _seconds("qcnn")


def mattern(seeds):
    return _seconds("reproduce", "mattern", "--data", os.environ["BENCHMARK_MNIST"], "--seeds", str(seeds))
