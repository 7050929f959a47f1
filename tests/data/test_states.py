"""Spin chains and data sets of states."""

from functools import reduce

import cirq
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfq_qnn import circuits
from tfq_qnn.data import cluster_boundaries, load, marginals, read_states, spin_chain

PAULIS = {"I": np.eye(2), "X": np.eye(2)[::-1], "Y": np.array([[0, -1j], [1j, 0]]), "Z": np.diag([1, -1])}


def pauli(spins, letters, sites):
    placed = {site % spins: letter for site, letter in zip(sites, letters, strict=False)}
    return reduce(np.kron, [PAULIS[placed.get(site, "I")] for site in range(spins)]).real


def dense(model, spins, coupling):
    """Returns the Hamiltonian, and an operator that is zero in its sector and at least 1 elsewhere."""

    def total(letters, count=spins):
        return sum(pauli(spins, letters, range(start, start + 3)) for start in range(count))

    def odd_parity(*sites):
        return np.eye(2**spins) - pauli(spins, "X" * spins, range(*sites))

    if model == "ising":
        return -total("ZZ") - coupling * total("X"), odd_parity(spins)
    if model == "xxz":
        return total("XX") + total("YY") + coupling * total("ZZ"), total("Z") ** 2
    hamiltonian = -total("ZXZ", spins - 2) - coupling[0] * total("X") - coupling[1] * total("XX", spins - 1)
    return hamiltonian, odd_parity(0, spins, 2) + odd_parity(1, spins, 2)


def assert_lowest_in_sector(model, spins, coupling):
    hamiltonian, outside = dense(model, spins, coupling)
    found = spin_chain(model, spins, [coupling])
    (state,), (energy,) = found.states, found.energies
    assert energy == pytest.approx(np.linalg.eigvalsh(hamiltonian + 200 * outside)[0], abs=1e-9)
    np.testing.assert_allclose(hamiltonian @ state, energy * state, atol=1e-8)
    np.testing.assert_allclose([state @ state, state @ outside @ state], [1, 0], atol=1e-12)
    assert state[np.abs(state) >= np.abs(state).max() / 3][0] > 0


@given(st.integers(3, 7), st.floats(-3, 3), st.floats(-3, 3))
def test_states_match_dense_diagonalisation(spins, first, second):
    assert_lowest_in_sector("ising", spins, abs(first) if spins % 2 else first)
    assert_lowest_in_sector("xxz", max(4, spins // 2 * 2), second)
    assert_lowest_in_sector("cluster", spins, (first, second))


@pytest.mark.parametrize(("model", "spins", "coupling"), [("xxz", 6, -1.5), ("cluster", 7, (0.5, -1.5))])
def test_another_sector_can_lie_lower(model, spins, coupling):
    lowest = np.linalg.eigvalsh(dense(model, spins, coupling)[0])[0]
    assert lowest < spin_chain(model, spins, [coupling]).energies[0] - 0.1


@pytest.mark.parametrize("parities", [(1, -1), (-1, 1), (-1, -1)])
def test_the_other_sectors_of_the_cluster_chain(parities):
    hamiltonian = dense("cluster", 7, (0.5, -1.2))[0]
    outside = sum(np.eye(128) - p * pauli(7, "X" * 7, range(i, 7, 2)) for i, p in enumerate(parities))
    energies, vectors = np.linalg.eigh(hamiltonian + 200 * outside)
    found = spin_chain("cluster", 7, [(0.5, -1.2)], parities)
    assert (found.energies[0], abs(found.states[0] @ vectors[:, 0])) == pytest.approx((energies[0], 1))


def test_the_sparse_solver_matches_it_too():
    assert_lowest_in_sector("cluster", 10, (0.3, -0.8))


@pytest.mark.parametrize("spins", [4, 8, 12, 16])
def test_the_ising_energies_of_tfq(real_data, spins):
    stored = np.load(real_data / "tfi_chain.npz")
    found = spin_chain("ising", spins, stored[f"{spins}/coupling"])
    np.testing.assert_allclose(found.energies, stored[f"{spins}/energy"], atol=1e-6)


def test_known_energies_of_long_rings():
    momenta = np.pi * (2 * np.arange(20) + 1) / 20
    free_fermions = [-np.sqrt(1 + g**2 - 2 * g * np.cos(momenta)).sum() for g in (0.2, 1)]
    np.testing.assert_allclose(spin_chain("ising", 20, [0.2, 1]).energies, free_fermions, atol=1e-9)
    assert spin_chain("xxz", 16, [0]).energies[0] == pytest.approx(-4 / np.sin(np.pi / 16), abs=1e-9)


def test_the_nine_spin_cluster_energies():
    couplings = [(0.5, -1.5), (0.5, -0.5), (0.5, 0), (0.5, 0.423), (1, 0), (1.5, 0)]
    expected = [-13.170337, -7.891463, -7.896524, -9.395108, -10.785445, -14.679578]
    np.testing.assert_allclose(spin_chain("cluster", 9, couplings).energies, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "spins", "couplings", "energy"),
    [("ising", 14, [1.5, 0], -14), ("xxz", 14, [1.5, -1], -14), ("cluster", 12, [(1, 1), (0, 0)], -10)],
)
def test_a_degenerate_point_gives_one_state_whatever_came_before(model, spins, couplings, energy):
    both, alone = spin_chain(model, spins, couplings), spin_chain(model, spins, couplings[1])
    np.testing.assert_allclose(both.states[1:], alone.states, atol=1e-9)
    assert alone.energies[0] == pytest.approx(energy)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("potts", 4, [1]), "one of ising, xxz, cluster"),
        (("ising", 21, [1]), "from 3 to 20"),
        (("ising", 4.5, [1]), "whole number"),
        (("ising", 4, [np.nan]), "NaN"),
        (("ising", 5, [-1]), "X-parity -1"),
        (("ising", 20, np.ones(300)), "over the limit"),
        (("xxz", 5, [1]), "even number"),
        (("ising", 4, [1], (1, -1)), "only for cluster"),
        (("cluster", 4, [1, 1], (1, 0)), "two of"),
        (("cluster", 5, [1, 2, 3]), r"rows of \(h1, h2\)"),
    ],
)
def test_impossible_chains_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        spin_chain(*arguments)


