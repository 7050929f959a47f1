import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tfq_qnn.report import Result, Run, Study, summarise
from tfq_qnn.report.statistics import DIFFERENCE, Estimate, estimate, notes

UNBOUNDED = (-math.inf, math.inf)


def run(model, seed, accuracy, **result):
    result = Result(parameters=84, test_accuracy=accuracy, test_images=100, **result)
    return Run({"model": model, "seed": seed}, result, 2.0 + seed, 100)


def study(runs, **entries):
    return Study(kind="compare", title="", data="", runs=runs, **entries)


@given(st.lists(st.integers(0, 1000), min_size=2, max_size=12, unique=True))
def test_the_interval_is_scipys_within_what_is_possible(values):
    shares = np.divide(values, 1000)
    expected = stats.ttest_1samp(shares, 0).confidence_interval()
    assert estimate(shares, UNBOUNDED)[1:] == pytest.approx(expected)
    assert estimate(shares)[1:] == pytest.approx(np.clip(expected, 0, 1))


def test_folds_widen_the_interval():
    values = [0.7, 0.72, 0.74, 0.71, 0.69]
    mean, _, high = estimate(values, folds=5)
    assert high - mean == pytest.approx(2.7764 * np.std(values, ddof=1) * math.sqrt(1 / 5 + 1 / 4), rel=1e-4)


def test_one_value_has_no_interval_and_none_has_no_mean():
    assert estimate([0.5]) == Estimate(0.5, None, None) and estimate([]) is None
    assert estimate([-0.9, 0.9], DIFFERENCE) == (0, -1, 1)


def test_differences_are_paired_by_seed_not_by_position():
    runs = [run("a", seed, score) for seed, score in enumerate([0.5, 0.7, 0.9])]
    runs += [run("b", 2, 0.7), run("b", 0, 0.4), run("b", 7, 0.1), run("c", 1, 0.8)]
    a, b, c = summarise(study(runs, published={"a": "about 87%"}))
    assert (a.seeds, a.seconds, a.published, a.difference) == (3, 3.0, "about 87%", None)
    assert a.scores["test_accuracy"] == pytest.approx((0.7, 0.7 - 4.3027 * 0.2 / math.sqrt(3), 1), rel=1e-3)
    assert b.difference == pytest.approx((-0.15, -0.15 - 0.6353, -0.15 + 0.6353), rel=1e-3)
    assert c.difference == (pytest.approx(0.1), None, None)
    rows = summarise(study(runs, references={"a": "c"}))
    assert [row.difference and row.difference.mean for row in rows] == [pytest.approx(-0.1), None, None]


def test_a_failed_run_counts_against_the_model_but_not_against_a_control():
    runs = [run("model", 0, 0.9), run("model", 1, 0.5, failed_to_train=True)]
    runs += [run("control", 0, 0.98), run("control", 1, 0.5, failed_to_train=True)]
    compared = study(runs, controls=["control"])
    model, control = summarise(compared)
    assert (model.scores["test_accuracy"].mean, control.scores["test_accuracy"].mean) == (0.7, 0.98)
    assert control.difference.mean == pytest.approx(0.08)
    assert "control: 1 of 2 runs failed to train, and is left out of its scores." in notes(compared)


def test_a_study_survives_its_file(tmp_path):
    stored = study([run("a", 0, 0.5, roc=[0, 1], extras={"angles": [1]})], folds=2, extras={"paper": {}})
    stored.write(tmp_path)
    assert Study.read(tmp_path / "study.json") == stored


def test_equal_values_claim_no_certainty():
    assert estimate([0.93] * 3) == Estimate(0.93, None, None)
    assert not estimate([0.9 - 0.8, 0.8 - 0.7], DIFFERENCE).excludes_zero


def test_copies_are_reported_if_any_fold_has_them():
    runs = [run("a", 0, 0.8), run("a", 1, 0.9, test_accuracy_without_copies=0.6)]
    assert notes(study(runs, folds=2))[-1].endswith("Without them the accuracies are: a 70.00%.")
    assert "copies" not in " ".join(notes(study(runs[:1])))
