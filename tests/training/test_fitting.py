from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from sklearn.metrics import balanced_accuracy_score

from tfq_qnn.training.fitting.loop import fit
from tfq_qnn.training.settings import QCNNSettings

SETTINGS = QCNNSettings(epochs=4, batch_size=8, learning_rate=0.1)
X = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
TRAIN = X, (X[:, 0] > 0).astype(int)
# The opposite labels, so that each epoch scores worse than the one before.
VALIDATION = X, 1 - TRAIN[1]
NOTHING = X[:0], TRAIN[1][:0]


class Interrupt(tf.keras.layers.Layer):
    """Acts like Ctrl-C at one call."""

    def __init__(self, call):
        super().__init__()
        self.remaining = call

    def count(self):
        self.remaining -= 1
        if self.remaining == 0:
            raise RuntimeError("interrupted")

    def call(self, x):
        with tf.control_dependencies([tf.py_function(self.count, [], [])]):
            return tf.identity(x)

    def compute_output_shape(self, shape):
        return shape


def network(interrupt_at=0):
    dense = tf.keras.layers.Dense(2, "softmax", kernel_initializer="zeros")
    return tf.keras.Sequential([tf.keras.Input((3,)), Interrupt(interrupt_at), dense])


def test_the_best_validation_epoch_is_kept():
    model = network()
    result = fit(model, TRAIN, VALIDATION, replace(SETTINGS, balance=False))
    accuracies = result.history["val_accuracy"]
    assert result.epoch < 4 and accuracies[result.epoch - 1] == max(accuracies)
    loss = -np.mean(np.log(model(X).numpy()[np.arange(30), VALIDATION[1]]))
    assert loss == pytest.approx(result.history["val_loss"][result.epoch - 1], abs=1e-5)


def test_a_rare_class_counts_as_much_as_a_common_one():
    rng = np.random.default_rng(0)
    labels = (np.arange(400) % 20 == 0).astype(int)
    train, validation = (
        (rng.normal(labels[:, None], size=(400, 3)).astype(np.float32), labels) for _ in "tv"
    )
    settings, balanced, plain = replace(SETTINGS, batch_size=40), network(), network()
    result = fit(balanced, train, validation, settings)
    fit(plain, train, validation, replace(settings, balance=False))
    found = [balanced_accuracy_score(labels, np.argmax(each(validation[0]), 1)) for each in (balanced, plain)]
    assert found[0] == pytest.approx(max(result.history["val_balanced_accuracy"]))
    assert found[0] > 0.75 and found[1] < 0.65


def test_without_validation_the_last_epoch_is_kept_and_the_seed_orders_the_batches():
    first, second = (fit(network(), TRAIN, NOTHING, replace(SETTINGS, seed=seed)) for seed in (0, 1))
    assert first.epoch == 4 and set(first.history) == {"loss", "accuracy", "balanced_accuracy"}
    assert first.history["loss"] != second.history["loss"]


def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, capsys):
    whole, resumed, backup = network(), network(), tmp_path / "backup.npz"
    expected = fit(whole, TRAIN, VALIDATION, SETTINGS)
    with pytest.raises(tf.errors.OpError, match="interrupted"):
        # Four training and four validation batches an epoch, so this is inside the third.
        fit(network(interrupt_at=19), TRAIN, VALIDATION, SETTINGS, backup=backup)

    assert fit(resumed, TRAIN, VALIDATION, SETTINGS, backup=backup, label="net") == expected
    printed = capsys.readouterr().out
    assert "resuming after epoch 2 of 4" in printed and "epoch 2/4" not in printed and "epoch 3/4" in printed
    np.testing.assert_array_equal(resumed(X), whole(X))

    # A finished model is restored without a step, as when the baseline after it was interrupted.
    finished = network(interrupt_at=1)
    assert fit(finished, TRAIN, VALIDATION, SETTINGS, backup=backup) == expected
    np.testing.assert_array_equal(finished.get_weights()[0], whole.get_weights()[0])


def test_a_damaged_backup_is_named(tmp_path):
    (tmp_path / "backup.npz").write_bytes(b"PK")
    with pytest.raises(ValueError, match=r"backup\.npz is damaged"):
        fit(network(), TRAIN, NOTHING, SETTINGS, backup=tmp_path / "backup.npz")


def test_a_loss_that_is_not_finite_stops_training():
    with pytest.raises(ValueError, match="became nan in epoch 1"):
        fit(network(), (X * np.nan, TRAIN[1]), NOTHING, SETTINGS)
