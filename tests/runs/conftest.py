import importlib
from pathlib import Path

import pytest


@pytest.fixture
def functions(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("sweep_functions")
