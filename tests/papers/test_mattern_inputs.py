"""What goes into the runs of Mattern et al.: images, random draws, published figures and gate counts."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tfq_qnn.data import load_full_mnist
from tfq_qnn.papers.mattern.data import halve, subset_rows
from tfq_qnn.papers.mattern.draws import epoch_rows, first_angles, first_dense_weights
from tfq_qnn.papers.mattern.gates import count_gates
from tfq_qnn.papers.mattern.tables import VARIANTS, published_results


@given(arrays(np.uint8, (2, 4, 6), elements=st.integers(0, 255)))
def test_halving_takes_block_means(images):
    halved = halve(images)
    assert (halved.dtype, halved.shape) == (np.float32, (2, 2, 3, 1))
    np.testing.assert_allclose(halved[..., 0], images.reshape(2, 2, 2, 3, 2).mean((2, 4)) / 255, atol=2e-7)


def test_the_subsets_are_the_authors(real_data):
    authors = np.load(real_data / "mattern_weights.npz")
    train, validation, test = subset_rows(load_full_mnist(real_data / "mnist")[1])
    for name, rows in {"train": train, "validation": validation, "test": test}.items():
        np.testing.assert_array_equal(rows, authors[f"split/{name}"])
    assert np.isin(test, train).sum() == 977


def test_the_first_angles_are_the_authors():
    np.testing.assert_allclose(
        first_angles(4), [[-0.07266095, -0.87934903, -0.26835022, -0.65641124]], rtol=1e-6
    )
    assert first_angles(10)[0, -1] == pytest.approx(-0.75116854)


@pytest.mark.parametrize(
    ("run", "rotations", "unmoved"), [("neqr/2/fixed/0", 4, 3380), ("neqr/4/trained/1", 10, 360)]
)
def test_weights_that_never_had_a_gradient_still_have_our_first_values(real_data, run, rotations, unmoved):
    final = np.load(real_data / "mattern_weights.npz")[f"{run}/kernel"]
    kernel, bias = first_dense_weights(len(final), 10, rotations)
    assert np.isclose(kernel, final, rtol=0, atol=1e-6).sum() == unmoved
    assert bias.shape == (10,)


def test_each_epoch_is_the_start_of_its_own_shuffle():
    rows = epoch_rows(50, 10_000, 200)
    assert all(len(set(epoch)) == 200 for epoch in rows)
    assert len(np.unique(rows)) == pytest.approx(10_000 * (1 - 0.98**50), rel=0.02)
    np.testing.assert_array_equal(epoch_rows(2, 10_000, 200), rows[:2])
    assert sorted(epoch_rows(1, 7, 7)[0]) == list(range(7))


def test_the_published_test_figures_follow_from_the_authors_logs(real_data):
    with (real_data / "mattern_per_seed.csv").open() as file:
        logged = list(csv.DictReader(file))
    for variant in VARIANTS:
        key = [str(part).lower() for part in variant]
        scores = [
            float(r["test_accuracy"]) for r in logged if [r["encoder"], r["filter"], r["trainable"]] == key
        ]
        published = published_results(*variant)
        assert published["test_mean"] == pytest.approx(np.mean(scores), abs=5.1e-4)
        assert published["test_max"] == max(scores)
    assert 10 * sum(published_results(*variant)["hours"] for variant in VARIANTS) == pytest.approx(1610)


def test_gate_counts_of_a_white_and_a_black_image():
    images = np.stack([np.ones((14, 14, 1)), np.zeros((14, 14, 1))])
    neqr = count_gates("neqr", 2, images)
    # Two H gates a patch. White adds an X on each colour qubit, or one Toffoli for each pixel's bits.
    assert (neqr["patches"], neqr["gates"], neqr["elementary_gates"]) == (
        169,
        169 * (2 + 8 / 2),
        169 * (2 + 8 / 2),
    )
    assert neqr["unminimised_gates"] == 169 * (2 + 32 / 2)
    assert neqr["unminimised_elementary_gates"] > 169 * 16 * 6
    frqi = count_gates("frqi", 2, images)
    assert frqi["gates"] == 169 * (2 + 4) < frqi["elementary_gates"]
    assert count_gates("threshold", 4, images[:1]) == {"patches": 36, "gates": 576, "elementary_gates": 576}