@pytest.mark.parametrize(
    ("name", "spins", "phases"),
    [("ising", 8, ("ferromagnet", "paramagnet")), ("xxz-6", 6, ("critical", "antiferromagnet"))],
)
def test_a_named_ring_is_labelled_by_its_phase(name, spins, phases):
    data = load(name)
    assert (data.kind, data.name, data.class_names, len(data.test)) == ("states", name, phases, 40)
    for split in (data.train, data.validation, data.test.take(data.test.labels == 1)):
        np.testing.assert_array_equal(split.labels, split.couplings > 1)
        expected = spin_chain(name.split("-")[0], spins, split.couplings).states
        np.testing.assert_array_equal(split.images, expected.astype(np.float32))


def test_the_cluster_phases_have_their_order_parameters():
    data = load("cluster-9", whole=True)
    states, labels = data.test.images, data.test.labels
    assert (data.class_names, len(labels)) == (("antiferromagnet", "SPT", "paramagnet"), 256)
    orders = [-pauli(9, "XX", (3, 4)), pauli(9, "ZXIXIXZ", range(1, 8)), pauli(9, "XX", (3, 4))]
    values = np.array([((states @ order) * states).sum(axis=1) for order in orders])
    assert [values[:, labels == label].mean(axis=1).argmax() for label in range(3)] == [0, 1, 2]
    assert cluster_boundaries(0.5)[1] == pytest.approx(0.423, abs=1e-3)
    assert np.isnan(cluster_boundaries(2)).all()


def random_states(dtype):
    real, imaginary = np.random.default_rng(0).normal(size=(2, 6, 16))
    states = real + 1j * imaginary if dtype is np.complex64 else np.abs(real)
    return states / np.linalg.norm(states, axis=1, keepdims=True)


@pytest.mark.parametrize("key", ["states", "x"])
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_an_archive_of_states(tmp_path, key, dtype):
    states = random_states(dtype)
    np.savez(tmp_path / "a.npz", labels=np.arange(6) % 2, couplings=np.arange(6), **{key: states})
    np.save(tmp_path / "a.npy", states)
    data = load(tmp_path / "a.npz")
    assert (data.kind, data.test.images.dtype) == ("states", dtype)
    np.testing.assert_array_equal(data.test.images, states[data.test.couplings].astype(dtype))
    for name in ("a.npz", "a.npy"):
        np.testing.assert_array_equal(read_states(tmp_path / name), states.astype(dtype))


@pytest.mark.parametrize(
    ("states", "cause"),
    [
        (np.eye(4) * [1, 1, 1.01, 1], "row 2 has norm 1.01"),
        (np.eye(4) * np.nan, "row 0 has norm nan"),
        (np.eye(4, 6), r"\[N, 2\*\*qubits\]"),
    ],
)
def test_bad_states_are_refused(tmp_path, states, cause):
    np.savez(tmp_path / "a.npz", states=states, labels=[0, 1, 0, 1])
    for read in (load, read_states):
        with pytest.raises(ValueError, match=rf"a\.npz: .*{cause}"):
            read(tmp_path / "a.npz")


@given(st.integers(1, 5), st.integers(1, 3))
def test_marginals_are_cirqs_reduced_density_matrices(qubits, width):
    state = cirq.testing.random_superposition(2**qubits, random_state=qubits)
    for first, found in enumerate(marginals([state], width)[0]):
        run = [(first + step) % qubits for step in range(min(width, qubits))]
        matrix = cirq.density_matrix_from_state_vector(state, run)
        np.testing.assert_allclose(found, (matrix.real + matrix.imag).ravel(), atol=1e-6)


@pytest.mark.parametrize("spins", [4, 8, 12, 16])
def test_the_circuits_of_tfq_prepare_those_states(real_data, spins):
    stored = np.load(real_data / "tfi_chain.npz")
    couplings, angles, energies = (stored[f"{spins}/{key}"][::8] for key in ("coupling", "angles", "energy"))
    ring = circuits.line(spins)
    bonds = list(zip(ring, [*ring[1:], ring[0]], strict=True))
    prepared = circuits.states(
        cirq.Circuit(
            cirq.H.on_each(ring),
            [((cirq.ZZ**zz).on_each(bonds), (cirq.X**x).on_each(ring)) for zz, x in each.T / np.pi],
        )
        for each in angles
    )
    pairs = marginals(prepared, 2).sum(axis=1)
    zz, x = (pairs @ pauli(2, letters, (0, 1)).ravel() for letters in ("ZZ", "X"))
    np.testing.assert_allclose(-zz - couplings * x, energies, atol=1e-3)
    overlaps = (prepared * spin_chain("ising", spins, couplings).states).sum(axis=1)
    np.testing.assert_allclose(np.abs(overlaps), 1, atol=1e-3)
