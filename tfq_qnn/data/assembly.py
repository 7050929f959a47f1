"""Turns a source into a data set: picks the classes, splits the rows and scales the samples."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from tfq_qnn.data.arrays import join
from tfq_qnn.data.dataset import Dataset, Split
from tfq_qnn.data.features import Scaling
from tfq_qnn.data.source import Request, Source, listing, own_names, pick_classes
from tfq_qnn.data.split_names import SPLITS
from tfq_qnn.data.splitting import FIXED_SEED, ChosenRows, choose_rows
from tfq_qnn.data.states import single_precision
from tfq_qnn.data.white import to_unit, white_level


def make_dataset(source: Source, request: Request) -> Dataset:
    """Returns the data set that `load` describes."""
    origin, parts = source.origin, source.parts
    white = scaling = None
    if source.kind == "pixels" and not source.decoded:
        white = white_level(
            {split: part.samples for split, part in parts.items()}, request.white_level, origin
        )
    if request.fold is not None or (request.whole and "test" not in parts):
        parts = {"train": join(list(parts.values()))}

    stored = source.names or own_names(str(x) for part in parts.values() for x in np.unique(part.labels))
    names = pick_classes(stored, request, origin)
    numbers = {label: number for number, label in enumerate(names)}
    labels = {
        split: np.array([numbers.get(x, -1) for x in part.labels.tolist()]) for split, part in parts.items()
    }
    chosen = choose_rows(labels, list(names.values()), request, source)

    convert: Callable[[np.ndarray], np.ndarray] = np.asarray
    if source.kind == "states":
        convert = single_precision
    elif source.kind == "features":
        scaling = _scaling(parts[chosen["train"].home].samples[chosen["train"].rows], source, request)
        convert = scaling.apply
    elif white is not None:
        convert = partial(to_unit, white=white)
    splits = []
    for home, rows, _ in (chosen[split] for split in SPLITS):
        order = np.random.default_rng(FIXED_SEED).permutation(rows) if source.grouped else rows
        part = parts[home].take(order)
        splits.append(Split(convert(part.samples), labels[home][order], part.couplings))

    facts = [*source.notes, _form(source)]
    if (divisor := white or request.white_level or 1) != 1:
        facts.append(f"pixels divided by {divisor:g}")
    if request.whole and (left_out := [name for label, name in stored.items() if label not in names]):
        facts.append(f"classes left out: {listing(left_out)}")
    description = (
        f"{origin} ({'; '.join(facts)}), classes {listing(names.values())}: {_sizes(chosen, source)}"
    )
    train, validation, test = splits
    return Dataset(
        train,
        validation,
        test,
        class_names=tuple(names.values()),
        name=Path(origin).resolve().stem,
        description=description,
        kind=source.kind,
        mnist_digits=source.mnist_digits,
        white_level=white,
        scaling=scaling,
        own_splits=tuple(sorted(parts)),
    )


def _scaling(training_rows: np.ndarray, source: Source, request: Request) -> Scaling:
    if isinstance(request.features, Scaling):
        return request.features
    if not len(training_rows):
        raise ValueError(
            f"{source.origin}: has no training rows to scale by; give the training data's scaling as features"
        )
    return Scaling.fit(training_rows, source.columns)


def _form(source: Source) -> str:
    shape = next(iter(source.parts.values())).samples.shape[1:]
    if source.kind == "states":
        return f"states of {shape[0].bit_length() - 1} qubits"
    if source.kind == "features":
        return f"{shape[0]:,} features, scaled to their range on the training rows"
    return f"{'x'.join(map(str, shape))} images"


def _sizes(chosen: dict[str, ChosenRows], source: Source) -> str:
    train, validation, test = (chosen[split] for split in SPLITS)
    tested = f"{len(test.rows):,} test {source.noun} ({test.how})"
    if not len(train.rows):
        return tested
    return (
        f"{len(train.rows):,} training, {len(validation.rows):,} validation ({validation.how}) and {tested}"
    )
