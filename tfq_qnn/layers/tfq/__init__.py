"""Everything that runs a layer's circuits on TensorFlow Quantum, or hands them over to it."""

from .backend import TfqBackend
from .pqc import encode_samples, make_pqc
from .translation import import_tfq

__all__ = ["TfqBackend", "encode_samples", "import_tfq", "make_pqc"]
