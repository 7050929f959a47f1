"""The bridge to JAX."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.experimental import io_callback

from ...engine import Computation
from .base import NO_GRAPH, Backward, Bridge, Forward, Tensor, Tensors, is_exporting


class Jax(Bridge):
    xp = jnp
    checks_under_jit = True

    @property
    def wide(self) -> Any:  # type: ignore[override]
        return jax.dtypes.canonicalize_dtype(np.float64)

    def clip(self, array: Tensor, low: float, high: float) -> Tensor:
        return jnp.where(array < low, low, jnp.where(array > high, high, array))

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        return jnp.matmul(a, b, precision="highest")

    def map(
        self, function: Callable[..., list[Tensor]], arrays: Tensors, dtypes: Sequence[Any]
    ) -> list[Tensor]:
        return jax.lax.map(lambda rows: function(*rows), list(arrays))

    def binomial(self, seed: Tensor, stream: Any) -> Callable[[Tensor, Tensor], Tensor]:
        key, draws = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed[0]), seed[1]), stream), count()
        return lambda counts, chances: jax.random.binomial(
            jax.random.fold_in(key, next(draws)), counts, chances, dtype=counts.dtype
        )

    def next_seed(self, seeds: Any, values: Tensor) -> Any:
        """Draws on the host, so that each compiled call, and each row of a `vmap`, is fresh."""
        draw = super().next_seed
        tie = jax.lax.stop_gradient(values).ravel()[:1]
        return io_callback(lambda _: draw(seeds, None), jax.ShapeDtypeStruct((2,), np.int32), tie)

    def tensor(self, values: Any, dtype: str) -> Tensor:
        if jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise ValueError(
                "For dtype='float64' under JAX, first call jax.config.update('jax_enable_x64', True)."
            )
        converted = jnp.asarray(getattr(values, "value", values))
        return converted if self.is_complex(converted) else converted.astype(dtype)

    def numpy(self, values: Tensor) -> np.ndarray | None:
        return None if isinstance(values, jax.core.Tracer) else np.asarray(values)

    def attach(self, forward: Forward, backward: Backward, arguments: Tensors, seed: Any) -> Tensors:
        def keep(arguments: Any, seed: Any) -> Any:
            wanted = {i: None for i, argument in enumerate(arguments) if argument.perturbed}
            values = [argument.value for argument in arguments], None if seed is None else seed.value
            return forward(*values), (*values, wanted)

        def go_back(kept: Any, upstream: Any) -> Any:
            arguments, seed, wanted = kept
            slopes = [jnp.zeros(s.shape, s.dtype) if isinstance(s, SymbolicZero) else s for s in upstream]
            found = dict(zip(wanted, backward(arguments, seed, slopes, tuple(wanted)), strict=True))
            return [found.get(i) for i in range(len(arguments))], None

        function = jax.custom_vjp(lambda arguments, seed: forward(arguments, seed))
        function.defvjp(keep, go_back, symbolic_zeros=True)
        return function(list(arguments), seed)

    def slopes(self, computation: Computation, *rest: Any) -> Tensors:  # type: ignore[override]
        return Bridge.slopes(_Inner(self.as_graph), computation, *rest)

    def vjp(
        self, function: Callable[[Tensor], Tensor], values: Tensor
    ) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        result, pull_back = jax.vjp(function, values)
        return result, lambda slope: pull_back(slope)[0]

    def require(self, holds: Tensor, message: str, values: Tensor) -> Tensor:
        def check(holds: np.ndarray) -> None:
            if not holds.all():
                raise ValueError(message)

        if not is_exporting():
            jax.debug.callback(check, holds)
        return values

    def _evaluate(self, computation: Computation, arguments: Tensors, seed: Any) -> Tensors:
        """Inside a gradient rule, so it needs only a rule for forward mode. That gives second derivatives."""

        def tangents(primals: Any, changes: Any) -> Any:
            if not computation.has_graph:
                raise ValueError(f"{NO_GRAPH} Under JAX it has first derivatives only.")
            (arguments, seed), outputs = primals, function(*primals)
            wanted = tuple(i for i, change in enumerate(changes[0]) if not isinstance(change, SymbolicZero))
            # The slopes are linear in those of the outputs, and their transpose is the change in the outputs.
            _, transposed = jax.vjp(
                lambda up: list(_Plain(True).slopes(computation, arguments, seed, up, wanted)), outputs
            )
            return outputs, transposed([changes[0][i] for i in wanted])[0]

        function = jax.custom_jvp(lambda arguments, seed: self._values(computation, arguments, seed))
        function.defjvp(tangents, symbolic_zeros=True)
        return function(list(arguments), seed)

    def _values(self, computation: Computation, arguments: Tensors, seed: Any) -> Tensors:
        if self.as_graph:
            if "jit" not in computation.cache:
                computation.cache["jit"] = jax.jit(partial(computation.graph, self))
            return computation.cache["jit"](arguments, seed)

        def native(arguments: Tensors, seed: Any) -> list[np.ndarray]:
            return computation.native(
                [np.asarray(argument) for argument in arguments], None if seed is None else np.asarray(seed)
            )

        if not any(isinstance(each, jax.core.Tracer) for each in (*arguments, seed)):
            return [jnp.asarray(result) for result in native(arguments, seed)]
        rows = computation.rows(arguments[1].shape)
        shapes = [
            jax.ShapeDtypeStruct((rows, width) if each else (width,), computation.dtype)
            for width, each in computation.outputs
        ]
        return jax.pure_callback(native, shapes, arguments, seed, vmap_method="sequential")

    def _is_accelerated(self, values: Tensor) -> bool:
        return jax.default_backend() != "cpu"

    def _forbids_callbacks(self) -> bool:
        return is_exporting()


class _Inner(Jax):
    """Runs a gradient with its forward rule alone, as JAX cannot go forward through a reverse rule."""

    slopes = Bridge.slopes  # type: ignore[assignment]

    def attach(self, forward: Forward, backward: Backward, arguments: Tensors, seed: Any) -> Tensors:
        return forward(arguments, seed)


class _Plain(_Inner):
    """Leaves all differentiating to JAX."""

    def _evaluate(self, computation: Computation, arguments: Tensors, seed: Any) -> Tensors:
        return computation.graph(self, arguments, seed)


BRIDGE = Jax()
