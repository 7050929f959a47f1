"""Keras layers. Importing this package registers them all with Keras's loader."""

from ..simulation.states import State
from .base import QuantumLayer
from .circuit_layer import CircuitLayer
from .classical import PCA, Binarise, Greyscale, Readout, Resize
from .qcnn import QCNN
from .quanv import Quanv1D, Quanv2D
from .saving import load_model

__all__ = [
    "PCA",
    "QCNN",
    "Binarise",
    "CircuitLayer",
    "Greyscale",
    "QuantumLayer",
    "Quanv1D",
    "Quanv2D",
    "Readout",
    "Resize",
    "State",
    "load_model",
]
