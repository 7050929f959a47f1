"""Runs the manual's examples, the tutorial, and each script in experiments/ at a small size."""

import re
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from manual_commands import find_commands, run_commands

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# `layers/test_frameworks.py` runs the blocks for the other back ends.
LANGUAGES = {"python", "sh", "python jax", "python torch", "math", "text", ""}

SMALL = "--images 50 --epochs 1"
# Each script's arguments, and something that it must print.
SCRIPTS = {
    "qcnn_keras.py": (f"--side 2 {SMALL}", r"Test accuracy: \d"),
    "quanv_keras.py": (SMALL, r"Test accuracy: \d"),
    "tfq_tutorial.py": ("--epochs 1", r"hybrid_3: 176 weights, test accuracy \d"),
    "noise_study.py": ("--quick --out results", "Wrote results"),
    "measure_costs.py": ("", r"multiply_add +\d\S* +-?\d"),
}
# These run on Keras 2, and so in a process of their own.
TFQ_SCRIPTS = {
    "upadhyay_on_pqc.py": ("--steps 2 --batch-size 2", r"difference in the loss: \d\.\de-0[5-9]"),
    "qcnn_pqc.py": (f"--side 2 {SMALL}", r"difference from the fast engine: \d\.\de-0[5-9]"),
    "ising_phases.py": ("--spins 4 --seeds 1", r"fidelity of 1.00000; first loss (\d\.\d\d)\d*, ours \1"),
    "shift_speed.py": ("--qubits 2 --batch 1 --shots 10", r"\d+ times by CPU time"),
    "benchmark.py": ("--quick --out results", r"threshold-2x2 \| \d[^|]* \| \d"),
}
# The first needs a GPU. The others need another back end, and `layers/test_frameworks.py` runs them.
OTHER_SCRIPTS = {"measure_gpu.py", "grid_search.py", "qcnn_jax.py", "qcnn_torch.py"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_examples(name, examples):
    """Runs them as one script, so that they share a namespace and tracebacks show their lines."""
    script = Path(f"{name}_examples.py").absolute()
    script.write_text("\n".join(map(textwrap.dedent, examples)), encoding="utf-8")
    runpy.run_path(str(script))


def blocks(page, language):
    return [code for own, code in BLOCK.findall(page.read_text(encoding="utf-8")) if own == language]


def examples_of(page):
    return blocks(page, "python"), find_commands("".join(blocks(page, "sh")))


# The scripts of migrating.md each need a process of their own, which `test_migrating.py` gives them.
EXAMPLE_PAGES = [page for page in PAGES if any(examples_of(page)) and page.name != "migrating.md"]


@pytest.mark.parametrize("page", EXAMPLE_PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page(page, monkeypatch):
    python, commands = examples_of(page)
    # Python comes first, as it may write a file that a command reads.
    if python:
        run_examples(page.stem, python)
    run_commands(commands, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_hides_under_another_language(page):
    assert {language for language, _ in BLOCK.findall(page.read_text(encoding="utf-8"))} <= LANGUAGES
    assert not re.search(r"^ *(import |from \S+ import |tfq-qnn )", "".join(blocks(page, "")), re.MULTILINE)


def test_commands_are_found_wherever_they_stand():
    script = """docker build -t tfq-qnn .
        docker run --rm tfq-qnn python script.py
        docker run --rm tfq-qnn tfq-qnn draw 'my run'  # not tfq-qnn export
        pip install . && .venv/bin/tfq-qnn qcnn \\
            --qubits 4"""
    assert find_commands(script) == [["draw", "my run"], ["qcnn", "--qubits", "4"]]


def test_the_tutorial(monkeypatch):
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert cells and not any(cell.outputs for cell in cells)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    run_examples("tutorial", [cell.source for cell in cells])


def test_no_script_is_left_out():
    assert {path.name for path in ROOT.glob("experiments/*.py")} == {*SCRIPTS, *TFQ_SCRIPTS, *OTHER_SCRIPTS}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script(name, monkeypatch, capsys):
    arguments, expected = SCRIPTS[name]
    monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
    runpy.run_path(str(ROOT / "experiments" / name), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)


@pytest.mark.parametrize("name", TFQ_SCRIPTS)
def test_a_script_of_tensorflow_quantum(name):
    pytest.importorskip("tensorflow_quantum")
    arguments, expected = TFQ_SCRIPTS[name]
    command = [sys.executable, ROOT / "experiments" / name, *arguments.split()]
    assert re.search(expected, subprocess.check_output(command, text=True))
