"""The Cirq circuits that define every model. Nothing here needs TensorFlow."""

from ._checks import check_choice, check_count
from .ansatz import Ansatz, as_ansatz, balanced_ansatz, layered_ansatz, random_ansatz
from .assembly import Assembly, Part, Slot, qcnn_circuit, qcnn_layout
from .blocks import CONV_BLOCKS, POOL_BLOCKS, Block, as_block, conv_block, pool_block
from .conversion import elementary, observables_to_qiskit, to_qiskit
from .devices import Resources, estimate, get_device, resources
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
    "Assembly",
    "Block",
    "Conv",
    "DenseAngle",
    "Encoder",
    "Layout",
    "Noise",
    "Part",
    "Pool",
    "Resources",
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
    "estimate",
    "flat_circuit",
    "from_json",
    "from_qiskit",
    "get_device",
    "is_gate",
    "layered_ansatz",
    "line",
    "observables_to_qiskit",
    "pool_block",
    "qcnn_circuit",
    "qcnn_layout",
    "random_ansatz",
    "resources",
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
