import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfq_qnn.files import FORMAT_VERSION, atomic_path, read_json, write_csv, write_json, write_text


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(tmp_path):
    path = tmp_path / "new folder" / "model.keras"
    write_text(path, "old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        assert (temporary.parent, temporary.suffix) == (path.parent, ".keras")
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_json_takes_numpy_values_and_carries_the_version(tmp_path):
    write_json(tmp_path / "a.json", {"a": np.float32(0.5), "b": np.arange(2), "c": Path("é")})
    assert read_json(tmp_path / "a.json") == {
        "format_version": FORMAT_VERSION,
        "a": 0.5,
        "b": [0, 1],
        "c": "é",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format_version": 99}', "upgrade"), ('{"format_ver', "not valid JSON"), ("[1]", "no format_version")],
)
def test_bad_json_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(ValueError, match=rf"a\.json: .*{cause}"):
        read_json(tmp_path / "a.json")


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(tmp_path):
    rows = [{"name": "=1+1", "x": -0.5, "on": True}, {"name": "-1", "@new": "-2+3"}, {"name": " +SUM(A1)"}]
    write_csv(tmp_path / "a.csv", rows)
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "name,x,on,'@new",
        "'=1+1,-0.5,true,",
        "-1,,,'-2+3",
        "' +SUM(A1),,,",
    ]


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1, max_size=4))
def test_csv_text_survives_a_round_trip(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    write_csv(path, [{"name": name, "n": 1} for name in names])
    for row, name in zip(read_rows(path), names, strict=True):
        assert row["name"] in (name, f"'{name}")
        assert not row["name"].startswith(("=", "@"))
