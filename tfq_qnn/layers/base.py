"""What the quantum layers share: their weights, their call, and the doors to backends, files and exports."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar

import cirq
import numpy as np
import sympy
import tensorflow as tf

from .. import circuits
from ..circuits import Encoder, Noise, check_choice, check_count
from . import tfq
from .backend import Backend, Job
from .config import encoder_identity, read_config, write_config
from .digest import check_digest, circuit_digest
from .exports import TrainedCircuits
from .fast_backend import fast_backend
from .framework import CheckpointEntry, Layer, OneCall, keras, sizes
from .initializers import as_initializer, first_angles
from .inputs import Inputs, ValueRange, nan_unless, read_inputs, scale_values
from .readout import Observable
from .spec import CircuitSpec
from .states import takes_states
from .straight_through import straight_through

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

BACKENDS = ("fast", "tfq")
GRADIENTS = ("adjoint", "parameter_shift")
MAX_SHOTS = 10**9
MAX_TRAJECTORIES = 10**5

_WEIGHT_OPTIONS = ("initializer", "regularizer", "constraint")
_DIGEST = "circuit_digest"


class QuantumLayer(Layer):
    """Base of `QCNN`, `Quanv1D`, `Quanv2D` and `CircuitLayer`, which all take these arguments.

    Args:
        backend: "fast" (the exact engine), "tfq", or a `cirq.Sampler`, which needs `shots`. A sampler is
            a connection and is not saved: the model loads on the fast backend.
        noise: A depolarising probability, a Cirq channel or a `Noise`. It follows every gate.
        shots: Estimates each output from this many measurements. By default, outputs are exact.
        trajectories: How many noisy runs are averaged where noise is not exact: on TFQ, and for NEQR.
        gradient: "adjoint", or "parameter_shift" through TFQ.
        seed: Sets the first weights, any random circuit, and the fast backend's shots.
        initializer: "uniform" (over a full turn), "identity" (small angles), "averaging" (for a tree),
            "auto" (averaging for a tree, otherwise uniform), or a Keras initialiser or its name.
        regularizer: A Keras regulariser of the weights, or its name.
        constraint: A Keras constraint on the weights, or its name.
        **kwargs: Keras's `trainable`, `name`, `activity_regularizer` and `dtype`. Half-precision policies
            compute in float32.
    """

    _settings: ClassVar[tuple[str, ...]] = (
        *("backend", "noise", "shots", "trajectories", "gradient", "seed"),
        *_WEIGHT_OPTIONS,
    )
    _how_to_change = "use `layer.replace({}=...)`, which returns a copy"

    encoder: Encoder | None = None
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
        initializer: Any = "auto",
        regularizer: Any = None,
        constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        for name in kwargs.keys() - {"activity_regularizer"}:
            if (option := name.rpartition("_")[2]) in _WEIGHT_OPTIONS:
                raise ValueError(f"A quantum layer has one array of weights: pass `{option}`, not `{name}`.")
        policy = kwargs.pop("dtype", None) or keras.mixed_precision.global_policy()
        super().__init__(dtype="float64" if "float64" in str(policy) else "float32", **kwargs)
        if not isinstance(backend, cirq.Sampler):
            check_choice("backend", backend, BACKENDS)
        elif shots is None:
            raise ValueError("A cirq.Sampler can only sample: pass `shots` with it.")
        check_choice("gradient", gradient, GRADIENTS)
        if backend != "fast":
            tfq.import_tfq()
        elif gradient == "parameter_shift":
            raise ValueError("gradient='parameter_shift' runs through TFQ: pass backend='tfq' with it.")
        self.backend, self.gradient, self.noise = backend, gradient, circuits.as_noise(noise)
        self.shots = None if shots is None else check_count("shots", shots, high=MAX_SHOTS)
        self.trajectories = check_count("trajectories", trajectories, high=MAX_TRAJECTORIES)
        self.seed = None if seed is None else check_count("seed", seed, low=0, high=2**32 - 1)
        # NumPy's global state, so that `keras.utils.set_random_seed` reaches this layer.
        self._seed = int(np.random.randint(2**31)) if self.seed is None else self.seed  # noqa: NPY002
        self.initializer = as_initializer(initializer, self.seed)
        self.regularizer = keras.regularizers.get(regularizer)
        self.constraint = keras.constraints.get(constraint)
        # Keras turns XLA on wherever it sees a GPU, and XLA would drop the checks of the inputs.
        self.supports_jit = False
        self._made = _Made()

    def _assemble(
        self, spec: CircuitSpec, shape: tuple[int, ...], low: float = 0.0, tree: Any = None
    ) -> None:
        """Takes the circuits and makes their weights; `first_angles` explains the last two arguments."""
        sampler = self.backend if isinstance(self.backend, cirq.Sampler) else None
        job = Job(spec, self.noise, self.shots, self.trajectories, self.gradient, self.dtype, sampler)
        is_random = self.backend == "fast" and (job.samples_encoder_noise or bool(self.shots))
        self._generator = None
        if is_random:
            with tf.init_scope():
                self._generator = tf.random.Generator.from_seed(self._seed, "philox")
        is_one_call = self.backend == "fast" and not is_random
        self._run_eagerly = OneCall(self._outputs) if is_one_call else self._outputs
        self.parameters = self.add_weight(
            name="parameters",
            shape=shape,
            dtype=self.dtype,
            initializer=first_angles(self.initializer, np.random.default_rng(self._seed), low, tree),
            regularizer=self.regularizer,
            constraint=self.constraint,
        )
        self._made.job = job

    @property
    def _job(self) -> Job:
        if self._made.job is None:
            raise ValueError(
                "The circuit depends on the input's channels: call the layer, or pass `channels`."
            )
        return self._made.job

    @property
    def _spec(self) -> CircuitSpec:
        return self._job.spec

    def _backend(self) -> Backend:
        """Made on first use, so that a circuit too wide to simulate can still be drawn and exported."""
        if self._made.backend is None:
            with tf.init_scope():
                self._made.backend = (fast_backend if self.backend == "fast" else tfq.TfqBackend)(self._job)
        return self._made.backend

    def call(self, inputs: Any) -> tf.Tensor:
        return self._compute(inputs)

    # Not on `call` itself, whose signature Keras 2 reads.
    @tf.autograph.experimental.do_not_convert
    def _compute(self, batch: Any) -> tf.Tensor:
        inputs, shape = self._read(batch, self.compute_output_shape)
        self._backend()
        weights = tf.convert_to_tensor(self.parameters)
        if tf.executing_eagerly():
            inputs.check()
            return self._run_eagerly(weights, inputs.values)
        with tf.control_dependencies(self._size_checks(inputs.values)):
            values = tf.identity(inputs.values)
        return inputs.guard(tf.ensure_shape(self._outputs(weights, values), shape))

    def _outputs(self, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        samples = self._to_samples(scale_values(values, self.value_range))
        rows = tf.reshape(samples, [prod(sizes(samples)[:-1]), self._spec.features])
        weights, run = tf.reshape(weights, [-1]), self._backend()
        seed = self._generator.make_seeds(1)[:, 0] if self._generator else None
        if self._spec.encoder and self._spec.encoder.discrete:
            held = tf.stop_gradient(weights)
            outputs = run(tf.stop_gradient(rows), weights, seed)
            outputs = straight_through(lambda pixels: run(pixels, held, seed), rows, outputs)
        else:
            outputs = run(rows, weights, seed)
        if self.shots or self.backend != "fast":  # A sampler would turn NaN into a valid outcome.
            outputs = nan_unless(tf.reduce_all(tf.math.is_finite(weights)), outputs)
        return self._to_output(outputs, samples)

    def build(self, input_shape: Sequence[int | None]) -> None:
        self.compute_output_shape(tuple(input_shape))
        super().build(input_shape)

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, ...]:
        """Raises ValueError if the layer cannot take inputs of this shape."""
        batch, *sides = tuple(input_shape) or (None,)
        spec = self._spec
        counts = [spec.features // 2] if takes_states(spec.encoder) else []
        counts += [] if spec.state_is_given else [spec.features]
        if not sides or tf.TensorShape(sides).num_elements() not in (None, *counts):
            raise ValueError(
                f"{type(self).__name__} takes a batch of samples of {counts[0]} values each; got "
                f"shape {tuple(input_shape)}. Resize the samples, add a batch axis, or change the circuit."
            )
        return batch, spec.readout.size

    # A Sequential without an Input casts its batches to the `compute_dtype` of its first layer, and Keras
    # takes a `variable_dtype` that differs from it for mixed precision.
    @property
    def compute_dtype(self) -> str:
        if takes_states(self.encoder):
            return "complex64" if self.dtype == "float32" else "complex128"
        return self.dtype

    variable_dtype = compute_dtype

    @property
    def dtype(self) -> str:
        """The type of the weights and the outputs."""
        return self.dtype_policy.variable_dtype

    input_dtype = dtype

    def compute_output_spec(self, inputs: Any) -> Any:
        return keras.KerasTensor(self.compute_output_shape(inputs.shape), self.dtype)

    @property
    def observables(self) -> list[Observable]:
        """What each circuit measures, in output order. Probabilities appear as projectors."""
        return list(self._spec.readout.observables)

    @property
    def symbols(self) -> list[sympy.Symbol]:
        """The trained symbols, in the order of the flattened weights."""
        return list(self._spec.weights)

    @property
    def plan(self) -> Any:
        """The fast backend's method, with its estimates of work and memory."""
        return self._backend().plan

    def __dir__(self) -> Iterable[str]:
        # Keras reads every attribute that it can list when it saves or loads, and these two take work.
        return set(super().__dir__()) - {"observables", "plan"}

    def to_cirq(self, x: Any, filter: int = 0, *, noisy: bool = True) -> cirq.Circuit:
        """Returns the whole bound circuit for one sample, or for one patch of a quanvolution."""
        return self._trained().bound(self._one_sample(x), filter, self.noise if noisy else None)[0]

    def to_qiskit(self, x: Any, filter: int = 0, *, noisy: bool = True) -> "QuantumCircuit":
        """Returns `to_cirq(x)` for Qiskit, with the sorted Cirq qubits as its qubits 0, 1, 2 and so on."""
        return circuits.to_qiskit(self.to_cirq(x, filter, noisy=noisy))

    def to_pqc(self, filter: int = 0) -> Any:
        """Returns a `tfq.layers.PQC`, or with noise a `NoisyPQC`, that holds a copy of the weights."""
        trained = self._trained()
        return tfq.make_pqc(self._job, trained.check_filter(filter), trained.weights)

    def encode(self, batch: Any) -> tf.Tensor:
        """Returns the circuit tensor that `to_pqc()` takes, for a batch of samples or of patches."""
        return tfq.encode_samples(self._job, self._circuit_rows(batch))

    def draw(self, x: Any = None, filter: int = 0, *, by: str = "block", format: str = "text") -> str:
        """Draws the circuit with its trained angles, by "block" or "gate", as "text" or "svg".

        Without `x`, the data gates show their symbols.
        """
        sample = None if x is None else self._one_sample(x)[0]
        return self._trained().draw(sample, filter, by=by, format=format)

    def resources(self, x: Any, filter: int = 0, *, device: Any = None) -> circuits.Resources:
        """Counts qubits, depth and gates, as written or after transpiling for a Qiskit device."""
        return circuits.resources(self.to_cirq(x, filter, noisy=False), device)

    def estimate(
        self, batch: Any, estimator: Any = None, device: Any = None, precision: float | None = None
    ) -> np.ndarray:
        """Computes the layer's output through Qiskit's Estimator; see `tfq_qnn.circuits.estimate`."""
        values = self._checked(batch, self.compute_output_shape)
        samples = self._to_samples(scale_values(values, self.value_range))
        options = {"estimator": estimator, "device": device, "precision": precision, "seed": self._seed}
        rows = np.reshape(samples, (-1, self._spec.features))
        outputs = self._trained().estimate(rows, self.noise, **options)
        return self._to_output(tf.constant(outputs, self.dtype), samples).numpy()

    def replace(self, **options: Any) -> "QuantumLayer":
        """Returns a copy with the same weights and other options, such as `noise`, `shots` or `backend`."""
        layer = type(self)(**{**self._arguments(), **options})
        if self._made.job is not None:
            layer.set_weights(self.get_weights())
        return layer

    def get_config(self) -> dict[str, Any]:
        without_sampler = {} if isinstance(self.backend, str) else {"backend": "fast", "gradient": "adjoint"}
        return write_config({**self._arguments(), **without_sampler})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "QuantumLayer":
        return cls(**read_config(config))

    def save_own_variables(self, store: Any) -> None:
        super().save_own_variables(store)
        if self._made.job is not None:
            store[_DIGEST] = self._digest()

    def load_own_variables(self, store: Any) -> None:
        stored = {key: np.asarray(store[key]) for key in store.keys()}  # noqa: SIM118
        if _DIGEST in stored:
            check_digest(stored.pop(_DIGEST), self._digest(), self.name)
        super().load_own_variables(stored)

    def _trackable_children(self, save_type: Any = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        children = dict(super()._trackable_children(save_type, **kwargs))
        if save_type == "checkpoint" and self._made.job is not None:
            self._made.entry = children[_DIGEST] = self._made.entry or CheckpointEntry(
                lambda: json.dumps(self._digest().tolist()),
                lambda text: check_digest(json.loads(text), self._digest(), self.name),
            )
        return children

    def _digest(self) -> np.ndarray:
        if self._made.digest is None:
            encoding = encoder_identity(self._spec.encoder), self._pixel_order()
            self._made.digest = circuit_digest(self._spec, encoding)
        return self._made.digest

    def _arguments(self) -> dict[str, Any]:
        """The constructor's arguments that make this layer again."""
        names = "name", "trainable", "dtype", "activity_regularizer", *self._settings
        return {name: getattr(self, name) for name in names}

    def _size_checks(self, values: tf.Tensor) -> list[Any]:
        """The limits of `compute_output_shape`, for sizes that a graph learns only as it runs."""
        return []

    def _pixel_order(self) -> list[int] | None:
        """The order in which a circuit reads a sample's flattened values, if it is not their own."""
        return None

    def _to_samples(self, values: tf.Tensor) -> tf.Tensor:
        """Cuts inputs into what each circuit reads: `[batch, ..., features]`."""
        return self._flatten(values)

    def _flatten(self, values: tf.Tensor) -> tf.Tensor:
        flat, order = tf.reshape(values, [sizes(values)[0], self._spec.features]), self._pixel_order()
        return flat if order is None else tf.gather(flat, order, axis=1)

    def _to_output(self, outputs: tf.Tensor, samples: tf.Tensor) -> tf.Tensor:
        return outputs

    def _read(self, batch: Any, check_shape: Callable[[Any], Any]) -> tuple[Inputs, Any]:
        """Returns the batch, and what `check_shape` makes of its shape."""
        shape = check_shape(tuple(np.shape(batch)))
        return read_inputs(batch, self._spec, self.value_range, self.dtype, type(self).__name__), shape

    def _checked(self, batch: Any, check_shape: Callable[[Any], Any]) -> tf.Tensor:
        inputs, _ = self._read(batch, check_shape)
        inputs.check()
        return inputs.values

    def _circuit_rows(self, batch: Any) -> tf.Tensor:
        """Checks and scales a batch of what one circuit reads."""
        values = self._checked(batch, partial(QuantumLayer.compute_output_shape, self))
        return self._flatten(scale_values(values, self.value_range))

    def _one_sample(self, x: Any) -> np.ndarray:
        return self._circuit_rows(np.asarray(x)[None]).numpy()

    def _trained(self) -> TrainedCircuits:
        spec = self._spec
        return TrainedCircuits(spec, dict(zip(spec.weights, np.ravel(self.parameters).tolist(), strict=True)))


class _Made:
    """What a layer makes as it is needed. Keras does not track the attributes of a plain object."""

    job: Job | None = None
    backend: Backend | None = None
    digest: np.ndarray | None = None
    entry: CheckpointEntry | None = None
