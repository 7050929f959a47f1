"""The protocol of Mattern et al. as settings: `quanv --preset paper`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfq_qnn.papers.mattern.tables import BATCH_SIZE, EPOCHS, LEARNING_RATE, ROTATIONS, STRIDES
from tfq_qnn.training.settings import QuanvSettings, flag

if TYPE_CHECKING:
    from tfq_qnn.data import Dataset
    from tfq_qnn.training.outputs.files import Metrics
    from tfq_qnn.training.outputs.folders import Destination

# What the protocol leaves open.
_FREE = ("data", "encoder", "kernel_size", "frozen", "epochs", "seed")


@dataclass(frozen=True, kw_only=True)
class MatternSettings(QuanvSettings):
    """Chooses one of the paper's runs. The other values only describe what `training.py` does."""

    own_comparison = "tfq-qnn reproduce mattern"

    # Marks the run in its metrics.json.
    paper: bool = True

    @classmethod
    def preset(cls) -> "MatternSettings":
        """Returns the settings of a trained FRQI filter of 2x2 pixels."""
        return cls(
            data="mnist",
            image_size=(14, 14),
            filters=(1,),
            rotations=ROTATIONS[2],
            ansatz="random",
            pool_size=1,
            normalise=False,
            epochs=EPOCHS,
            batch_size=BATCH_SIZE,
            learning_rate=LEARNING_RATE,
            cosine_decay=False,
            balance=False,
            keep_best=False,
            baseline=False,
        )

    def updated(self, **changes: Any) -> "MatternSettings":
        if fixed := [name for name in changes if name not in _FREE]:
            free = ", ".join(map(flag, _FREE))
            raise ValueError(f"--preset paper fixes {flag(fixed[0])}; it leaves only {free} to choose")
        settings = super().updated(**changes)
        height, width = settings.kernel_size
        if height != width or height not in STRIDES:
            raise ValueError(f"the paper's kernels are 2x2 and 4x4, got --kernel-size {height} {width}")
        return replace(settings, strides=(STRIDES[height],), rotations=ROTATIONS[height])

    def load_data(self, **options: Any) -> "Dataset":
        from tfq_qnn.papers.mattern.data import paper_data

        return paper_data(self.data)[0]

    def train(self, data: "Dataset", destination: "Destination") -> "tuple[Path, Metrics]":
        from tfq_qnn.papers.mattern.run import train

        return train(self, data, destination)
