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
        ("", ": holds no images"),
        (HEADER, ": holds no images"),
        (CLEAN[:-6], ", line 7: has 3 cells, but the first row has 5"),
        (CLEAN + "3,1,2,3,4,5", ", line 8: has 6 cells"),
        (CLEAN + '3,1,2,3,"4', ", line 8: not valid CSV"),
        (CLEAN + "3,1,,3,4", ", line 8: a pixel is not a number"),
        (CLEAN + ",1,2,3,4", ", line 8: the label is empty"),
        (CLEAN + "3,1,nan,3,4", ": some pixels are NaN"),
        (CLEAN.replace("label", "kind"), ", line 1: .*names the label column"),
        (lines(*ROWS, "3,1,2,3,4"), ": cannot tell whether the first or the last column"),
        (lines("label,a,b", "1,2,3"), ": 2 pixel values a row make no square"),
    ],
)
def test_bad_tables_are_named(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"my data\.CSV{cause}"):
        read(tmp_path, text)


def test_another_encoding_is_refused_with_the_fix(tmp_path):
    with pytest.raises(ValueError, match="CSV UTF-8"):
        read(tmp_path, CLEAN + "é,1,2,3,4", "cp1252")


def test_the_size_is_checked_before_parsing(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 20)
    with pytest.raises(ValueError, match="over the limit of 20"):
        read(tmp_path, CLEAN + "a,bad,row")
