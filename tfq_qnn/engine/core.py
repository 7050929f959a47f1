"""The engine's public face: Cirq circuits and observables in, computations out."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import cirq
import numpy as np
import sympy

from .choice import Choice, choose
from .computation import Computation, Exact
from .lowering.gates import lower
from .methods import METHODS
from .methods.angles import ROW, evaluate_angles
from .methods.given import Given
from .planning.costs import COSTS
from .planning.memory import memory_limit
from .planning.tensors import flattened, take
from .problem import Head, Outcomes, Problem, SparseState, expectations_of
from .sampling import Measurements, Sampled
from .shifts import SeparateAngles, ShiftedGradient


class JointOutcomes(NamedTuple):
    """In place of observables: the joint outcomes of some qubits, with the first most significant."""

    qubits: Sequence[cirq.Qid]


Circuit = tuple[Iterable[cirq.Operation], Sequence[cirq.PauliSumLike] | JointOutcomes]


class Summary(NamedTuple):
    """How a circuit is computed, and at what cost.

    Attributes:
        methods: The names of the methods.
        multiply_adds: Those of one sample, forward; or of one call, if the samples make no difference.
        nanoseconds: The cost model's time for one sample, forward.
        bytes: The most working memory that the values and the weights' gradient take, for any batch.
    """

    methods: Sequence[str]
    multiply_adds: float
    nanoseconds: float
    bytes: int

    def __str__(self) -> str:
        names, megabytes = ", ".join(self.methods), -(-self.bytes // 10**6)
        return f"{names}: {self.multiply_adds:.2g} multiply-adds a sample, at most {megabytes} MB"


class Engine:
    """Exact, batched outputs of circuits, and their derivatives. It plans when first asked to compute.

    Attributes:
        outputs: Their number, over all circuits.
    """

    def __init__(
        self,
        circuits: Sequence[Circuit],
        qubits: Sequence[cirq.Qid],
        inputs: Sequence[sympy.Symbol],
        weights: Sequence[sympy.Symbol],
        *,
        state: SparseState | None = None,
        dtype: Any = np.float32,
        batch: int = COSTS.batch,
        method: str | None = None,
    ) -> None:
        """Checks and lowers the circuits.

        Args:
            circuits: Pairs of operations (gates and channels) and what to read after them.
            qubits: Every qubit that they use, in the order of the bits of `state`.
            inputs: The symbols that differ from sample to sample.
            weights: The other symbols.
            state: The initial state, if it is not all zeros. Its values follow the inputs' in each sample.
            dtype: float32 or float64.
            batch: The usual number of samples in a call, which guides the plan.
            method: "pauli", "state" or "transfer". By default, the cheapest is used.
        """
        if qudits := [qubit for qubit in qubits if qubit.dimension != 2]:
            raise ValueError(f"Only qubits can be simulated; got {qudits[0]!r}.")
        if method is not None and method not in METHODS:
            raise ValueError(f"`method` must be one of {', '.join(METHODS)}, or None; got {method!r}.")
        index = {qubit: number for number, qubit in enumerate(qubits)}
        heads = [
            Head(
                lower(operations, index),
                Outcomes([index[qubit] for qubit in read.qubits])
                if isinstance(read, JointOutcomes)
                else expectations_of(read, index),
            )
            for operations, read in circuits
        ]
        angles = {gate.angle for head in heads for gate in head.gates if gate.angle is not None}
        if unknown := {s for angle in angles for s in angle.free_symbols}.difference(inputs, weights):
            raise ValueError(f"Every symbol must be an input or a weight; got {sorted(map(str, unknown))}.")
        self.problem = Problem(heads, len(qubits), inputs, weights, state, batch)
        self.outputs = sum(head.readout.size for head in heads)
        self._dtype = np.dtype(dtype)
        self._methods = (method,) if method else tuple(METHODS)

    @property
    def exact(self) -> Exact:
        """Maps `[weights]` and `[samples, features]` to `[samples, outputs]`. It may raise TooCostlyError."""
        return self._planned[1]

    def computation(self, shots: int | None = None, shifts: bool = False) -> Computation:
        """`exact`, or its estimate from `shots`.

        An estimate has the exact gradient, which is the mean of what parameter shifts give. With `shifts`,
        it has theirs, with the noise of as many shots for each shifted circuit.
        """
        if not shots:
            return self.exact
        gradient = partial(self._shifted_gradient, shots) if shifts else self._exact_gradient
        return Sampled(self._measuring(self.problem), shots, gradient)

    @cached_property
    def summary(self) -> Summary:
        _, methods, cost = self._planned[0]
        memory = sum(each.native_function.bytes() for each in (self.exact, self.exact.gradient((0,))))
        plan = self.exact.plan
        work = cost.multiply_adds or sum(map(plan.multiply_adds, plan.steps))
        return Summary(methods, float(work), float(cost.nanoseconds), memory)

    @cached_property
    def _planned(self) -> tuple[Choice, Exact]:
        return _plan(self.problem, self._dtype, memory_limit(), self._methods)

    def _measuring(self, problem: Problem) -> tuple[Measurements, Exact]:
        measurements = Measurements(problem)
        return measurements, _plan(measurements.problem, self._dtype, memory_limit(), self._methods)[1]

    def _exact_gradient(self, wanted: tuple[int, ...]) -> Exact:
        return self.exact.gradient(wanted)

    def _shifted_gradient(self, shots: int, wanted: tuple[int, ...]) -> Computation:
        separate, problem = SeparateAngles(self.problem), self.problem
        if not separate.gates:
            return self._exact_gradient(wanted)
        angles = angle_computation(
            [gate.angle for gate in separate.gates], problem.inputs, problem.weights, self._dtype
        )
        measuring = self._measuring(separate.problem)
        return ShiftedGradient(separate, measuring, angles, self._exact_gradient, shots, wanted)


@lru_cache(maxsize=8)
def _plan(problem: Problem, dtype: np.dtype, limit: float, methods: tuple[str, ...]) -> tuple[Choice, Exact]:
    """Equal problems share their plan, so a model that is loaded or trained again starts at once."""
    choice = choose(problem, limit / dtype.itemsize, dtype.itemsize, methods)
    return choice, Exact(choice.plan, dtype, limit)


def angle_computation(
    angles: Sequence[sympy.Expr], inputs: Sequence[sympy.Symbol], weights: Sequence[sympy.Symbol], dtype: Any
) -> Exact:
    """Maps `[weights]` and `[samples, inputs]` to the values of `angles`, for a simulator other than ours."""
    given = Given(Problem([], 0, inputs, weights))
    computed, places = evaluate_angles(angles, given.symbols)
    return Exact(
        given.tape.plan([flattened(take(computed, ROW, places).for_each_sample(), ROW)]),
        dtype,
        memory_limit(),
    )
