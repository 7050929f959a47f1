"""The settings of a comparison, beside those of its model."""

from dataclasses import dataclass
from typing import Literal, get_args

from tfq_qnn.training.settings.options import Need, Options, option

Control = Literal["frozen", "no-entanglement", "classical", "logistic"]
CONTROLS = get_args(Control)


@dataclass(frozen=True, kw_only=True)
class Comparison(Options):
    """Which controls a model meets, and how often.

    Example:
        settings, comparison = QCNNSettings(qubits=8), Comparison(controls=("logistic",), folds=5)
        compare(settings, comparison, load_first_split(settings, comparison), Scheduler(Path("study")))
    """

    controls: tuple[Control, ...] = option(
        "comparison", CONTROLS, "the controls to train", distinct=True, may_be_empty=True
    )
    seeds: int = option(
        "comparison",
        3,
        "seeds for each model",
        low=1,
        needs=[Need("one split, as each of the --folds has one seed", lambda s: s.folds is None)],
    )
    folds: int | None = option(
        "comparison", None, "pool all splits, and test on each of this many stratified folds", low=2
    )
    learning_rates: tuple[float, ...] | None = option(
        "comparison",
        None,
        "the rates to choose from on the validation images (--learning-rate times 1/4, 1 and 4)",
        above=0,
        distinct=True,
    )
