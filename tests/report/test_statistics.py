import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tfq_qnn.report.statistics import mean_interval, summarise


def record(model, seed, accuracy):
    result = {"parameters": 84, "test_accuracy": accuracy, "test_images": 100}
    return {"task": {"model": model, "seed": seed}, "result": result, "seconds": 2.0 + seed}


@given(st.lists(st.integers(0, 1000), min_size=2, max_size=12, unique=True))
def test_the_interval_is_scipys(values):
    mean, half = mean_interval(values)
    assert (mean - half, mean + half) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_one_value_has_no_interval_and_none_has_no_mean():
    mean, half = mean_interval([0.5])
    assert mean == 0.5 and math.isnan(half)
    with pytest.raises(ValueError, match="at least one"):
        mean_interval([])


def test_differences_are_paired_by_seed_not_by_position():
    records = [record("a", seed, score) for seed, score in enumerate([0.5, 0.7, 0.9])]
    records += [record("b", 2, 0.7), record("b", 0, 0.4), record("b", 7, 0.1), record("c", 1, 0.8)]
    a, b, c = summarise({"records": records, "published": {"a": "about 87%"}})
    assert a == {
        "model": "a",
        "parameters": 84,
        "seeds": 3,
        "test_images": 100,
        "test_accuracy": pytest.approx(0.7),
        "interval": pytest.approx(4.3027 * 0.2 / math.sqrt(3), rel=1e-4),
        "min": 0.5,
        "max": 0.9,
        "reference": None,
        "difference": None,
        "difference_interval": None,
        "seconds": 3.0,
        "published": "about 87%",
    }
    assert (b["difference"], b["difference_interval"]) == pytest.approx((-0.15, 12.7062 * 0.05), rel=1e-4)
    assert (c["difference"], c["difference_interval"], c["interval"]) == (pytest.approx(0.1), None, None)
    rows = summarise({"records": records, "references": {"a": "c"}})
    assert [row["difference"] for row in rows] == [pytest.approx(-0.1), None, None]
