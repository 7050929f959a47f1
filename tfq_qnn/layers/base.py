"""What the quantum layers share: weights, backends, saving, and the ways out to Cirq, TFQ and Qiskit."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any

import cirq
import numpy as np
import sympy
import tensorflow as tf

from .. import circuits
from ..circuits import Noise, Part, check_choice, check_count
from ..engine import OneCall, Plan, memory_limit, sizes
from ..files import FORMAT_VERSION
from .fast_backend import Request, shared_backend
from .inputs import ValueRange, check_values, guard_outputs, scale_values
from .pqc import make_pqc, split_at_data
from .spec import CircuitSpec, bind
from .straight_through import straight_through
from .tfq_backend import TfqBackend
from .tfq_circuits import TfqOptions, encode

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

register = tf.keras.utils.register_keras_serializable(package="tfq_qnn")

BACKENDS = ("fast", "tfq")
GRADIENTS = ("adjoint", "parameter_shift")
MAX_SHOTS = 10**9
MAX_TRAJECTORIES = 10**5


class QuantumLayer(tf.keras.layers.Layer):
    """Base of `QCNN`, `Quanv2D` and `CircuitLayer`, which all take these arguments.

    Args:
        backend: "fast" (the exact engine), "tfq", or a `cirq.Sampler`, which needs `shots`. A sampler is
            a connection and is not saved: the model loads on the fast backend.
        noise: A depolarising probability, a Cirq channel or a `Noise`. It follows every gate.
        shots: Estimates each output from this many measurements. By default, outputs are exact.
        trajectories: How many noisy runs are averaged where noise is not exact: on TFQ, and for NEQR.
        gradient: "adjoint", or "parameter_shift" through TFQ.
        seed: Sets the first weights, any random circuit, and the fast backend's shots.
        **kwargs: Keras's `trainable`, `name` and `dtype`. Half-precision policies compute in float32.
    """

    value_range: ValueRange = None

    def __init__(
        self,
        *,
        backend: str | cirq.Sampler = "fast",
        noise: float | cirq.Gate | Noise | None = None,
        shots: int | None = None,
        trajectories: int = 32,
        gradient: str = "adjoint",
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        policy = kwargs.pop("dtype", None) or tf.keras.mixed_precision.global_policy()
        super().__init__(dtype="float64" if "float64" in str(policy) else "float32", **kwargs)
        if not isinstance(backend, cirq.Sampler):
            check_choice("backend", backend, BACKENDS)
        elif shots is None:
            raise ValueError("A cirq.Sampler can only sample: pass `shots` with it.")
        check_choice("gradient", gradient, GRADIENTS)
        if gradient == "parameter_shift" and backend == "fast":
            raise ValueError("gradient='parameter_shift' runs through TFQ: pass backend='tfq' with it.")
        self.backend, self.gradient, self.noise = backend, gradient, circuits.as_noise(noise)
        self.shots = None if shots is None else check_count("shots", shots, high=MAX_SHOTS)
        self.trajectories = check_count("trajectories", trajectories, high=MAX_TRAJECTORIES)
        # NumPy's global state, so that `keras.utils.set_random_seed` reaches this layer.
        drawn = np.random.randint(2**31) if seed is None else seed  # noqa: NPY002
        self.seed = check_count("seed", drawn, low=0, high=2**32 - 1)

    def _assemble(self, spec: CircuitSpec, first_weights: np.ndarray) -> None:
        """Completes a subclass's constructor, once its `_circuit_config` works."""
        self._spec = spec
        is_sampled = self.noise is not None and spec.gates_vary
        if self.backend == "fast":
            options = [self._circuit_config(), self.noise and self.noise.to_config(), self.trajectories]
            key = json.dumps(
                [type(self).__name__, self.dtype, id(type(spec.encoder)), memory_limit(), *options]
            )
            self._run: Any = shared_backend(Request(key, spec, self.noise, self.dtype, self.trajectories))
        else:
            sampler = self.backend if isinstance(self.backend, cirq.Sampler) else None
            self._run = TfqBackend(self._tfq_options(), sampler)
        is_random = self.backend == "fast" and (is_sampled or bool(self.shots))
        self._generator = tf.random.Generator.from_seed(self.seed, "philox") if is_random else None
        self.supports_jit = self.backend == "fast" and not is_random
        self._run_eagerly = OneCall(self._outputs) if self.supports_jit else self._outputs
        self.parameters = self.add_weight(
            name="parameters",
            shape=first_weights.shape,
            initializer=lambda shape, dtype=None: tf.constant(first_weights, dtype),
        )

    def call(self, inputs: Any) -> tf.Tensor:
        return self._compute(inputs)

    # Not on `call` itself, whose signature Keras 2 reads.
    @tf.autograph.experimental.do_not_convert
    def _compute(self, inputs: Any) -> tf.Tensor:
        values = self._as_floats(inputs)
        shape = self.compute_output_shape(tuple(values.shape))
        weights = tf.convert_to_tensor(self.parameters)
        if tf.executing_eagerly():
            check_values(values, self.value_range, type(self).__name__)
            return self._run_eagerly(weights, values)
        with tf.control_dependencies(self._size_checks(values)):
            values = tf.identity(values)
        outputs = tf.ensure_shape(self._outputs(weights, values), shape)
        return guard_outputs(outputs, values, self.value_range, type(self).__name__)

    def _outputs(self, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        samples = self._to_samples(scale_values(values, self.value_range))
        rows = tf.reshape(samples, [prod(sizes(samples)[:-1]), self._spec.features])
        weights = tf.reshape(weights, [-1])
        seed = self._generator.make_seeds(1)[:, 0] if self._generator else None
        if self._spec.encoder and self._spec.encoder.discrete:
            outputs = self._run(tf.stop_gradient(rows), weights, self.shots, seed)
            held = tf.stop_gradient(weights)
            outputs = straight_through(
                lambda pixels: self._run(pixels, held, self.shots, seed), rows, outputs
            )
        else:
            outputs = self._run(rows, weights, self.shots, seed)
        return self._to_output(outputs, samples)

    def build(self, input_shape: Sequence[int | None]) -> None:
        self.compute_output_shape(tuple(input_shape))
        super().build(input_shape)

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, ...]:
        """Raises ValueError if the layer cannot take inputs of this shape."""
        batch, *sides = tuple(input_shape) or (None,)
        if not sides or tf.TensorShape(sides).num_elements() not in (None, *self._input_sizes()):
            raise ValueError(
                f"{type(self).__name__} takes a batch of samples of {self._spec.features} values each; got "
                f"shape {tuple(input_shape)}. Resize the samples, add a batch axis, or change the circuit."
            )
        return batch, len(self._spec.observables)

    @property
    def observables(self) -> list[cirq.PauliString | cirq.PauliSum]:
        """What each circuit measures, in output order."""
        return list(self._spec.observables)

    @property
    def symbols(self) -> list[sympy.Symbol]:
        """The trained symbols, in the order of the flattened weights."""
        return list(self._spec.weights)

    @property
    def plan(self) -> Plan | None:
        """The fast backend's method, with its estimates of work and memory."""
        return self._run.engine.plan if self.backend == "fast" else None

    def to_cirq(self, x: Any, filter: int = 0, *, noisy: bool = True) -> cirq.Circuit:
        """Returns the whole bound circuit for one sample, or for one colour's patch of a quanvolution."""
        return self._circuits(self._one_sample(x), filter, self.noise if noisy else None)[0]

    def to_qiskit(self, x: Any, filter: int = 0, *, noisy: bool = True) -> "QuantumCircuit":
        """Returns `to_cirq(x)` for Qiskit, with the sorted Cirq qubits as its qubits 0, 1, 2 and so on."""
        return circuits.to_qiskit(self.to_cirq(x, filter, noisy=noisy))

    def to_pqc(self, filter: int = 0) -> Any:
        """Returns a `tfq.layers.PQC`, or with noise a `NoisyPQC`, that holds a copy of the weights."""
        return make_pqc(self._tfq_options(), self._check_filter(filter), self._weight_values())

    def encode(self, batch: Any) -> tf.Tensor:
        """Returns the circuit tensor that `to_pqc()` takes, for a batch of samples or of patches."""
        data, _ = split_at_data(self._spec, 0)
        return encode(self._spec, [data], self.noise, self._circuit_rows(batch))

    def draw(self, x: Any = None, filter: int = 0, *, by: str = "block", format: str = "text") -> str:
        """Draws the circuit with its trained angles, by "block" or "gate", as "text" or "svg".

        Without `x`, the data gates show their symbols.
        """
        parts = self._trained_parts(filter)
        if x is not None:
            row = self._one_sample(x)
            parts = self._spec.bind_sample(parts, row[0].numpy(), self._spec.angles(row)[0].numpy())
        measured = {qubit for observable in self._spec.observables for qubit in observable.qubits}
        return circuits.draw(parts, measured, by=by, format=format)

    def resources(self, x: Any, filter: int = 0, *, device: Any = None) -> circuits.Resources:
        """Counts qubits, depth and gates, as written or after transpiling for a Qiskit device."""
        return circuits.resources(self.to_cirq(x, filter, noisy=False), device)

    def estimate(
        self, batch: Any, estimator: Any = None, device: Any = None, precision: float | None = None
    ) -> np.ndarray:
        """Computes the layer's output through Qiskit's Estimator; see `tfq_qnn.circuits.estimate`."""
        samples = self._to_samples(
            scale_values(self._checked(batch, self.compute_output_shape), self.value_range)
        )
        rows, inverse = np.unique(np.reshape(samples, (-1, self._spec.features)), axis=0, return_inverse=True)
        options = self._spec.observables, estimator, device, precision
        outputs = [
            circuits.estimate(self._circuits(tf.constant(rows), number, self.noise), *options, seed=self.seed)
            for number in range(len(self._spec.circuits))
        ]
        return self._to_output(tf.constant(np.hstack(outputs)[inverse.ravel()], self.dtype), samples).numpy()

    def replace(self, **options: Any) -> "QuantumLayer":
        """Returns a copy with the same weights and other options, such as `noise`, `shots` or `backend`."""
        layer = type(self)(**{**self._arguments(self.get_config()), "backend": self.backend, **options})
        layer.parameters.assign(tf.cast(self.parameters, layer.dtype))
        return layer

    def get_config(self) -> dict[str, Any]:
        is_named = isinstance(self.backend, str)
        return {
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.dtype,
            "format_version": FORMAT_VERSION,
            "backend": self.backend if is_named else "fast",
            "gradient": self.gradient if is_named else "adjoint",
            "noise": self.noise and self.noise.to_config(),
            "shots": self.shots,
            "trajectories": self.trajectories,
            "seed": self.seed,
            **self._circuit_config(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "QuantumLayer":
        return cls(**cls._arguments(config))

    @classmethod
    def _arguments(cls, config: dict[str, Any]) -> dict[str, Any]:
        """Turns a config into the constructor's arguments."""
        arguments = dict(config)
        if (version := arguments.pop("format_version")) > FORMAT_VERSION:
            raise ValueError(
                f"The layer has format version {version}, from a later tfq_qnn: upgrade to load it."
            )
        return {**arguments, "noise": config["noise"] and Noise.from_config(config["noise"])}

    def _circuit_config(self) -> dict[str, Any]:
        """The JSON-ready arguments that define the circuits."""
        raise NotImplementedError

    def _input_sizes(self) -> tuple[int, ...]:
        return (self._spec.features,)

    def _size_checks(self, values: tf.Tensor) -> list[Any]:
        """The limits of `compute_output_shape`, for sizes that a graph learns only as it runs."""
        return []

    def _as_floats(self, inputs: Any) -> tf.Tensor:
        values = tf.convert_to_tensor(inputs, dtype_hint=self.dtype)
        if values.dtype.is_complex:
            raise ValueError("Complex inputs need a QCNN with the encoder Amplitude(complex_input=True).")
        return tf.cast(values, self.dtype)

    def _to_samples(self, values: tf.Tensor) -> tf.Tensor:
        """Cuts inputs into what each circuit reads: `[batch, ..., features]`."""
        return self._flatten(values)

    def _flatten(self, values: tf.Tensor) -> tf.Tensor:
        return tf.reshape(values, [sizes(values)[0], self._spec.features])

    def _to_output(self, outputs: tf.Tensor, samples: tf.Tensor) -> tf.Tensor:
        return outputs

    def _checked(self, batch: Any, check_shape: Callable[[Any], Any]) -> tf.Tensor:
        values = self._as_floats(batch)
        check_shape(tuple(values.shape))
        check_values(values, self.value_range, type(self).__name__)
        return values

    def _circuit_rows(self, batch: Any) -> tf.Tensor:
        """Checks and scales a batch of what one circuit reads."""
        values = self._checked(batch, partial(QuantumLayer.compute_output_shape, self))
        return self._flatten(scale_values(values, self.value_range))

    def _one_sample(self, x: Any) -> tf.Tensor:
        return self._circuit_rows(np.asarray(x)[None])

    def _tfq_options(self) -> TfqOptions:
        return TfqOptions(self._spec, self.noise, self.shots, self.trajectories, self.gradient)

    def _check_filter(self, number: int) -> int:
        return check_count("filter", number, low=0, high=len(self._spec.circuits) - 1)

    def _weight_values(self) -> dict[sympy.Symbol, float]:
        return dict(zip(self._spec.weights, self.parameters.numpy().ravel().tolist(), strict=True))

    def _trained_parts(self, number: int) -> list[Part]:
        values = {**self._weight_values(), **{symbol: symbol for symbol in self._spec.inputs}}
        return bind(self._spec.circuits[self._check_filter(number)], values)

    def _circuits(self, rows: tf.Tensor, number: int, noise: Noise | None) -> list[cirq.Circuit]:
        spec, parts = self._spec, self._trained_parts(number)
        results = []
        for row, angles in zip(rows.numpy(), spec.angles(rows).numpy(), strict=True):
            circuit = cirq.Circuit(spec.operations(spec.bind_sample(parts, row, angles), noise))
            circuit.append(cirq.I.on_each(sorted(set(spec.qubits) - circuit.all_qubits())))
            results.append(circuit)
        return results
