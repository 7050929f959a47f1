"""Runs the manual's Python examples, the tutorial, and each script in experiments/ at a small size."""

import re
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

SMALL = "--images 50 --epochs 1"
# Each script's arguments, and something that it must print.
SCRIPTS = {
    "qcnn_keras.py": (f"--side 2 {SMALL}", r"Test accuracy: \d"),
    "qcnn_pqc.py": (f"--side 2 {SMALL}", r"difference from the fast engine: \d\.\de-0[5-9]"),
    "quanv_keras.py": (SMALL, r"Test accuracy: \d"),
    "noise_study.py": ("--quick --out results", "Wrote results"),
    "benchmark.py": ("--quick --out results", r"threshold-2x2 \| \d[^|]* \| \d"),
}
# These need another Keras back end, and `layers/test_frameworks.py` runs them.
OTHER_SCRIPTS = {"grid_search.py", "qcnn_jax.py", "qcnn_torch.py"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_examples(name, examples):
    """Runs them as one script, so that they share a namespace and tracebacks show their lines."""
    script = Path(f"{name}_examples.py").absolute()
    script.write_text("\n".join(map(textwrap.dedent, examples)), encoding="utf-8")
    runpy.run_path(str(script))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page(page):
    run_examples(page.stem, BLOCK.findall(page.read_text(encoding="utf-8")))


def test_the_tutorial(monkeypatch):
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert cells and not any(cell.outputs for cell in cells)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    run_examples("tutorial", [cell.source for cell in cells])


def test_no_script_is_left_out():
    assert {path.name for path in ROOT.glob("experiments/*.py")} == {*SCRIPTS, *OTHER_SCRIPTS}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script(name):
    if name in ("qcnn_pqc.py", "benchmark.py"):
        pytest.importorskip("tensorflow_quantum")
    arguments, expected = SCRIPTS[name]
    command = [sys.executable, ROOT / "experiments" / name, *arguments.split()]
    assert re.search(expected, subprocess.check_output(command, text=True))
