"""Shows how training goes."""

import tensorflow as tf
from tqdm import tqdm


class Progress(tf.keras.callbacks.Callback):
    """Shows a bar during each epoch, on a terminal only, and prints one line after it."""

    def __init__(self, label: str, epochs: int) -> None:
        super().__init__()
        self.label, self.epochs = label, epochs
        self.bar = tqdm(disable=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        self.bar.close()

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self.title = f"{self.label} epoch {epoch + 1:>{len(str(self.epochs))}}/{self.epochs}"
        self.bar = tqdm(desc=self.title, total=self.params["steps"], unit="batch", leave=False, disable=None)

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        self.bar.set_postfix_str(f"loss {logs['loss']:.4f}", refresh=False)
        self.bar.update(batch + 1 - self.bar.n)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        self.bar.close()
        line = f"{self.title}  loss {logs['loss']:.4f}  accuracy {logs['accuracy']:.2%}"
        if "val_loss" in logs:
            line += f"  validation loss {logs['val_loss']:.4f}  accuracy {logs['val_accuracy']:.2%}"
        if "val_balanced_accuracy" in logs:
            line += f"  balanced {logs['val_balanced_accuracy']:.2%}"
        print(line, flush=True)
