"""What the layers use of this package, once TFQ is known to be there."""

from .backend import TfqBackend
from .pqc import encode_samples, make_pqc

__all__ = ["TfqBackend", "encode_samples", "make_pqc"]
