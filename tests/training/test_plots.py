import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from tfq_qnn.report import Result, Run
from tfq_qnn.report.assets import save_figure
from tfq_qnn.report.plots import mean_curves, roc_curves
from tfq_qnn.training.outputs import plots

# The first is not valid mathtext, so drawing it as such would raise.
NAMES = (r"$\no$", "b")


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def test_the_confusion_matrix_has_true_classes_in_rows(tmp_path):
    figure = plots.confusion_matrix(np.array([[5, 1], [2, 7]]), NAMES, "images")
    save_figure(figure, tmp_path / "matrix.png")
    cells = {text.get_position(): text.get_text() for text in figure.axes[0].texts}
    assert cells == {(0, 0): "5", (1, 0): "1", (0, 1): "2", (1, 1): "7"}
    assert {"12 of 15 test images right", NAMES[0]} <= set(texts(figure))
    assert Image.open(tmp_path / "matrix.png").format == "PNG"


def test_samples_mark_the_mistakes(tmp_path):
    probabilities = np.array([[0.9, 0.1], [0.3, 0.7]])
    figure = plots.samples("Test images", np.zeros((2, 4, 4, 3)), np.array([0, 0]), probabilities, NAMES)
    save_figure(figure, tmp_path / "samples.png")
    assert [text.get_text() for text in figure.axes[0].texts] == [r"$\no$ (90%)", "b (70%)\ntruly $\\no$"]


def test_samples_show_a_rare_class_both_found_and_missed():
    labels, predicted = np.repeat([0, 0, 1, 1], [900, 98, 1, 1]), np.repeat([0, 1, 1, 0], [900, 98, 1, 1])
    rows = plots.pick_samples(labels, np.eye(2)[predicted])
    assert {998, 999} <= set(rows)
    assert (labels == predicted)[rows].tolist() == [True] * 16 + [False] * 8


@pytest.mark.parametrize(("extra", "shown"), [({}, 0.9), ({"balanced_accuracy": [0.5]}, 0.5)])
def test_learning_curves_show_the_score_that_chose_the_epoch(extra, shown):
    history = {"loss": [1], "accuracy": [0.9]} | extra
    run = Run({}, Result(test_images=1, test_accuracy=1, parameters=1, history=history), 0, 0)
    for axes in (
        plots.learning_curves({"a": history}, "validation").axes[1],
        mean_curves({"a": [run]}).axes[2],
    ):
        assert list(axes.lines[0].get_ydata()) == [shown]
        assert ("balanced" in axes.get_ylabel() + axes.get_title()) == bool(extra)


def test_a_roc_curve_names_its_positive_class(tmp_path):
    figure = roc_curves({"a": [[0, 1]]}, NAMES[::-1])
    save_figure(figure, tmp_path / "roc.png")
    assert f"positive: {NAMES[0]}" in texts(figure)
