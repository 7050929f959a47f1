"""One of each of Cirq's public gates, and some of a user's, as functions of two angles."""

import cirq
import numpy as np
import sympy
from scipy.linalg import expm


class Decomposed(cirq.Gate):
    def __init__(self, angle):
        self.angle = angle

    def _num_qubits_(self):
        return 2

    def _decompose_(self, qubits):
        a, b = qubits
        return cirq.H(a), cirq.CNOT(a, b), cirq.ry(self.angle)(b), cirq.global_phase_operation(1j)


class Controllable(Decomposed):
    def _is_parameterized_(self):
        return cirq.is_parameterized(self.angle)


class WithoutItsPhase(cirq.Gate):
    """Its decomposition lacks a phase of its matrix."""

    def _num_qubits_(self):
        return 3

    def _unitary_(self):
        return 1j * cirq.unitary(cirq.TOFFOLI)

    def _decompose_(self, qubits):
        return cirq.TOFFOLI(*qubits)


class OwnRotation(cirq.EigenGate):
    def _num_qubits_(self):
        return 1

    def _eigen_components(self):
        axis = np.array([[0.6, 0.8j], [-0.8j, -0.6]])
        return [(0.25, (np.eye(2) + axis) / 2), (-1, (np.eye(2) - axis) / 2)]


class Adder(cirq.ArithmeticGate):
    def registers(self):
        return [2, 2, 2], 3

    def with_registers(self, *registers):
        return self

    def apply(self, target, step):
        return target + step


def _turn(angle):
    return sympy.exp(sympy.I * angle) if isinstance(angle, sympy.Expr) else np.exp(1j * angle)


def _padded_phasor(s, t):
    """Cirq's own matrix reads the identity as Z, against its definition, so numbers give the definition."""
    string = cirq.DensePauliString("XIY")
    if isinstance(s, sympy.Expr):
        return cirq.PauliStringPhasorGate(string, exponent_neg=s, exponent_pos=t)
    return cirq.MatrixGate(expm(0.5j * np.pi * ((s + t) * np.eye(8) + (t - s) * cirq.unitary(string))))


def _shifted(kind):
    return lambda s, t: kind(exponent=s - 2 * t, global_shift=0.3)


def _fixed(gate):
    return lambda s, t: gate


