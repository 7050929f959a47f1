import numpy as np
from matplotlib.text import Text
from PIL import Image

from tfq_qnn.report.assets import save_figure
from tfq_qnn.training.outputs import plots

# The first is not valid mathtext, so drawing it as such would raise.
NAMES = (r"$\no$", "b")


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def test_the_confusion_matrix_has_true_classes_in_rows(tmp_path):
    figure = plots.confusion_matrix(np.array([[5, 1], [2, 7]]), NAMES)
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
