"""What only a new process can show: Keras 2, import order, and a machine without TensorFlow Quantum."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tfq_qnn import load_model

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format1"
STORED = json.loads((FIXTURES / "outputs.json").read_text())

SCRIPT = """
import json, os, sys
{imports}
import numpy as np
images = np.float32(json.load(sys.stdin))
outputs = {{name: load(name + ".keras")(images).numpy().tolist() for name in sys.argv[1:]}}
print(json.dumps({{"outputs": outputs, **facts}}))
"""

TENSORFLOW_FIRST = """
import tensorflow as tf
facts = {"before": dict(os.environ)}
from tfq_qnn import Quanv2D
facts["after"] = dict(os.environ)
load = tf.keras.models.load_model
"""

OURS_FIRST_WITHOUT_TFQ = """
sys.modules["tensorflow_quantum"] = None
from tfq_qnn import QCNN, load_model as load
facts = {"after": dict(os.environ), "errors": []}
layer = QCNN(2, seed=0)
for ask in (lambda: layer.replace(backend="tfq"), layer.to_pqc, lambda: layer.encode([[0, 1]])):
    try:
        ask()
    except ValueError as error:
        facts["errors"].append(str(error))
"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Saves a model of each layer, and returns what a new process finds after each way of importing."""
    folder, names = tmp_path_factory.mktemp("saved"), list(STORED["outputs"])
    for name in names:
        load_model(FIXTURES / f"{name}.keras").save(folder / f"{name}.keras")
    # A variable that this process's own imports have set would hide the same change in the new one.
    kept = ("PATH", "HOME", "PYTHON", "LD_", "TF_CPP_")
    environment = {name: value for name, value in os.environ.items() if name.startswith(kept)}

    def report(imports):
        command = [sys.executable, "-c", SCRIPT.format(imports=imports), *names]
        options = {"cwd": folder, "env": environment, "input": json.dumps(STORED["images"]), "text": True}
        return json.loads(subprocess.check_output(command, **options).splitlines()[-1])

    return {"tensorflow first": report(TENSORFLOW_FIRST), "ours first": report(OURS_FIRST_WITHOUT_TFQ)}


@pytest.mark.parametrize("order", ["tensorflow first", "ours first"])
@pytest.mark.parametrize("name", STORED["outputs"])
def test_a_saved_model_loads_in_a_new_process(reports, order, name):
    np.testing.assert_allclose(reports[order]["outputs"][name], STORED["outputs"][name], atol=1e-5)


@pytest.mark.parametrize("order", ["tensorflow first", "ours first"])
def test_the_import_sets_no_variable_beyond_those_of_tensorflow(reports, order):
    assert reports[order]["after"] == reports["tensorflow first"]["before"]


def test_asking_for_a_missing_tfq_says_why(reports):
    errors = reports["ours first"]["errors"]
    assert len(errors) == 3
    assert all(
        "wheels only for Python 3.10 to 3.12 on Linux" in error and "backend='fast'" in error
        for error in errors
    )


def test_the_layers_work_under_keras_2(tmp_path):
    tests = [
        Path(__file__).with_name(name) for name in ("test_keras.py", "test_files.py", "test_tensorflow.py")
    ]
    options = ["-q", "-n", "0", "-p", "no:cacheprovider", "--basetemp", tmp_path]
    environment = os.environ | {"TF_USE_LEGACY_KERAS": "1"}
    subprocess.run([sys.executable, "-m", "pytest", *options, *tests], env=environment, check=True)
