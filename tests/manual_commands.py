"""Runs the `tfq-qnn` commands that the manual shows, in this process and at a small size."""

import re
import shlex
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from tfq_qnn.cli import main
from tfq_qnn.cli.parser import parse
from tfq_qnn.data import load, named
from tfq_qnn.data.loading import is_named
from tfq_qnn.runs import LocalPool
from tfq_qnn.runs.task import run_task

# The last `tfq-qnn` on a line, as one may also name a container's image.
_COMMAND = re.compile(r"^[^#\n]*\btfq-qnn (?!python|tfq-qnn)([a-z].*)$", re.MULTILINE)
# These need the full MNIST, a process of their own, an account or a cluster. They are only parsed.
_NOT_HERE = re.compile(r"^reproduce|--preset paper|--backend tfq|ibm_|--ray")
_MODELS = {"qcnn": "--qubits 4 --conv hur1", "quanv": "--filters 1 --kernel-size 2 --strides 7"}


def find_commands(script):
    """Returns the arguments of each command in a shell script."""
    return [shlex.split(line, comments=True) for line in _COMMAND.findall(script.replace("\\\n", ""))]


def run_commands(commands, monkeypatch):
    """Runs them in the working folder, where it makes the files that they name."""
    # Other tests cover downloads, worker processes and pictures.
    monkeypatch.setattr(named, "download", lambda name: named.read_digits())
    monkeypatch.setattr(LocalPool, "run", _in_this_process)
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **options: path.touch())
    for index, words in enumerate(commands):
        arguments = parse(words)
        if not _NOT_HERE.search(" ".join(words)):
            _provide(arguments)
            assert main([*words, *_smaller(arguments, f"out-{index}")]) == 0, " ".join(words)


def _in_this_process(pool, name, tasks, data, jobs):
    for index, task in enumerate(tasks):
        if isinstance(record := run_task(name, task, data), Exception):
            raise record
        yield index, record


def _smaller(arguments, folder):
    """Of two equal flags, the later one counts."""
    if arguments.command == "evaluate":
        return ["--limit", "2"]
    if "settings" not in arguments:
        return []
    flags = ["--limit", "20", "--epochs", "1", "--out", str(arguments.out or folder)]
    if arguments.command != "compare":
        return flags + ["--no-baseline"] * ("plain_baseline" not in arguments.given)
    flags += ["--folds", "2"] if arguments.comparison.folds else ["--seeds", "1"]
    flags += ["--learning-rates", "0.01"] * ("learning_rate" not in arguments)
    return flags + ["--controls", "logistic"] * ("controls" not in arguments)


def _provide(arguments):
    digits = load(classes=["3", "6"]).test.take(slice(None, None, 5))
    pictures = [Image.fromarray(np.uint8(image[..., 0] * 255)) for image in digits.images]
    if "model" in arguments and not arguments.model.exists():
        family = "quanv" if "quanv" in arguments.model.name else "qcnn"
        flags = f"{family} {_MODELS[family]} --limit 20 --epochs 1 --no-baseline --out {arguments.model}"
        assert main(flags.split()) == 0
    for path in filter(None, [*getattr(arguments, "images", ()), getattr(arguments, "image", None)]):
        pictures[0].save(path)
    source = getattr(arguments, "data", None)
    if source is None or is_named(source) or (path := Path(source)).exists():
        return
    if path.suffix == ".csv":
        header = f"a,b,c,{getattr(arguments, 'label_column', 'label')}"
        table = np.column_stack([digits.images[:, 10:13, 14, 0], digits.labels])
        np.savetxt(path, table, "%g", ",", header=header, comments="")
    elif path.suffix == ".npz":
        np.savez(path, x=digits.images, y=digits.labels)
    else:
        for index, (picture, label) in enumerate(zip(pictures, digits.labels, strict=True)):
            (path / str(label)).mkdir(parents=True, exist_ok=True)
            picture.save(path / str(label) / f"{index}.png")
