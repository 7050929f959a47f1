"""What the quantum layers share: their weights, their call, and the doors to backends, files and exports."""

import json
from collections.abc import Iterable, Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import cirq
import numpy as np
import sympy

from .. import circuits
from ..circuits import Encoder, Noise, check_choice, check_count
from ..devices import Resources, Routing
from ..engine import NUMPY, Operations
from ..simulation import Job
from ..simulation.exports import TrainedCircuits
from ..simulation.inputs import InputRules, ValueRange, nan_unless
from ..simulation.readout import Observable
from ..simulation.routed import Placement
from ..simulation.spec import CircuitSpec
from ..simulation.states import takes_states
from . import tfq
from .backend import Backend, Feed
from .bridges import Bridge, bridge
from .config import encoder_identity, read_config, write_config
from .digest import check_digest, circuit_digest
from .fast_backend import FastBackend
from .framework import Layer, as_array, keras
from .initializers import as_initializer, first_angles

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
        device: A Qiskit backend, or a name such as "fake_manila". The circuit is transpiled for it once, and
            simulated with its errors in place of `noise`. The attribute holds its name.
        shots: Estimates each output from this many measurements. By default, outputs are exact.
        trajectories: How many noisy runs are averaged where noise is not exact: on TFQ, and for NEQR.
        gradient: "adjoint", or "parameter_shift", which has the noise of `shots` for each shifted circuit.
        seed: Sets the first weights, any random circuit, and the fast backend's shots.
        initializer: "uniform" (over a full turn), "identity" (small angles), "averaging" (for a tree),
            "auto" (averaging for a tree, otherwise uniform), or a Keras initialiser or its name.
        regularizer: A Keras regulariser of the weights, or its name.
        constraint: A Keras constraint on the weights, or its name.
        **kwargs: Keras's `trainable`, `name`, `activity_regularizer` and `dtype`. Half-precision policies
            compute in float32.
    """

    _settings: ClassVar[tuple[str, ...]] = (
        *("backend", "noise", "device", "shots", "trajectories", "gradient", "seed"),
        *_WEIGHT_OPTIONS,
    )
    _how_to_change = "use `layer.replace({}=...)`, which returns a copy"

    _usual_batch: ClassVar[int] = 32

    encoder: Encoder | None = None
    value_range: ValueRange = None

    def __init__(
        self,
        *,
        backend: str | cirq.Sampler = "fast",
        noise: float | cirq.Gate | Noise | None = None,
        device: Any = None,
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
            tfq.module()
        self.backend, self.gradient, self.noise = backend, gradient, circuits.as_noise(noise)
        if device is not None and (backend != "fast" or self.noise):
            raise ValueError(
                "A device has its own noise, and is simulated on the fast backend: "
                "with `device`, pass noise=None and backend='fast'."
            )
        placement = None if device is None else Placement.of(device)
        self.device = placement and placement.name
        self.shots = None if shots is None else check_count("shots", shots, high=MAX_SHOTS)
        self.trajectories = check_count("trajectories", trajectories, high=MAX_TRAJECTORIES)
        self.seed = None if seed is None else check_count("seed", seed, low=0, high=2**32 - 1)
        # NumPy's global state, so that `keras.utils.set_random_seed` reaches this layer.
        self._seed = int(np.random.randint(2**31)) if self.seed is None else self.seed  # noqa: NPY002
        self.initializer = as_initializer(initializer, self.seed)
        self.regularizer = keras.regularizers.get(regularizer)
        self.constraint = keras.constraints.get(constraint)
        # On TensorFlow, Keras turns XLA on wherever it sees a GPU, and that would drop the checks.
        self.supports_jit = bridge.checks_under_jit
        self._made = _Made()
        self._made.placement, self._made.rng = placement, np.random.default_rng(self._seed)

    def _assemble(
        self, spec: CircuitSpec, shape: tuple[int, ...], low: float = 0.0, tree: Any = None
    ) -> None:
        """Takes the circuits and makes their weights; `first_angles` explains the last two arguments."""
        sampler = self.backend if isinstance(self.backend, cirq.Sampler) else None
        if self._made.placement:
            self._made.placement = self._made.placement.routed(spec, self._digest_of(spec))
        job = Job(
            spec,
            self.noise,
            self.shots,
            self.trajectories,
            self.gradient,
            self.dtype,
            sampler,
            self._usual_batch,
            self.routing,
        )
        is_random = self.backend == "fast" and (job.samples_encoder_noise or bool(self.shots))
        self._generator = bridge.seeds(self._seed) if is_random else None
        self.angles = self.add_weight(
            name="parameters",
            shape=shape,
            dtype=self.dtype,
            initializer=first_angles(self.initializer, np.random.default_rng(self._seed), low, tree),
            regularizer=self.regularizer,
            constraint=self.constraint,
        )
        bridge.announce_weights(self)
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
            kind = FastBackend if self.backend == "fast" else tfq.module().TfqBackend
            self._made.backend = kind(self._job, Feed(self._samples, self._count))
        return self._made.backend

    @property
    def _rules(self) -> InputRules:
        return InputRules(type(self).__name__, self._spec, self.value_range, self.dtype)

    def call(self, inputs: Any) -> Any:
        return self._compute(inputs)

    # Not on `call` itself, whose signature Keras 2 reads.
    @bridge.untranslated
    def _compute(self, batch: Any) -> Any:
        values = bridge.tensor(batch, self.dtype)
        self.compute_output_shape(tuple(values.shape))
        ops, weights = bridge.for_call(values), bridge.tensor(self._read(self.angles), self.dtype)
        weights = weights if len(weights.shape) == 1 else ops.reshape(weights, [-1])
        seed = None if self._generator is None else ops.next_seed(self._generator, values)
        # The native runtime checks the values as it reads them.
        is_checked = self.backend == "fast" and not ops.as_graph
        if not is_checked and (known := ops.numpy(values)) is not None:
            self._rules.read(NUMPY, known)
            is_checked = True
        values = values if is_checked else self._within_limits(ops, values)
        outputs = self._backend()(ops, weights, values, seed)
        outputs = ops.reshape(outputs, self._output_shape(ops.shape(values)))
        if is_checked:
            return outputs
        # XLA and exports may drop the error, so a bad sample's outputs also become NaN.
        valid, message = self._rules.validity(ops, values)
        valid = ops.reshape(
            ops.require(ops.xp.all(valid), message, valid), [-1] + [1] * (len(outputs.shape) - 1)
        )
        return nan_unless(ops, valid, outputs, self.dtype)

    def _samples(self, ops: Operations, values: Any) -> Any:
        """Maps the input to `[samples, features]`, which the circuits read. In NumPy, it also checks it."""
        if ops is NUMPY:
            self.compute_output_shape(values.shape)
        return self._to_samples(ops, self._rules.scale(ops, self._rules.read(ops, values)))

    def _count(self, shape: Sequence[int]) -> int:
        return prod(self._output_shape(shape)) // self._spec.outputs

    def build(self, input_shape: Sequence[int | None]) -> None:
        self.compute_output_shape(tuple(input_shape))
        super().build(input_shape)

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, ...]:
        """Raises ValueError if the layer cannot take inputs of this shape."""
        self._rules.check_shape(input_shape)
        return tuple(self._output_shape(input_shape))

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

    @property
    def routing(self) -> Routing | None:
        """With `device`: the transpiled circuits, and the errors of their gates."""
        return self._made.placement.routing if self._made.placement else None

    def __dir__(self) -> Iterable[str]:
        # Keras reads every attribute that it can list when it saves or loads, and these two take work.
        return set(super().__dir__()) - {"observables", "plan"}

    def to_cirq(self, x: Any = None, filter: int = 0, *, noisy: bool = True) -> cirq.Circuit:
        """Returns the whole bound circuit for one sample, or for one patch of a quanvolution.

        A layer that takes states needs no `x`, and then gives the model alone, as do the other exports.
        With `device` it is the routed one. Each qubit is named for where it ends, so `observables` apply.
        """
        return self._trained().to_cirq(self._one_sample(x)[0], filter, noisy)

    def to_qiskit(self, x: Any = None, filter: int = 0, *, noisy: bool = True) -> "QuantumCircuit":
        """Returns `to_cirq(x)` for Qiskit, with the sorted Cirq qubits as its qubits 0, 1, 2 and so on.

        With `device` it is on the physical qubits, and its `layout` says where the layer's qubits end.
        """
        return self._trained().to_qiskit(self._one_sample(x)[0], filter, noisy)

    def to_qasm(self, x: Any = None, filter: int = 0, *, version: int = 3) -> str:
        """Returns OpenQASM that ends with the measurement: with `device`, in its gates and on its qubits."""
        return self._trained().to_qasm(self._one_sample(x)[0], filter, version)

    def to_pqc(self, filter: int = 0) -> Any:
        """Returns a `tfq.layers.PQC`, or with noise a `NoisyPQC`, that holds a copy of the weights."""
        if self.device:
            raise ValueError("TFQ cannot hold a device's errors. Use `replace(device=None).to_pqc()`.")
        trained = self._trained()
        return tfq.module().make_pqc(self._job, trained.check_filter(filter), trained.weights)

    def encode(self, batch: Any) -> Any:
        """Returns the circuit tensor that `to_pqc()` takes, for a batch of samples or of patches."""
        return tfq.module().encode_samples(self._job, self._circuit_rows(batch))

    def draw(self, x: Any = None, filter: int = 0, *, by: str = "block", format: str = "text") -> str:
        """Draws the circuit with its trained angles, by "block" or "gate", as "text" or "svg".

        Without `x`, the data gates show their symbols.
        """
        sample = None if x is None else self._one_sample(x)[0]
        return self._trained().draw(sample, filter, by=by, format=format)

    def resources(self, x: Any = None, filter: int = 0, *, device: Any = None) -> Resources:
        """Counts qubits, depth and gates: as transpiled for `device` or the layer's own, or as written."""
        return self._trained().resources(self._one_sample(x)[0], filter, device)

    def estimate(
        self,
        batch: Any,
        estimator: Any = None,
        device: Any = None,
        precision: float | None = None,
        *,
        store: str | Path | None = None,
    ) -> np.ndarray:
        """Computes the layer's output through Qiskit's Estimator, with the layer's `shots`.

        Only an `estimator` or a `device` given here can reach a real one: the layer's own is simulated. See
        `tfq_qnn.devices.estimation.Estimation` for the arguments.
        """
        values = as_array(batch)
        options = {"estimator": estimator, "device": device, "precision": precision, "store": store}
        samples = self._samples(NUMPY, values)
        outputs = self._trained().estimate(samples, seed=self._made.rng, **options)
        return outputs.astype(self.dtype).reshape(self._output_shape(values.shape))

    def replace(self, **options: Any) -> "QuantumLayer":
        """Returns a copy with the same weights and other options, such as `noise`, `shots` or `device`."""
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
            from .bridges.tensorflow import CheckpointEntry

            # The weight's name in format 1. As an attribute, it would hide a method of PyTorch's modules.
            children["parameters"] = self.angles
            self._made.entry = children[_DIGEST] = self._made.entry or CheckpointEntry(
                lambda: json.dumps(self._digest().tolist()),
                lambda text: check_digest(json.loads(text), self._digest(), self.name),
            )
        return children

    def _digest(self) -> np.ndarray:
        if self._made.digest is None:
            self._made.digest = self._digest_of(self._spec)
        return self._made.digest

    def _digest_of(self, spec: CircuitSpec) -> np.ndarray:
        """That of the circuit as written, so that weights move freely from device to device."""
        order = self._pixel_order()
        return circuit_digest(
            spec, (encoder_identity(spec.encoder), None if order is None else order.tolist())
        )

    def _arguments(self) -> dict[str, Any]:
        """The constructor's arguments that make this layer again."""
        names = "name", "trainable", "dtype", "activity_regularizer", *self._settings
        return {name: getattr(self, name) for name in names} | {"device": self._made.placement}

    def _output_shape(self, shape: Sequence[Any]) -> list[Any]:
        """Does `compute_output_shape` without its checks. Sizes may be numbers, tensors or None."""
        return [shape[0], self._spec.outputs]

    def _within_limits(self, ops: Bridge, values: Any) -> Any:
        """Adds the checks of `compute_output_shape`, for sizes that a graph learns only as it runs."""
        return values

    def _pixel_order(self) -> np.ndarray | None:
        """The order in which a circuit reads a sample's flattened values, if it is not their own."""
        return None

    def _to_samples(self, ops: Operations, values: Any) -> Any:
        """Cuts scaled values into what each circuit reads: `[samples, features]`."""
        return self._flatten(ops, values)

    def _flatten(self, ops: Operations, values: Any) -> Any:
        flat, order = ops.reshape(values, [ops.length(values), self._spec.features]), self._pixel_order()
        return flat if order is None else ops.take(flat, order, axis=1)

    def _circuit_rows(self, batch: Any) -> np.ndarray:
        """Checks and scales a batch of what one circuit reads."""
        values = as_array(batch)
        self._rules.check_shape(values.shape)
        return self._flatten(NUMPY, self._rules.scale(NUMPY, self._rules.read(NUMPY, values)))

    def _one_sample(self, x: Any) -> np.ndarray:
        if x is None:
            if not self._spec.state_is_given:
                raise ValueError("Pass one sample as `x`. Only a layer that takes states can do without.")
            x = np.eye(1, 2 ** len(self._spec.qubits))[0]  # No gate is needed to prepare it.
        return self._circuit_rows(as_array(x)[None])

    def _trained(self) -> TrainedCircuits:
        job, values = self._job, np.ravel(self.get_weights()[0]).tolist()
        return TrainedCircuits(job, dict(zip(job.spec.weights, values, strict=True)))


class _Made:
    """What a layer makes as it is needed. Keras does not track the attributes of a plain object."""

    job: Job | None = None
    backend: Backend | None = None
    digest: np.ndarray | None = None
    entry: Any = None
    placement: Placement | None = None
    rng: np.random.Generator | None = None
