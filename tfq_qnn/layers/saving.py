"""Loads saved models without running code from them.

Keras's safe mode is not enough: some versions import any module that a config names, and unpickle weights.
So a file may name only Keras's own building blocks, and objects that the program has registered or passed.
"""

import inspect
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .framework import keras

_KERAS = ("keras", "tf_keras")
_PUBLIC = (
    *("", "activations", "constraints", "dtype_policies", "initializers", "layers", "losses", "metrics"),
    *("mixed_precision", "models", "ops", "optimizers", "regularizers"),
)
_TORCH_OPTIMIZERS = "keras.src.backend.torch.optimizers."
_DATA = ("__bytes__", "__ellipsis__", "__keras_tensor__", "__numpy__", "__slice__", "__tensor__", "__tuple__")
# These layers hold a program, or call whichever method their config names.
_PROGRAMS = frozenset(
    {
        *("ClassMethod", "InstanceMethod", "InstanceProperty", "TensorFlowOpLayer"),
        *("FlaxLayer", "JaxLayer", "TFSMLayer", "TorchModuleWrapper"),
    }
)
# Keras 2 makes a layer of each TensorFlow function in a functional model.
_OP_LAYERS = ("TFOpLambda", "SlicingOpLambda")
_OP_FAMILIES = ("__operators__.", "linalg.", "math.", "nn.")
_OPS = (
    *("cast", "clip_by_value", "compat.v1.gather", "compat.v1.shape", "compat.v1.squeeze"),
    *(
        "compat.v1.transpose",
        "concat",
        "expand_dims",
        "identity",
        "reshape",
        "split",
        "stack",
        "tile",
        "where",
    ),
)


def load_model(path: str | Path, **options: Any) -> Any:
    """Loads a `.keras` file that may hold this package's layers. It never runs code from the file.

    Args:
        path: The file. The older formats are refused, because loading them can run code.
        **options: Keras's `custom_objects` and `compile`.

    Raises:
        ValueError: The file is damaged, needs the other major version of Keras, holds code, or names a
            class or function that is neither one of Keras's building blocks, registered, nor in
            `custom_objects`.
    """
    path = Path(path)
    if not options.pop("safe_mode", True):
        raise ValueError(
            "This loader is always safe. For a file that you trust, use keras.models.load_model."
        )
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file")
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise ValueError(f"{path}: not a whole .keras file")
    own = options.pop("custom_objects", None) or {}
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            objects = list(_objects(json.loads(archive.read("config.json"))))
            metadata = json.loads(archive.read("metadata.json")) if "metadata.json" in names else {}
        mismatch = _version_mismatch(metadata)
        own = {**_portable_optimizers(objects), **own}
        unknown = next(filter(None, map(_Known(own).find_unknown, objects)), None)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path}: not a whole .keras file ({error})") from None
    if "model.weights.npz" in names:
        raise ValueError(f"{path}: its weights are pickled, and so could run code. Save it with model.save.")
    if unknown and mismatch:
        raise ValueError(f"{path}: {mismatch}")
    if unknown:
        raise ValueError(
            f"{path}: loading {unknown} could run code. If it is a class or named function of your own, "
            "register it with @keras.utils.register_keras_serializable() or pass it in `custom_objects`."
        )
    try:
        return keras.models.load_model(path, custom_objects=own, safe_mode=True, **options)
    except Exception as error:
        if mismatch:
            raise ValueError(f"{path}: {mismatch}") from error
        raise


def _version_mismatch(metadata: dict[str, Any]) -> str | None:
    """Says how to load a file from the other major version of Keras, which reads only some of them."""
    saved, running = str(metadata.get("keras_version"))[0], "3" if hasattr(keras, "ops") else "2"
    if {saved, running} != {"2", "3"}:
        return None
    remedy = "Set TF_USE_LEGACY_KERAS=1" if saved == "2" else "Unset TF_USE_LEGACY_KERAS"
    return f"it was saved by Keras {saved}, and this is Keras {running}. {remedy} before Keras is imported."


