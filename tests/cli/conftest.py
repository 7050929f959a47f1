import os
import shlex
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tfq_qnn.cli import main
from tfq_qnn.data import load

NAMES = ("$\\zero$", "=one", "é <b>")


@pytest.fixture(scope="package")
def run():
    """Runs a command line, with each {} filled by a path, and checks its exit status."""

    def run(command, *paths, status=0):
        assert main(shlex.split(command.format(*(shlex.quote(str(path)) for path in paths)))) == status

    return run


@pytest.fixture(scope="package")
def start():
    """Starts the command in a process of its own, without the tests' TensorFlow settings."""

    def start(*arguments, **options):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
        command = [sys.executable, "-m", "tfq_qnn", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=environment, **pipes, **options)

    return start


@pytest.fixture(scope="package")
def pictures(tmp_path_factory):
    """Tinted digits 0, 1 and 7 as PNG files, in train and test folders with awkward class names."""
    folder = tmp_path_factory.mktemp("my pictures")
    digits = load(classes=["0", "1", "7"])
    for name, split, count in (("train", digits.train, 165), ("test", digits.test, 30)):
        for index in range(count):
            path = folder / name / NAMES[split.labels[index]] / f"{index:03}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.uint8(split.images[index] * [255, 200, 120])).save(path)
    return folder


@pytest.fixture(scope="package")
def qcnn_run(run, tmp_path_factory):
    """The folder of a four-qubit QCNN on the offline threes and sixes."""
    folder = tmp_path_factory.mktemp("qcnn")
    run("qcnn --qubits 4 --pca --epochs 6 --learning-rate 0.05 --out {}", folder)
    return folder


@pytest.fixture(scope="package")
def quanv_run(run, pictures, tmp_path_factory):
    """The folder of two stacked quanvolutions on `pictures`."""
    folder = tmp_path_factory.mktemp("quanv")
    flags = "--image-size 9 --filters 2 1 --rotations 5 --epochs 6 --batch-size 30"
    run(f"quanv --data {{}} {flags} --out {{}}", pictures, folder)
    return folder
