"""The engine with NumPy arrays in and out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cirq
import numpy as np
import sympy

from ..circuits import Noise, as_noise, check_choice
from ..engine import NUMPY, Summary
from .circuit import circuit_spec
from .fast import make_engine
from .inputs import InputRules
from .job import Job
from .readout import PROBABILITIES, Observable, ObservablesLike, Probabilities


class Gradient(NamedTuple):
    """The outputs, and the gradients of `sum(upstream * values)`."""

    values: np.ndarray
    weights: np.ndarray
    inputs: np.ndarray


class Simulator:
    """Exact outputs and derivatives of a circuit, for SciPy's optimisers and for analysis.

    It imports neither Keras nor a framework, and may be called from several threads.

    Args:
        circuit: A Cirq or Qiskit circuit, as for `CircuitLayer`.
        observables: Pauli strings or sums, a single one, or "probabilities".
        inputs: The symbols, or their names, that take each sample's values. The others are the weights.
        encoder: "state" makes each sample the circuit's initial state, in place of `inputs`.
        noise: A depolarising probability, a Cirq channel or a `Noise`. It follows every gate.
        dtype: "float64", or "float32", which is about twice as fast on large circuits.
        method: "pauli", "state" or "transfer". By default, the cheapest is used.

    Example:
        >>> t, qubit = sympy.Symbol("t"), cirq.q(0)
        >>> simulator = Simulator(cirq.Circuit(cirq.rx(t).on(qubit)), cirq.Z(qubit))
        >>> values, of_weights, _ = simulator.gradient([np.pi / 2])
    """

    def __init__(
        self,
        circuit: Any,
        observables: ObservablesLike,
        inputs: Sequence[sympy.Symbol | str] = (),
        *,
        encoder: str | None = None,
        noise: float | cirq.Gate | Noise | None = None,
        dtype: Any = "float64",
        method: str | None = None,
    ) -> None:
        self._dtype = np.dtype(dtype).name
        check_choice("dtype", self._dtype, ("float32", "float64"))
        standard, self._spec = circuit_spec(circuit, observables, inputs, encoder)
        self._circuit, self._options = standard, {"encoder": encoder, "noise": noise, "method": method}
        self._engine = make_engine(Job(self._spec, as_noise(noise), dtype=self._dtype), method)
        self._rules = InputRules("Simulator", self._spec, None, self._dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as its arguments, for process pools. Cirq's sums cannot be pickled, but their terms can."""
        is_joint = isinstance(self._spec.readout, Probabilities)
        terms = None if is_joint else [list(cirq.PauliSum.wrap(each)) for each in self.observables]
        return _rebuilt, (self._circuit, terms, self._spec.inputs, {**self._options, "dtype": self._dtype})

    @property
    def symbols(self) -> list[sympy.Symbol]:
        """The weights' order: by name, with `t2` before `t10`."""
        return list(self._spec.weights)

    @property
    def observables(self) -> list[Observable]:
        return list(self._spec.readout.observables)

    @property
    def plan(self) -> Summary:
        """The method, with its estimates of work and memory."""
        return self._engine.summary

    def __call__(self, weights: Any = (), x: Any = None) -> np.ndarray:
        """Maps `[weights]` and `[B, inputs]` to `[B, outputs]`. Without inputs, leave out `x`: B is 1."""
        return self._engine.exact.native(self._arguments(weights, x))[0]

    def gradient(self, weights: Any, x: Any = None, upstream: Any = None) -> Gradient:
        """Returns the values, then the gradients of `sum(upstream * values)` in the weights and in `x`.

        `upstream` is broadcast to `[B, outputs]`, and is 1 by default. For complex states, the gradient in
        `x` holds the slope of each real part, plus `1j` times that of the imaginary part.
        """
        arguments = self._arguments(weights, x)
        both = self._engine.exact.gradient((0, 1), with_values=True)
        values, of_weights, of_x = both.native([*arguments, self._upstream(upstream, arguments[1])])
        if self._spec.state_is_given:
            real, imaginary = np.split(of_x, 2, axis=1)
            of_x = real + 1j * imaginary if np.iscomplexobj(x) else real
        return Gradient(values, of_weights, of_x if x is None else of_x.reshape(np.shape(x)))

    def hessian(self, weights: Any, x: Any = None, upstream: Any = None) -> np.ndarray:
        """Returns the second derivatives of `sum(upstream * values)` in the weights, `[weights, weights]`."""
        arguments = self._arguments(weights, x)
        arguments.append(self._upstream(upstream, arguments[1]))
        second, count = self._engine.exact.gradient((0,)).gradient((0,)), len(self._spec.weights)
        rows = [second.native([*arguments, unit])[0] for unit in np.eye(count)]
        return np.array(rows, self._dtype).reshape(count, count)

    def _arguments(self, weights: Any, x: Any) -> list[np.ndarray]:
        angles, count = np.asarray(weights), len(self._spec.weights)
        if angles.shape != (count,) or angles.dtype.kind not in "biuf" or not np.isfinite(angles).all():
            found = f"{angles.dtype} of shape {angles.shape}" if angles.size > 6 else repr(weights)
            raise ValueError(
                f"`weights` must be {count} finite real numbers, one for each symbol; got {found}."
            )
        if x is None and self._spec.features:
            raise ValueError("The circuit has inputs, so pass `x`, with one row for each sample.")
        samples = np.zeros((1, 0)) if x is None else np.asarray(x)
        self._rules.check_shape(samples.shape)
        return [angles, self._rules.read(NUMPY, samples).reshape(len(samples), self._spec.features)]

    def _upstream(self, upstream: Any, samples: np.ndarray) -> np.ndarray:
        slopes = np.empty((len(samples), self._spec.outputs), self._dtype)
        if self._spec.outputs == 1 and np.ndim(upstream) == 1:
            upstream = np.asarray(upstream)[:, None]
        try:
            np.copyto(slopes, 1 if upstream is None else upstream)
        except (TypeError, ValueError):
            raise ValueError(
                f"`upstream` must be real and fit shape {slopes.shape}; got shape {np.shape(upstream)}."
            ) from None
        return slopes


def _rebuilt(circuit: Any, terms: Any, inputs: Any, options: dict[str, Any]) -> Simulator:
    sums = PROBABILITIES if terms is None else [cirq.PauliSum.from_pauli_strings(each) for each in terms]
    return Simulator(circuit, sums, inputs, **options)
