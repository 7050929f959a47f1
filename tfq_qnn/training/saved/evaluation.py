"""Finds the images to test a saved model on."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tfq_qnn.data import Dataset, Split
from tfq_qnn.files import read_json
from tfq_qnn.training.datasets import copies_note, sample
from tfq_qnn.training.saved.model import SavedModel
from tfq_qnn.training.saved.splits import SPLITS_FILE, SplitRecord, joined
from tfq_qnn.training.settings import QuanvSettings, Settings

# A description gives the size of each split before any limit.
_FULL_SIZES = re.compile(r": ([\d,]+) training(?:, ([\d,]+) validation.*?)? and ([\d,]+) test")


@dataclass(frozen=True)
class TrainingRun:
    """What the files beside a model say about its training.

    Attributes:
        description: That of its data.
        record: Which images those were. A run of format 1 has none.
    """

    settings: Settings
    description: str
    record: SplitRecord | None

    @classmethod
    def beside(
        cls, saved: SavedModel, read_settings: Callable[[str, Mapping[str, Any]], Settings]
    ) -> "TrainingRun | None":
        """Returns the run, if its metrics.json lies beside the model. `read_settings` is like `from_json`."""
        path, splits = saved.path.with_name("metrics.json"), saved.path.with_name(SPLITS_FILE)
        if saved.path.name != "model.keras" or not path.is_file():
            return None
        metrics = read_json(path)
        try:
            settings = read_settings(metrics["family"], metrics["settings"])
            description = str(metrics["data"])
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise ValueError(f"{path}: its settings are damaged ({type(error).__name__}: {error})") from error
        return cls(settings, description, SplitRecord.read(splits) if splits.is_file() else None)


def images_to_test(
    saved: SavedModel, run: TrainingRun | None, source: str | None, limit: int | None, reading: dict[str, Any]
) -> tuple[Split, str]:
    """Returns the run's own test images or those of `source`, and a line that describes them.

    Args:
        saved: The model.
        run: Its training, if that is known.
        source: Other data. Their test split is taken, or all of them if they have none.
        limit: The most images to return. It takes the place of the run's own limit.
        reading: The `DataFormat` settings that the user gave.
    """
    if source is not None:
        test, facts = _other_images(saved, run, source, reading)
    elif run is not None:
        test, facts = _own_images(saved, run, limit, reading)
    else:
        raise ValueError(f"{saved.path}: no metrics.json beside it says what it was trained on; give --data")
    if limit is not None and limit < len(test):
        test = sample(test, limit)
        facts.append(f"limited to {len(test):,}")
    if run is not None and run.record is not None and (count := run.record.is_seen(test).sum()):
        facts.append(copies_note(count))
    return test, "; ".join(facts)


def _own_images(
    saved: SavedModel, run: TrainingRun, limit: int | None, reading: dict[str, Any]
) -> tuple[Split, list[str]]:
    data = _load(saved, replace(run.settings, limit=None), reading)
    record = run.record or _recovered(saved, run, reading)
    test = record.find_test(data)
    if not len(test):
        raise ValueError(f"{run.settings.data}: no longer holds the run's test images; give --data")
    facts = [f"{len(test):,} of the training run's {len(record.test):,} test images, in {data.name}"]
    spare = data.test.take(~(record.is_seen(data.test) | record.is_tested(data.test)))
    if limit is not None and limit > len(test) and len(spare):
        spare = sample(spare, limit - len(test))
        test = joined([test, spare])
        facts.append(f"and {len(spare):,} more that it did not use")
    return test, facts


def _recovered(saved: SavedModel, run: TrainingRun, reading: dict[str, Any]) -> SplitRecord:
    """Splits the data again, which gives the run's images only if they have not changed."""
    data = _load(saved, run.settings, reading)
    if _FULL_SIZES.findall(data.description) != _FULL_SIZES.findall(run.description):
        raise ValueError(
            f"{run.settings.data}: has changed since training, and no {SPLITS_FILE} says which images were "
            "for testing; give --data"
        )
    return SplitRecord.of(data)


def _other_images(
    saved: SavedModel, run: TrainingRun | None, source: str, reading: dict[str, Any]
) -> tuple[Split, list[str]]:
    settings = run.settings if run else QuanvSettings()
    # How the run's files were read holds only for files of the same kind.
    settings = replace(
        settings,
        data=source,
        limit=None,
        white_level=saved.inputs.white_level if Path(source).expanduser().is_dir() else None,
        label_column=settings.label_column if saved.inputs.scaling else None,
    )
    # The built-in digits have a fixed test set, although it is not stored apart.
    data = _load(saved, settings, reading, whole=source != "digits")
    if settings.white_level and data.white_level:
        data = _load(saved, replace(settings, white_level=None), reading, whole=True)
    # Bytes that stay within the run's own level, such as 0 to 16, are not dark ones.
    level = run.settings.white_level if run else None
    if (
        level
        and data.white_level
        and round(data.test.images.max() * data.white_level) <= level < data.white_level
    ):
        data = _load(saved, replace(settings, white_level=level), reading, whole=True)
    if run is None or run.record is None:
        return data.test, [
            data.description,
            f"without a {SPLITS_FILE}, training images among them go unnoticed",
        ]
    is_new = run.record.is_tested(data.test) | ~run.record.is_seen(data.test)
    if not is_new.any():
        raise ValueError(f"{source}: the model was trained on all of these images, so they cannot test it")
    left_out = [] if is_new.all() else [f"{(~is_new).sum():,} that the model was trained on are left out"]
    return data.test.take(is_new), [data.description, *left_out]


def _load(saved: SavedModel, settings: Settings, reading: dict[str, Any], **options: Any) -> Dataset:
    if saved.inputs.scaling is not None:
        options["features"] = saved.inputs.scaling
    elif len(saved.input_shape) == 3:
        options["image_shape"] = saved.input_shape
    data = replace(settings.updated(**reading), classes=saved.class_names).load_data(**options)
    if data.test.images.shape[1:] != saved.input_shape:
        raise ValueError(
            f"{saved.path}: takes images of shape {saved.input_shape}, but the data's are "
            f"{data.test.images.shape[1:]}"
        )
    return data
