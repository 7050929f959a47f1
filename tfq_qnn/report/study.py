"""What a study is made of, and its files: study.json and results.csv."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from tfq_qnn.files import read_json, write_csv, write_json

History = dict[str, list[float]]

SCORES = {
    "test_accuracy": "accuracy",
    "test_balanced_accuracy": "balanced accuracy",
    "test_f1": "F1",
    "test_auc": "AUC",
}
"""The scores that every table gives, and their titles."""

ROC_POINTS = 201


@dataclass(frozen=True, kw_only=True)
class Scores:
    """How a model does on a test set. Files of format 1 hold only the first two.

    Attributes:
        majority_accuracy: What always answering the test set's commonest class would score.
        roc: The true positive rate at `ROC_POINTS` false positive rates, evenly from 0 to 1.
    """

    test_images: int
    test_accuracy: float
    test_balanced_accuracy: float | None = None
    test_f1: float | None = None
    test_auc: float | None = None
    majority_accuracy: float | None = None
    roc: list[float] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Result(Scores):
    """One trained model.

    Example:
        >>> Result(test_images=200, test_accuracy=0.98, parameters=84).score("test_accuracy")
        0.98

    Attributes:
        parameters: The weights that train: those in circuits, and the classical ones.
        test_accuracy_without_copies: Given if some test images are copies of training images.
        epoch: The epoch whose weights were kept. The validation scores are from it.
        failed_to_train: Whether the model does hardly better than chance on its own training images.
        extras: What a paper's protocol adds. In JSON these stand beside the other entries.
    """

    parameters: int
    circuit_parameters: int | None = None
    classical_parameters: int | None = None
    test_accuracy_without_copies: float | None = None
    validation_accuracy: float | None = None
    validation_balanced_accuracy: float | None = None
    validation_loss: float | None = None
    epoch: int | None = None
    learning_rate: float | None = None
    failed_to_train: bool = False
    history: History = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)

    def score(self, name: str) -> float | None:
        """Returns a score or one of the extras, by its name in JSON."""
        return self.to_json().get(name)

    def to_json(self) -> dict[str, Any]:
        """Returns the result as it is stored."""
        return _flattened(self)

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Result":
        """Undoes `to_json`."""
        return cls(**_with_extras(cls, content))


@dataclass(frozen=True)
class Run:
    """One model with one seed.

    Example:
        aucs = {(run.model, run.seed): run.result.test_auc for run in Study.read("study.json").runs}

    Attributes:
        task: What the worker was given, with the `model`'s label and the `seed`.
    """

    task: dict[str, Any]
    result: Result
    seconds: float
    peak_memory_mb: float

    @property
    def model(self) -> str:
        """The label that the runs of one model share."""
        return self.task["model"]

    @property
    def seed(self) -> int:
        """Pairs this run with those of the other models."""
        return self.task["seed"]

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Run":
        """Reads a record of `tfq_qnn.runs.run_all` whose function returned `Result.to_json()`."""
        result = Result.from_json(record["result"])
        return cls(record["task"], result, record["seconds"], record["peak_memory_mb"])


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One learning rate that a model tried, with its validation scores alone."""

    model: str
    seed: int
    learning_rate: float
    validation_score: float
    validation_loss: float | None
    chosen: bool


@dataclass(frozen=True, kw_only=True)
class Study:
    """Several models, each trained with several seeds.

    Example:
        for row in summarise(Study.read("runs/compare-qcnn-1/study.json")):
            print(row.model, row.scores["test_accuracy"].mean)

    Attributes:
        kind: "compare", or the name of a paper.
        data: Which data were used, and how they were split.
        runs: Those of the main model come first.
        class_names: The classes in order, which says what is positive in a ROC curve.
        controls: The models that are there to be beaten. Their runs that failed to train do not count.
        references: The model that each is set against. By default that is the first.
        main_score: The one of `SCORES` in which differences are given.
        folds: Their number, if each seed has its own fold of the data as its test set.
        trials: The runs that chose the learning rates.
        published: A paper's figure for each model.
        extras: What a paper's report needs besides. In JSON these stand beside the other entries.
    """

    kind: str
    title: str
    data: str
    runs: list[Run]
    class_names: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    controls: list[str] = field(default_factory=list)
    references: dict[str, str] = field(default_factory=dict)
    main_score: str = "test_accuracy"
    folds: int | None = None
    trials: list[Trial] = field(default_factory=list)
    published: dict[str, str] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)

    def by_model(self) -> dict[str, list[Run]]:
        """Groups the runs that count by their model, in order of first appearance."""
        groups: dict[str, list[Run]] = {run.model: [] for run in self.runs}
        for run in self.runs:
            if not (run.result.failed_to_train and run.model in self.controls):
                groups[run.model].append(run)
        return groups

    def write(self, folder: Path) -> None:
        """Writes results.csv, with a row for each run, and then study.json."""
        content = _flattened(self)
        content["trials"] = list(map(vars, self.trials))
        records = [vars(run) | {"result": run.result.to_json()} for run in content.pop("runs")]
        write_csv(folder / "results.csv", [_csv_row(run) for run in self.runs])
        write_json(folder / "study.json", {"study": content.pop("kind"), **content, "records": records})

    @classmethod
    def read(cls, path: str | Path) -> "Study":
        """Reads a study.json of any format version so far.

        Raises:
            ValueError: If the file is damaged or has no runs.
        """
        content = read_json(path)
        del content["format_version"]
        if not content.get("records"):
            raise ValueError(f"{path}: has no runs")
        try:
            content |= {
                "kind": content.pop("study"),
                "runs": list(map(Run.from_json, content.pop("records"))),
                "trials": [Trial(**each) for each in content.get("trials", ())],
            }
            return cls(**_with_extras(cls, content))
        except (KeyError, TypeError, AttributeError) as error:
            raise incomplete(path, error) from error


def incomplete(path: str | Path, error: Exception) -> ValueError:
    """Returns the error for a study.json that lacks an entry."""
    return ValueError(f"{path}: not a complete study ({type(error).__name__}: {error})")


def _flattened(item: Result | Study) -> dict[str, Any]:
    return {name: value for name, value in vars(item).items() if name != "extras"} | item.extras


def _with_extras(kind: type, content: Mapping[str, Any]) -> dict[str, Any]:
    known = {each.name for each in fields(kind)}
    extras = {name: value for name, value in content.items() if name not in known}
    return {name: content[name] for name in known & content.keys()} | {"extras": extras}


def _csv_row(run: Run) -> dict[str, Any]:
    entries = run.task | run.result.to_json()
    plain = {name: value for name, value in entries.items() if not isinstance(value, dict | list | None)}
    return plain | {"seconds": round(run.seconds, 2), "peak_memory_mb": run.peak_memory_mb}
