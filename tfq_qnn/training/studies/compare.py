"""Sets a quantum model beside the controls that show whether its quantum part helps."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from tfq_qnn.data import Dataset
from tfq_qnn.report.study import Run, Study, Trial
from tfq_qnn.runs import LocalPool
from tfq_qnn.training.datasets import can_choose
from tfq_qnn.training.models import build
from tfq_qnn.training.outputs.provenance import versions
from tfq_qnn.training.settings import Comparison, QCNNSettings, Settings
from tfq_qnn.training.studies.contenders import Contender, Scheduler

_RATE_FACTORS = (0.25, 1, 4)


def load_first_split(settings: Settings, comparison: Comparison) -> Dataset:
    """Returns the data that all seeds share, or the first fold."""
    return settings.load_data(fold=(0, comparison.folds)) if comparison.folds else settings.load_data()


def compare(settings: Settings, comparison: Comparison, data: Dataset, scheduler: Scheduler) -> Study:
    """Trains the model and each control, with seeds from `settings.seed` upwards, and writes the study.

    Calling it again with the same folder resumes. `data` come from `load_first_split`.
    """
    # A model that cannot be built should fail here, and not once in each worker.
    build(settings, data)
    name = "QCNN" if isinstance(settings, QCNNSettings) else "quanvolution"
    controls = [_control(control, settings) for control in comparison.controls]
    contenders = [Contender(name, "quantum", settings), *controls]
    rates = _learning_rates(settings, comparison, data)
    runs, trials = [], []
    with LocalPool() as pool:
        scheduler = replace(scheduler, pool=pool)
        # Each split has its own search, as one fold's validation images are another's test images.
        for split, seeds in _splits(settings, comparison, data):
            tuned, tried = _search(contenders, rates, seeds[0], split, scheduler)
            runs += scheduler.train(tuned, seeds, split)
            trials += tried
    study = Study(
        kind="compare",
        title=f"A {name} and its controls on {data.name}",
        data=data.description + ("; each other fold is tested likewise" if comparison.folds else ""),
        runs=[run for each in contenders for run in runs if run.model == each.label],
        class_names=list(data.class_names),
        settings=asdict(settings),
        versions=versions(),
        controls=[control.label for control in controls],
        main_score="test_balanced_accuracy" if settings.balance else "test_accuracy",
        folds=comparison.folds,
        trials=trials,
    )
    study.write(scheduler.folder)
    return study


def _control(control: str, settings: Settings) -> Contender:
    if control == "frozen":
        if isinstance(settings, QCNNSettings):
            # Only the readout is left to learn. It starts undecided, as the circuit will not adapt to it.
            settings = replace(
                settings,
                train_readout=True,
                normalise=not settings.reads_probabilities,
                logit_scale=0.01,
                loss="cross_entropy",
            )
        return Contender("frozen circuit", "quantum", replace(settings, frozen=True))
    if control == "no-entanglement":
        return Contender("no entanglement", "quantum", replace(settings, entangle=False))
    if control == "classical":
        return Contender("classical network", "matched", settings)
    if control == "logistic":
        return Contender("logistic regression", "logistic", settings)
    raise ValueError(f"unknown control {control!r}")


def _splits(
    settings: Settings, comparison: Comparison, first: Dataset
) -> Iterator[tuple[Dataset, list[int]]]:
    """Yields each split of the data with the seeds to run on it."""
    seed, folds = settings.seed, comparison.folds
    if folds is None:
        yield first, list(range(seed, seed + comparison.seeds))
        return
    for fold in range(folds):
        yield settings.load_data(fold=(fold, folds)) if fold else first, [seed + fold]


def _learning_rates(settings: Settings, comparison: Comparison, data: Dataset) -> Sequence[float]:
    if comparison.learning_rates is None:
        return [settings.learning_rate * factor for factor in (_RATE_FACTORS if can_choose(data) else [1])]
    if len(comparison.learning_rates) > 1 and not can_choose(data):
        raise ValueError("--learning-rates needs validation images, apart from the test images, to choose by")
    return comparison.learning_rates


def _search(
    contenders: list[Contender], rates: Sequence[float], seed: int, data: Dataset, scheduler: Scheduler
) -> tuple[list[Contender], list[Trial]]:
    """Returns each contender with its best learning rate, and the trials."""
    candidates = [
        replace(each, settings=replace(each.settings, learning_rate=rate))
        for each in contenders
        for rate in rates[: 1 if each.kind == "logistic" else None]
    ]
    if len(rates) == 1:
        return candidates, []
    tuned, rows = [], []
    trials = list(zip(candidates, scheduler.train(candidates, [seed], data), strict=True))
    for contender in contenders:
        own = [(candidate, run) for candidate, run in trials if run.model == contender.label]
        best = max(own, key=lambda trial: _merit(*trial))[0]
        tuned.append(best)
        rows += [_trial(each, run, chosen=each is best) for each, run in own if len(own) > 1]
    return tuned, rows


def _validation_score(contender: Contender, run: Run) -> float:
    balanced, plain = run.result.validation_balanced_accuracy, run.result.validation_accuracy
    return round((balanced if contender.settings.balance else plain) or 0, 5)


def _merit(contender: Contender, run: Run) -> tuple[float, ...]:
    return (
        not run.result.failed_to_train,
        _validation_score(contender, run),
        -(run.result.validation_loss or 0),
    )


def _trial(contender: Contender, run: Run, chosen: bool) -> Trial:
    return Trial(
        model=run.model,
        seed=run.seed,
        learning_rate=contender.settings.learning_rate,
        validation_score=_validation_score(contender, run),
        validation_loss=run.result.validation_loss,
        chosen=chosen,
    )
