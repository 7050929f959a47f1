"""Runs each script of docs/migrating.md on its own. All must print the numbers that the page shows."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "migrating.md").read_text(encoding="utf-8")
SCRIPTS = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
NAMES = ["layer", "tfq", "pennylane", "qiskit", "simulator"]


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", text)]


@pytest.mark.parametrize("script", SCRIPTS, ids=NAMES)
def test_a_script_prints_what_the_page_shows(script):
    for library in ("tensorflow_quantum", "pennylane"):
        if f"import {library}" in script and not find_spec(library):
            pytest.skip(f"{library} is not installed")
    shown = numbers(re.search(r"^```text\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1])
    printed = numbers(subprocess.check_output([sys.executable, "-c", script], text=True))
    assert len(shown) == 6
    np.testing.assert_allclose(printed, shown, atol=1.5e-4)
