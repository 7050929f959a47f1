import doctest

import cirq
import numpy as np
import pytest
import sympy

from tfq_qnn import layers

NAMES = ["QCNN", "Quanv1D", "Quanv2D", "CircuitLayer", "Resize", "Greyscale", "Binarise", "PCA", "Readout"]


@pytest.mark.parametrize("name", NAMES)
def test_a_layers_example(name):
    kind = getattr(layers, name)
    names = {"cirq": cirq, "np": np, "sympy": sympy, name: kind}
    example = doctest.DocTestParser().get_doctest(kind.__doc__, names, name, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed
