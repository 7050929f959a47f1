"""Shows how training goes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from tqdm import tqdm

_T = TypeVar("_T")


@dataclass(frozen=True)
class Progress:
    """Shows a bar during each epoch, on a terminal only, and one line after it. Without a label, nothing."""

    label: str | None
    epochs: int

    def watch(self, epoch: int, batches: Sequence[_T]) -> Iterable[_T]:
        """Returns the batches of an epoch, counted from 0, with a bar that follows them."""
        return tqdm(batches, self._title(epoch), unit="batch", leave=False, disable=not self.label or None)

    def report(self, epoch: int, logs: Mapping[str, float]) -> None:
        """Prints an epoch's scores."""
        line = f"{self._title(epoch)}  loss {logs['loss']:.4f}  accuracy {logs['accuracy']:.2%}"
        if "val_loss" in logs:
            line += f"  validation loss {logs['val_loss']:.4f}  accuracy {logs['val_accuracy']:.2%}"
        if "val_balanced_accuracy" in logs:
            line += f"  balanced {logs['val_balanced_accuracy']:.2%}"
        if self.label:
            print(line, flush=True)

    def _title(self, epoch: int) -> str:
        return f"{self.label} epoch {epoch + 1:>{len(str(self.epochs))}}/{self.epochs}"
