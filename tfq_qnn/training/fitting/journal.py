"""What training has done so far: enough to pick the best epoch, and to go on after an interruption."""

from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from tfq_qnn.files import atomic_path
from tfq_qnn.report.study import History
from tfq_qnn.training.fitting.steps import Learner


class Journal:
    """Keeps a model's history, and the weights of the epoch with the highest `score`."""

    def __init__(self, learner: Learner, score: str) -> None:
        self._model, self._optimiser, self._score = learner.model, learner.optimiser, score
        self.history: History = {}
        self.best_weights: list[np.ndarray] = []

    @property
    def epochs(self) -> int:
        """The number of finished epochs."""
        return len(self.history.get("loss", ()))

    def best_epoch(self) -> int:
        """Returns the epoch with the highest score, counted from 1. The validation loss settles ties."""
        # Rounded, because a weighted sum depends on the order of its terms.
        scores = np.round(self.history[self._score], 5)
        return int(np.lexsort((self.history["val_loss"], -scores))[0]) + 1

    def record(self, logs: Mapping[str, float]) -> None:
        """Adds an epoch."""
        if not np.isfinite(logs["loss"]):
            raise ValueError(
                f"the loss became {logs['loss']} in epoch {self.epochs + 1}; lower the learning rate"
            )
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)
        if self._score in logs and self.best_epoch() == self.epochs:
            self.best_weights = self._model.get_weights()

    def save(self, path: Path) -> None:
        """Writes the journal with the model's and the optimiser's state, atomically."""
        groups: dict[str, Mapping] = {
            "history": self.history,
            "best": dict(enumerate(self.best_weights)),
            "weights": dict(enumerate(self._model.get_weights())),
            "optimiser": {index: each.numpy() for index, each in enumerate(self._optimiser.variables)},
        }
        arrays = {f"{name}/{key}": value for name, group in groups.items() for key, value in group.items()}
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            np.savez(file, **arrays)

    def restore(self, path: Path) -> None:
        """Returns the journal, the model and the optimiser to what `save` wrote."""
        groups: dict[str, dict[str, np.ndarray]] = {"history": {}, "best": {}, "weights": {}, "optimiser": {}}
        try:
            with path.open("rb") as file:
                for name, array in np.load(file).items():
                    group, key = name.split("/")
                    groups[group][key] = array
        except (BadZipFile, EOFError, ValueError):
            raise ValueError(f"the backup {path} is damaged; delete it to train from the start") from None
        self.history = {name: values.tolist() for name, values in groups["history"].items()}
        self.best_weights = list(groups["best"].values())
        self._model.set_weights(list(groups["weights"].values()))
        self._optimiser.set_weights(list(groups["optimiser"].values()))
