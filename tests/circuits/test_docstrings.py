import doctest

import cirq
import numpy as np
import pytest

from tfq_qnn import analysis, circuits, data

PUBLIC = {name: each for package in (circuits, analysis) for name, each in vars(package).items()}
NAMES = {name: each for name, each in PUBLIC.items() if getattr(each, "__module__", "").startswith("tfq_qnn")}
NAMES |= {"marginals": data.marginals, "spin_chain": data.spin_chain, "GroundStates": data.GroundStates}


@pytest.mark.parametrize(
    "name", [name for name, each in NAMES.items() if isinstance(each, type) or ">>>" in (each.__doc__ or "")]
)
def test_an_example(name):
    names = {"cirq": cirq, "np": np, **NAMES}
    example = doctest.DocTestParser().get_doctest(NAMES[name].__doc__, names, name, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed
