"""Fits a compiled Keras model repeatably, with progress bars, choice of epoch and resuming."""

import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tfq_qnn.files import atomic_path, read_json, write_json
from tfq_qnn.training.settings import Settings

History = dict[str, list[float]]
Examples = tuple[Any, np.ndarray]


@dataclass(frozen=True)
class Fit:
    """What training gave.

    Attributes:
        history: Loss and accuracy after each epoch, with `val_` twins if there are validation images.
        epoch: The epoch, counted from 1, whose weights the model now holds.
    """

    history: History
    epoch: int


def fit(
    model: tf.keras.Model,
    train: Examples,
    validation: Examples,
    settings: Settings,
    *,
    label: str | None = None,
    backup: Path | None = None,
) -> Fit:
    """Compiles and trains `model` with the optimiser, loss and budget in `settings`.

    Args:
        model: Gives class probabilities, or one unbounded score where the loss is `"mse"`.
        train: Inputs and integer labels.
        validation: Inputs and integer labels, which may be empty.
        settings: The budget, and the seed that sets the order of the batches.
        label: The name on the progress bars. `None` shows no progress.
        backup: A zip file that is replaced after each epoch. If it exists, training goes on from it.
    """
    steps = ceil(len(train[1]) / settings.batch_size)
    _compile(model, settings, steps)
    with ExitStack() as stack:
        journal = _Journal()
        callbacks = [journal]
        if backup is not None:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tfq-qnn-")))
            callbacks += _resuming_callbacks(journal, backup, scratch)
        if label is not None:
            if journal.epochs:
                print(f"{label}: resuming after epoch {journal.epochs} of {settings.epochs}", flush=True)
            callbacks.append(stack.enter_context(Progress(label)))
        model.fit(
            _batches(train, settings, first_epoch=journal.epochs),
            epochs=settings.epochs,
            steps_per_epoch=steps,
            validation_data=_in_order(validation, settings.batch_size) if len(validation[1]) else None,
            shuffle=False,
            callbacks=callbacks,
            verbose=0,
        )
    if settings.keep_best and journal.best_weights:
        model.set_weights(journal.best_weights)
        return Fit(journal.history, journal.best_epoch())
    return Fit(journal.history, settings.epochs)


def _compile(model: tf.keras.Model, settings: Settings, steps: int) -> None:
    rate = settings.learning_rate
    if settings.cosine_decay:
        rate = tf.keras.optimizers.schedules.CosineDecay(rate, steps * settings.epochs)
    if settings.loss == "mse":
        loss, accuracy = "mse", tf.keras.metrics.BinaryAccuracy(name="accuracy")
    else:
        loss, accuracy = "sparse_categorical_crossentropy", "accuracy"
    # The quantum layers compile their own XLA, and their input checks cannot raise inside it.
    model.compile(tf.keras.optimizers.Adam(rate), loss, metrics=[accuracy], jit_compile=False)


def _batches(examples: Examples, settings: Settings, first_epoch: int) -> tf.data.Dataset:
    """Returns the remaining epochs' batches, in an order that an interruption does not change."""
    inputs, labels = tf.convert_to_tensor(examples[0]), tf.convert_to_tensor(examples[1])

    def epoch_indices(epoch: tf.Tensor) -> tf.data.Dataset:
        seed = tf.stack([tf.constant(settings.seed, tf.int64), epoch])
        order = tf.argsort(tf.random.stateless_uniform([len(examples[1])], seed), stable=True)
        return tf.data.Dataset.from_tensor_slices(order).batch(settings.batch_size)

    indices = tf.data.Dataset.range(first_epoch, settings.epochs).flat_map(epoch_indices)
    return untuned(
        indices.map(lambda batch: (tf.gather(inputs, batch), tf.gather(labels, batch))).prefetch(1)
    )


def _in_order(examples: Examples, batch_size: int) -> tf.data.Dataset:
    return untuned(tf.data.Dataset.from_tensor_slices(examples).batch(batch_size))


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turns off tf.data's tuner. When `fit` ends, it may wait for that as long again as it has trained."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


class _Journal(tf.keras.callbacks.Callback):
    """Keeps the history and the best epoch's weights, both of which Keras's backup leaves out."""

    def __init__(self) -> None:
        super().__init__()
        self.history: History = {}
        self.best_weights: list[np.ndarray] = []

    @property
    def epochs(self) -> int:
        return len(self.history.get("loss", ()))

    def best_epoch(self) -> int:
        """Returns the epoch with the highest validation accuracy; the loss settles ties."""
        scores = list(zip(self.history["val_accuracy"], np.negative(self.history["val_loss"]), strict=True))
        return scores.index(max(scores)) + 1

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not np.isfinite(logs["loss"]):
            raise ValueError(f"the loss became {logs['loss']} in epoch {epoch + 1}; lower the learning rate")
        for name, value in logs.items():
            self.history.setdefault(name, []).append(float(value))
        if "val_loss" in logs and self.best_epoch() == self.epochs:
            self.best_weights = self.model.get_weights()

    def save(self, folder: Path) -> None:
        write_json(folder / "history.json", {"history": self.history})
        np.savez(folder / "best.npz", *self.best_weights)

    def load(self, folder: Path) -> None:
        self.history = read_json(folder / "history.json")["history"]
        with np.load(folder / "best.npz") as arrays:
            self.best_weights = list(arrays.values())


def _resuming_callbacks(journal: _Journal, backup: Path, scratch: Path) -> list[tf.keras.callbacks.Callback]:
    """Restores the journal from `backup`, and returns the callbacks that restore and back up the rest.

    Keras writes its backup as several files, in place, so a kill can leave them torn. It therefore works in
    `scratch`, and each epoch's files replace `backup` together.
    """
    state = scratch / "state"
    if backup.exists():
        try:
            shutil.unpack_archive(backup, state, "zip")
        except shutil.ReadError:
            raise ValueError(f"the backup {backup} is damaged; delete it to train from the start") from None
        journal.load(state)

    def publish(epoch: int, logs: dict[str, float]) -> None:
        journal.save(state)
        with atomic_path(backup) as path:
            shutil.copyfile(shutil.make_archive(str(scratch / "epoch"), "zip", state), path)

    return [
        tf.keras.callbacks.BackupAndRestore(str(state / "keras"), delete_checkpoint=False),
        tf.keras.callbacks.LambdaCallback(on_epoch_end=publish),
    ]


class Progress(tf.keras.callbacks.Callback):
    """Shows a bar during each epoch, on a terminal only, and prints one line after it."""

    def __init__(self, label: str) -> None:
        super().__init__()
        self.label = label
        self.bar = tqdm(disable=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        self.bar.close()

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        epochs = self.params["epochs"]
        self.title = f"{self.label} epoch {epoch + 1:>{len(str(epochs))}}/{epochs}"
        self.bar = tqdm(desc=self.title, total=self.params["steps"], unit="batch", leave=False, disable=None)

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        self.bar.set_postfix_str(f"loss {logs['loss']:.4f}", refresh=False)
        self.bar.update(batch + 1 - self.bar.n)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        self.bar.close()
        line = f"{self.title}  loss {logs['loss']:.4f}  accuracy {logs['accuracy']:.2%}"
        if "val_loss" in logs:
            line += f"  validation loss {logs['val_loss']:.4f}  accuracy {logs['val_accuracy']:.2%}"
        print(line, flush=True)
