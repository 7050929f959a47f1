"""Keras takes its back end once, so JAX and PyTorch each get a process, which cannot import TensorFlow."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from every_layer import check_saved_models, save_model

PYTEST = "import sys, pytest; sys.modules['tensorflow'] = None; sys.exit(pytest.main())"


@pytest.mark.parametrize("framework", ["jax", "torch"])
def test_the_layers_work_without_tensorflow_and_their_files_load_both_ways(framework, tmp_path):
    if find_spec(framework) is None:
        pytest.skip(f"needs the extra `{framework}`")
    save_model(tmp_path)
    tests = [
        Path(__file__).with_name(name) for name in ("test_bridges.py", "in_any.py", f"in_{framework}.py")
    ]
    options = ["-q", "-n", "0", "-p", "no:cacheprovider", "--basetemp", tmp_path / "pytest"]
    environment = os.environ | {"KERAS_BACKEND": framework, "SAVED_MODELS": str(tmp_path)}
    subprocess.run([sys.executable, "-c", PYTEST, *options, *tests], env=environment, check=True)
    check_saved_models(tmp_path)
