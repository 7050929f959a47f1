"""What `test_frameworks.py` checks in each of its processes, under JAX and under PyTorch."""

import os
import re
import runpy
import sys
from pathlib import Path

import cirq
import numpy as np
import pytest
from every_layer import check_saved_models, save_model

from tfq_qnn import QCNN, Quanv2D
from tfq_qnn.layers.framework import as_array, keras

ROOT, FRAMEWORK = Path(__file__).parents[2], keras.backend.backend()
SCRIPTS = {
    "jax": [("qcnn_jax.py", "")],
    "torch": [("qcnn_torch.py", "--qubits 4 --epochs 3"), ("grid_search.py", "--epochs 1 --blocks hur6")],
}


def test_models_from_other_frameworks_predict_and_train_alike():
    folder = Path(os.environ["SAVED_MODELS"])
    check_saved_models(folder)
    save_model(folder)


def test_asking_for_tfq_names_the_back_end():
    with pytest.raises(ValueError, match=f"needs Keras's TensorFlow back end; got '{FRAMEWORK}'"):
        QCNN(2, backend="tfq")


def test_the_manuals_examples(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "frameworks.md").read_text(encoding="utf-8")
    examples = re.findall(rf"^```python {FRAMEWORK}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert examples
    monkeypatch.chdir(tmp_path)
    Path("examples.py").write_text("\n".join(examples), encoding="utf-8")
    runpy.run_path("examples.py")


def test_the_manuals_own_encoder(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "encoders.md").read_text(encoding="utf-8")
    example = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[-1]
    (tmp_path / "example.py").write_text(example, encoding="utf-8")
    encoder = runpy.run_path(str(tmp_path / "example.py"))["RowMeans"]()
    image = np.random.default_rng(0).random((1, 2, 2, 1), np.float32)
    layer = Quanv2D(encoder=encoder, ansatz=lambda qubits, p: [cirq.rz(p[0]).on(qubits[0])])
    for runtime in ("native", "graph"):
        monkeypatch.setenv("TFQ_QNN_RUNTIME", runtime)
        np.testing.assert_allclose(
            as_array(layer(image)).ravel(), np.cos(np.pi * image.mean(2)).ravel(), atol=1e-5
        )


@pytest.mark.parametrize(("name", "arguments"), SCRIPTS[FRAMEWORK])
def test_a_script_learns(name, arguments, monkeypatch, capsys):
    if name == "grid_search.py" and not hasattr(keras, "wrappers"):
        pytest.skip("the wrapper came with Keras 3.8")
    monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
    runpy.run_path(str(ROOT / "experiments" / name))
    assert float(re.search(r"Test accuracy: ([\d.]+)%", capsys.readouterr().out)[1]) > 80