_LINE = cirq.LineQubit.range(3)
_POWERS = "XPow YPow ZPow HPow XXPow YYPow ZZPow CXPow CZPow SwapPow ISwapPow CCXPow CCZPow"
_CLIFFORD = cirq.CliffordGate.from_op_list([cirq.H(_LINE[0]), cirq.CNOT(*_LINE[:2]), cirq.S(_LINE[2])], _LINE)
GATES = {
    **{name: _shifted(getattr(cirq, f"{name}Gate")) for name in _POWERS.split()},
    **{name: _fixed(getattr(cirq, name)) for name in ("X", "Y", "Z", "H", "CZ", "SWAP", "TOFFOLI", "CSWAP")},
    "rx": lambda s, t: cirq.rx(s),
    "ry": lambda s, t: cirq.ry(s * t),
    "rz": lambda s, t: cirq.rz(t + 1),
    "ms": lambda s, t: cirq.ms(s),
    "givens": lambda s, t: cirq.givens(s),
    "shifted by two": lambda s, t: cirq.XPowGate(exponent=s - 2 * t, global_shift=2.3),
    "FSim": cirq.FSimGate,
    "PhasedFSim": lambda s, t: cirq.PhasedFSimGate(s, t, 0.3, s + t, -t),
    "PhasedISwap": lambda s, t: cirq.PhasedISwapPowGate(phase_exponent=t, exponent=s, global_shift=0.4),
    "fixed-axis PhasedISwap": lambda s, t: cirq.PhasedISwapPowGate(exponent=s, global_shift=0.4),
    "PhasedX": lambda s, t: cirq.PhasedXPowGate(phase_exponent=t, exponent=s, global_shift=0.4),
    "PhasedXZ": lambda s, t: cirq.PhasedXZGate(x_exponent=s, z_exponent=t, axis_phase_exponent=s * t),
    "QasmU": lambda s, t: cirq.circuits.qasm_output.QasmUGate(0.3, 0.4, 0.5),
    "PauliInteraction": lambda s, t: cirq.PauliInteractionGate(cirq.X, True, cirq.Y, False, exponent=s),
    "Diagonal": lambda s, t: cirq.DiagonalGate([s, t, 0.3, s - t, 1, 2, -t, 0]),
    "TwoQubitDiagonal": lambda s, t: cirq.TwoQubitDiagonalGate([s, t, 0.3, s - t]),
    "ThreeQubitDiagonal": lambda s, t: cirq.ThreeQubitDiagonalGate([s, t, 0.3, s - t, 1, 2, -t, 0]),
    "PhaseGradient": lambda s, t: cirq.PhaseGradientGate(num_qubits=3, exponent=s),
    "Phasor": lambda s, t: cirq.PauliStringPhasorGate(
        -cirq.DensePauliString("XYZ"), exponent_neg=s, exponent_pos=t
    ),
    "padded Phasor": _padded_phasor,
    "GlobalPhase": lambda s, t: cirq.GlobalPhaseGate(_turn(s + 0.5)),
    "DensePauliString": lambda s, t: cirq.DensePauliString("XZ", coefficient=_turn(t)),
    "MutableDensePauliString": _fixed(cirq.MutableDensePauliString("YX", coefficient=-1)),
    "Parallel": lambda s, t: cirq.ParallelGate(cirq.Y**s, 3),
    "BooleanHamiltonian": lambda s, t: cirq.BooleanHamiltonianGate(["a", "b"], ["a ^ b", "a"], s),
    "Controlled": lambda s, t: cirq.ControlledGate(
        cirq.ry(s), control_values=cirq.SumOfProducts([[0, 1], [1, 0]])
    ),
    "Identity": _fixed(cirq.IdentityGate(2)),
    "Wait": _fixed(cirq.WaitGate(cirq.Duration(nanos=5))),
    "Matrix": _fixed(cirq.MatrixGate(cirq.testing.random_unitary(4, random_state=0))),
    "wide Matrix": _fixed(cirq.MatrixGate(cirq.testing.random_unitary(8, random_state=0))),
    "QuantumFourierTransform": _fixed(cirq.QuantumFourierTransformGate(3)),
    "inverse QuantumFourierTransform": _fixed(
        cirq.QuantumFourierTransformGate(3, without_reverse=True) ** -1
    ),
    "QubitPermutation": _fixed(cirq.QubitPermutationGate([1, 2, 0])),
    "SingleQubitClifford": _fixed(cirq.SingleQubitCliffordGate.Y_nsqrt),
    "Clifford": _fixed(_CLIFFORD),
    "UniformSuperposition": _fixed(cirq.UniformSuperpositionGate(5, 3)),
    "Arithmetic": _fixed(Adder()),
    "user's decomposition": lambda s, t: Controllable(s),
    "user's matrix": _fixed(WithoutItsPhase()),
    "user's rotation": lambda s, t: OwnRotation(exponent=t),
}
if hasattr(cirq, "PauliRotationGate"):  # These came after Cirq 1.5.
    GATES |= {name: _shifted(getattr(cirq, f"{name}Gate")) for name in ("CYPow", "CCYPow")}
    GATES["PauliRotation"] = lambda s, t: cirq.PauliRotationGate("XIY", s - 2 * t)
CHANNELS = [
    cirq.depolarize(0.1),
    cirq.depolarize(0.1, n_qubits=2),
    cirq.asymmetric_depolarize(0.1, 0.2, 0.05),
    cirq.amplitude_damp(0.2),
    cirq.generalized_amplitude_damp(0.3, 0.2),
    cirq.phase_damp(0.2),
    cirq.phase_flip(0.2),
    cirq.bit_flip(0.2),
    cirq.ResetChannel(),
    cirq.X.with_probability(0.2),
    cirq.amplitude_damp(0.3).with_probability(0.2),
    cirq.KrausChannel.from_channel(cirq.amplitude_damp(0.1)),
    cirq.MixedUnitaryChannel.from_mixture(cirq.bit_flip(0.3)),
    cirq.StatePreparationChannel(np.array([0.6, 0.8j])),
    cirq.ControlledGate(cirq.bit_flip(0.3)),
]
