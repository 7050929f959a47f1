"""The Cirq circuits that define every model. Nothing here needs TensorFlow."""

from importlib import import_module
from typing import Any

from ._checks import check_choice, check_count
from .ansatz import Ansatz, as_ansatz, balanced_ansatz, layered_ansatz, random_ansatz
from .assembly import FilledLayout, Part, Slot, qcnn_circuit, qcnn_layout
from .blocks import CONV_BLOCKS, POOL_BLOCKS, Block, as_block, conv_block, pool_block
from .conversion import elementary, observables_to_qiskit, to_qiskit
from .drawing import draw
from .encoders import ENCODERS, FRQI, NEQR, Amplitude, Angle, DenseAngle, Encoder, Threshold, as_encoder
from .export import to_cirq_json, to_qasm
from .gates import cluster_state, controlled, is_gate, line, to_z_basis, without_entanglement
from .layout import Conv, Layout, Pool
from .measurement import defer_measurements
from .named_layouts import LAYOUTS
from .noise import Noise, as_noise
from .qiskit_import import as_cirq, from_qiskit
from .serialization import from_json, to_json
from .standard import flat_circuit, substitute
from .state_vectors import states
from .tfq_gates import tfq_operations

__all__ = [
    "CONV_BLOCKS",
    "ENCODERS",
    "FRQI",
    "LAYOUTS",
    "NEQR",
    "POOL_BLOCKS",
    "Amplitude",
    "Angle",
    "Ansatz",
    "Block",
    "Conv",
    "DenseAngle",
    "Encoder",
    "FilledLayout",
    "Layout",
    "Noise",
    "Part",
    "Pool",
    "Slot",
    "Threshold",
    "as_ansatz",
    "as_block",
    "as_cirq",
    "as_encoder",
    "as_noise",
    "balanced_ansatz",
    "check_choice",
    "check_count",
    "cluster_state",
    "controlled",
    "conv_block",
    "defer_measurements",
    "draw",
    "elementary",
    "flat_circuit",
    "from_json",
    "from_qiskit",
    "is_gate",
    "layered_ansatz",
    "line",
    "observables_to_qiskit",
    "pool_block",
    "qcnn_circuit",
    "qcnn_layout",
    "random_ansatz",
    "states",
    "substitute",
    "tfq_operations",
    "to_cirq_json",
    "to_json",
    "to_qasm",
    "to_qiskit",
    "to_z_basis",
    "without_entanglement",
]


def __getattr__(name: str) -> Any:
    """Offers the functions of `tfq_qnn.devices` that take Cirq circuits. That package builds on this one."""
    if name not in ("Resources", "estimate", "get_device", "resources"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("tfq_qnn.devices"), name)
