"""Upadhyay's protocol as settings: `qcnn --preset paper`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfq_qnn.training.settings import QCNNSettings, flag

if TYPE_CHECKING:
    from tfq_qnn.data import Dataset

CLASSES = ("3", "6")


@dataclass(frozen=True, kw_only=True)
class UpadhyaySettings(QCNNSettings):
    """A QCNN on the paper's own images. All but those may be changed."""

    # Marks the run in its metrics.json.
    paper: bool = True

    @classmethod
    def preset(cls) -> "UpadhyaySettings":
        """Returns the paper's settings: 16 picked pixels, whose 0-255 values are the angles in radians."""
        return cls(
            data="mnist",
            classes=CLASSES,
            validation=0,
            resize="pick",
            white_angle=255,
            initializer="uniform",
            loss="mse",
            epochs=5,
            batch_size=50,
            learning_rate=0.02,
            cosine_decay=False,
            balance=False,
            keep_best=False,
            plain_baseline=True,
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keep_best or self.validation:
            raise ValueError(
                "the paper validates on its test set, so --keep-best and --validation cannot apply"
            )
        if self.classes != CLASSES:
            raise ValueError("the paper's classes are 3 and 6; drop --classes or --preset paper")
        for name in ("white_level", "label_column", "features"):
            if getattr(self, name):
                raise ValueError(f"the paper's data are MNIST's bytes; drop {flag(name)} or --preset paper")

    def load_data(self, **options: Any) -> "Dataset":
        from tfq_qnn.papers.upadhyay.data import paper_data
        from tfq_qnn.training.datasets import limited

        if "fold" in options:
            raise ValueError("the paper has its own split; drop --folds or --preset paper")
        return limited(paper_data(self.data), self.limit)
