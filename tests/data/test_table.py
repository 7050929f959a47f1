import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tfq_qnn.data import limits, load

ROWS = ["3,10,20,30,0", "6,40,50,255,0"] * 3
HEADER = "label,p0,p1,p2,p3"
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
PIXELS = np.array([[10, 20, 30, 0], [40, 50, 255, 0]]).reshape(2, 2, 2, 1) / 255


def read(folder, text, encoding="utf-8"):
    (folder / "my data.CSV").write_bytes(text.encode(encoding))
    return load(folder / "my data.CSV")


def lines(*rows):
    return "\n".join(rows)


FORMS = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " , ").replace("label", "Label"),
    "quoted": lines(*('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS])),
    "title and empty rows": "Digits,,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n"),
    "trailing cells": CLEAN.replace("\n", ",,\n"),
    "pandas index": lines("," + HEADER, *(f"{number},{row}" for number, row in enumerate(ROWS))),
    "label last": lines("a,b,c,d,class", *(f"{row[2:]},{row[0]}" for row in ROWS)),
    "extra column": lines(HEADER + ",file", *(row + ",a.png" for row in ROWS)),
    "columns by name": lines("label,p10,p11,p8,p9", *["3,30,0,10,20", "6,255,0,40,50"] * 3),
    "no header": lines(*ROWS),
    "pandas header": lines("0,1,2,3,4", *ROWS),
    "pandas header and index": lines(",0,1,2,3,4", *(f"{number},{row}" for number, row in enumerate(ROWS))),
    "pandas header of joined frames": lines("0,0,1,2,3", *ROWS),
    "pandas header with a label": lines("label,0,1,2,3", *ROWS),
    "pandas index twice": lines("Unnamed: 0.1,Unnamed: 0," + HEADER, *(f"7,7,{row}" for row in ROWS)),
    "R header": lines(
        '"","V1","V2","V3","V4","V5"', *(f'"{number}",{row}' for number, row in enumerate(ROWS))
    ),
    "title and no header": lines("sep=,", "Digits,,,,", *ROWS),
    "numpy header": "# " + CLEAN,
    "decimal commas": lines(HEADER.replace(",", ";"), *(row.replace(",", ",0;") + ",0" for row in ROWS)),
    "numpy.savetxt": lines(*(",".join(f"{float(cell):.18e}" for cell in row.split(",")) for row in ROWS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_spreadsheet_forms_give_the_clean_result(tmp_path, form):
    data = read(tmp_path, FORMS[form])
    assert data.class_names == ("3", "6")
    for split in (data.train, data.validation, data.test):
        assert sorted(split.labels) == [0, 1]
        np.testing.assert_allclose(split.images, PIXELS[split.labels], rtol=1e-6)


@given(
    st.sampled_from([1, 3]).flatmap(lambda c: arrays(np.uint8, (2, 3, 3, c), elements=st.integers(2, 255))),
    st.booleans(),
)
def test_text_labels_need_no_header_at_either_end(tmp_path_factory, images, first):
    images[:, 0, 0] = 255
    cells = [
        (f'"{name}"', ",".join(map(str, image.ravel())))
        for name, image in zip(("a, b", "été"), images, strict=True)
    ]
    data = read(
        tmp_path_factory.mktemp("csv"), lines(*(",".join(row if first else row[::-1]) for row in cells * 3))
    )
    assert data.class_names == ("a, b", "été")
    np.testing.assert_allclose(data.test.images, images[data.test.labels] / 255, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", ": holds no rows"),
        (HEADER, ": holds no rows"),
        (CLEAN[:-6], ", line 7: has 3 cells, but the first row has 5"),
        (CLEAN + "3,1,2,3,4,5", ", line 8: has 6 cells"),
        (CLEAN + '3,1,2,3,"4', ", line 8: not valid CSV"),
        (CLEAN + "3,1,,3,4", ", line 8: column 'p1' is empty"),
        (CLEAN + ",1,2,3,4", ", line 8: the label is empty"),
        (CLEAN + "3,1,nan,3,4", ", line 8: column 'p1' holds 'nan'"),
        (CLEAN.replace("label", "kind"), ", line 1: .*--label-column"),
        (lines(*ROWS, "3,1,2,3,4"), ": cannot tell whether the first or the last column"),
        (lines(*(row + ",0,0,0,0" for row in ROWS)), ": its 9 columns are all pixels"),
        (CLEAN.replace(",", ";") + "3;1.234;0;0;0", ", line 8: 1.234 may have decimals or thousands"),
        (CLEAN.replace(",", "\t") + "3\t1,234\t0\t0\t0", ", line 8: 1,234 may have decimals or thousands"),
        (lines(HEADER + ",split", *(row + ",2" for row in ROWS)), ", column 'split': '2' names no split"),
        (lines(HEADER + ",partition", *(row + ",0" for row in ROWS)), ", column 'partition': '0' names no"),
        (lines(HEADER + ",Label", *(row + ",2" for row in ROWS)), ": has two columns called 'label'"),
        (CLEAN + "NA,1,2,3,4", ": the label 'NA' may mark a missing value"),
        (CLEAN + "Yes,1,2,3,4\nyes,1,2,3,4", ": the labels 'Yes' and 'yes' differ only in case"),
        (lines("label,a,b", "1,2,3"), ": 2 pixel values a row make no square"),
    ],
)
def test_bad_tables_are_named(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"my data\.CSV{cause}"):
        read(tmp_path, text)


TEST_ROWS = ["3,255,0,0,0", "6,0,0,0,255"]


def assert_own_test_rows(data):
    assert (len(data.train) + len(data.validation), data.test.labels.tolist()) == (6, [0, 1])
    np.testing.assert_array_equal(data.test.images.reshape(2, 4), np.eye(4)[[0, 3]])


@pytest.mark.parametrize(
    ("column", "train", "test"),
    [
        ("split", "train", "test"),
        ("Usage", "Training", "PublicTest"),
        ("part", "TRAIN", "holdout"),
        ("is_test", "False", "True"),
        ("train", "1", "0"),
    ],
)
def test_a_split_column_is_followed(tmp_path, column, train, test):
    rows = [f"{row},{test}" for row in TEST_ROWS] + [f"{row},{train}" for row in ROWS]
    assert_own_test_rows(read(tmp_path, lines(f"{HEADER},{column}", *rows)))


@pytest.mark.parametrize("pattern", ["{}.csv", "fashion-mnist_{}.csv", "{}Data.CSV"])
def test_a_folder_with_a_file_for_each_split(tmp_path, pattern):
    (tmp_path / pattern.format("train")).write_text(CLEAN)
    (tmp_path / pattern.format("test")).write_text(lines(HEADER, *TEST_ROWS))
    (tmp_path / "sample_submission.csv").write_text("id,label")
    assert_own_test_rows(load(tmp_path))
    (tmp_path / "test2.csv").write_text(CLEAN)
    with pytest.raises(ValueError, match="name the test split; keep one"):
        load(tmp_path)


def test_the_label_column_can_be_named(tmp_path):
    (tmp_path / "named.csv").write_text(CLEAN.replace("label", "Kind"))
    (tmp_path / "ends.csv").write_text(lines(*ROWS, "3,1,2,3,4"))
    assert load(tmp_path / "named.csv", label_column="kind").class_names == ("3", "6")
    assert load(tmp_path / "ends.csv", label_column="first").class_names == ("3", "6")
    with pytest.raises(ValueError, match="has no column 'sort'; its first row has Kind, p0"):
        load(tmp_path / "named.csv", label_column="sort")
    with pytest.raises(ValueError, match="digits: is not a CSV file"):
        load(label_column="kind")


def test_labels_that_look_like_slips_can_be_asked_for(tmp_path):
    (tmp_path / "a.csv").write_text(lines(HEADER, *(name + ",0,0,0,255" for name in ("NA", "Aa", "aa") * 3)))
    assert load(tmp_path / "a.csv", classes=["aa", "Aa", "NA"]).class_names == ("aa", "Aa", "NA")


def test_emnist_tables_come_upright(tmp_path):
    (tmp_path / "emnist-balanced-train.csv").write_text(lines(*ROWS))
    test = load(tmp_path).test
    np.testing.assert_allclose(test.images, PIXELS.swapaxes(1, 2)[test.labels], rtol=1e-6)


def test_another_encoding_is_refused_with_the_fix(tmp_path):
    with pytest.raises(ValueError, match="CSV UTF-8"):
        read(tmp_path, CLEAN + "é,1,2,3,4", "cp1252")


def test_the_size_is_checked_before_parsing(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 20)
    with pytest.raises(ValueError, match="over the limit of 20"):
        read(tmp_path, CLEAN + "a,bad,row")
