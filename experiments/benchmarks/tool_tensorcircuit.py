"""TensorCircuit-NG in its best form: JAX, jit, vmap, each block as one gate, and cotengra where it pays."""

from functools import cache

import cotengra
import jax
import jax.numpy as jnp
import numpy as np
import tensorcircuit as tc

X, Y, Z = (
    np.array(matrix, "complex64") for matrix in ([[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]])
)
CNOT = np.eye(4)[[0, 1, 3, 2]]


def chunk_size(problem):
    """Larger chunks leave the cache, and are slower for each sample."""
    if problem["qubits"] > 20 or (len(problem["measured"]) > 1 and problem["gates"][0][0] == "RX"):
        return 2**15
    return max(10 * 2**16 >> problem["qubits"], 1)


def power(pauli, turns):
    return jnp.cos(np.pi * turns / 2) * np.eye(len(pauli)) - 1j * jnp.sin(np.pi * turns / 2) * pauli


def block(name, p):
    def xyz(start):
        return power(Z, p[start + 2]) @ power(Y, p[start + 1]) @ power(X, p[start])

    if name == "POOL":
        return jnp.kron(np.eye(2), xyz(0).conj().T) @ CNOT @ jnp.kron(xyz(3), xyz(0))
    middle = power(np.kron(X, X), p[8]) @ power(np.kron(Y, Y), p[7]) @ power(np.kron(Z, Z), p[6])
    return jnp.kron(xyz(9), xyz(12)) @ middle @ jnp.kron(xyz(0), xyz(3))


def prepare(problem, weights, rows):
    tc.set_backend("jax")
    count, measured = problem["qubits"], problem["measured"]
    if len(measured) == 1 and count > 8:
        search = cotengra.ReusableHyperOptimizer(
            methods=["greedy"], max_time=15, max_repeats=256, minimize="combo", parallel=False
        )
        tc.set_contractor("custom", optimizer=search, preprocessing=True)

    def one(w, row):
        state = None
        if "indices" in row:
            state = jnp.zeros(2**count, "complex64").at[row["indices"]].set(row["amplitudes"])
        circuit = tc.Circuit(count, inputs=state)
        fused = cache(lambda name, index: block(name, w[index:]))
        for name, wires, source, index in problem["gates"]:
            if name in ("CONV", "POOL"):
                circuit.any(*wires, unitary=fused(name, index))
            else:
                angle = {"theta": (w if source == "w" else row["x"])[index]} if source else {}
                getattr(circuit, name.lower())(*wires, **angle)
        if len(measured) == 1:
            return jnp.real(circuit.expectation_ps(z=measured, reuse=False))[None]
        if state is None and count > 4 and len(problem["gates"]) < 3 * count:  # Each light cone is small.
            return jnp.real(
                jnp.stack([circuit.expectation_ps(z=[q], enable_lightcone=True) for q in measured])
            )
        signs = 1 - 2 * (np.arange(2**count)[:, None] >> (count - 1 - np.array(measured)) & 1)
        amplitudes = circuit.state()
        return (amplitudes.real**2 + amplitudes.imag**2) @ signs.astype("float32")

    def total(w, rows):
        values = jax.vmap(one, (None, 0))(w, rows)
        return values.sum(), values

    def descend(w, batches):
        return jax.lax.scan(lambda w, rows: (w - 1e-4 * gradient(w, rows)[0], None), w, batches)[0]

    def call(function, *arguments):
        compiled, arguments = jax.jit(function), jax.device_put(arguments)
        return lambda: jax.block_until_ready(compiled(*arguments))

    def loop(steps):
        return call(descend, weights, {name: np.stack([each] * steps) for name, each in rows.items()})

    gradient = jax.grad(total, has_aux=True)
    step = call(lambda w, rows: gradient(w, rows)[::-1], weights, rows)
    return {"forward": call(total, weights, rows), "step": step, "loop": loop}