def _portable_optimizers(objects: list[dict[str, Any]]) -> dict[str, type]:
    """Under PyTorch, Keras saves an optimiser as a private class that no other back end can run."""
    public = dict(inspect.getmembers(keras.optimizers, inspect.isclass))
    names = {node["class_name"] for node in objects if str(node.get("module")).startswith(_TORCH_OPTIMIZERS)}
    return {name: public[name] for name in names & public.keys()}


def _objects(node: Any) -> Iterator[dict[str, Any]]:
    """Every part of a config that Keras could turn into an object."""
    if isinstance(node, dict) and "class_name" in node:
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _objects(child)


class _Known:
    """The classes and functions that a file may name."""

    def __init__(self, custom_objects: Mapping[str, Any]) -> None:
        self._custom_objects = custom_objects
        bases = (
            getattr(keras, "Operation", keras.layers.Layer),
            keras.constraints.Constraint,
            keras.initializers.Initializer,
            keras.losses.Loss,
            keras.metrics.Metric,
            keras.mixed_precision.Policy,
            keras.optimizers.schedules.LearningRateSchedule,
            keras.regularizers.Regularizer,
            keras.optimizers.Optimizer,
        )
        classes = {kind for base in bases for kind in _family(base) if kind.__name__ not in _PROGRAMS}
        spaces = [keras.activations, keras.losses, keras.metrics, getattr(keras, "ops", None)]
        self._classes = _homes(classes)
        self._functions = _homes(
            {each for space in spaces for _, each in inspect.getmembers(space, inspect.isfunction)}
        )
        for name in ("deserialize", "get", "serialize"):
            self._functions.pop(name, None)

    def find_unknown(self, node: dict[str, Any]) -> str | None:
        """Describes what `node` would load, unless that is allowed."""
        kind, config, module = node["class_name"], node.get("config", {}), node.get("module")
        if kind in _DATA:
            return None
        if kind == "__lambda__":
            return "a Python lambda"
        name = config if kind == "function" else kind
        alias = node.get("registered_name", kind)
        if self._is_registered(name if kind == "function" else alias):
            return None
        homes = (self._functions if kind == "function" else self._classes).get(name)
        if not homes or alias not in (None, kind, name) or not _is_home(module, homes):
            return f"{name!r} from the module {module!r}"
        if kind in _OP_LAYERS and not (
            config["function"].startswith(_OP_FAMILIES) or config["function"] in _OPS
        ):
            return f"the TensorFlow function {config['function']!r}"
        if kind == "Lambda":  # Keras 2 stores a function by name or as bytecode, and says which.
            for field in ("function", "output_shape", "mask"):
                form, value = config.get(f"{field}_type", "raw"), config.get(field)
                if form == "lambda":
                    return "a Python lambda"
                if form != "raw" and not isinstance(value, dict) and not self._is_registered(value):
                    return f"the function {value!r}"
        return None

    def _is_registered(self, name: Any) -> bool:
        return (
            isinstance(name, str)
            and keras.utils.get_registered_object(name, self._custom_objects) is not None
        )


def _family(kind: type) -> set[type]:
    return {kind}.union(*map(_family, kind.__subclasses__()))


def _homes(objects: set[Any]) -> dict[str, set[str]]:
    """Maps the name of each of Keras's own objects to the modules that define one, less the package."""
    homes: dict[str, set[str]] = {}
    for each in objects:
        package, _, module = each.__module__.partition(".")
        if package in _KERAS:
            homes.setdefault(each.__name__, set()).add(module)
    return homes


def _is_home(module: str | None, homes: set[str]) -> bool:
    """Whether Keras would look for a name only among its public ones, or where that name is defined."""
    if module in (None, "builtins"):
        return True
    package, _, rest = str(module).partition(".")
    return package in _KERAS and (rest in homes or rest.partition(".")[0] in _PUBLIC)
