"""Loads what a command needs, and no more: the right Keras, and none of TensorFlow's chatter."""

import atexit
import gc
import os
import pkgutil
import re
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stderr
from importlib import import_module
from importlib.util import find_spec

# TensorFlow prints these before its logging is set up, so TF_CPP_MIN_LOG_LEVEL does not stop them.
_CHATTER = re.compile(
    r"WARNING: All log messages before absl::InitializeLog|[IW]\d{4} \d\d:|.*Unable to register cu\w+ factory"
)
# Keras imports these if they are installed, for features that no command has. That takes a second.
_OPTIONAL = ("scipy.signal", "sklearn")


def load_handler(arguments: Namespace, *, owns_process: bool) -> Callable[[Namespace], None]:
    """Imports Keras, the modules named by `--import` and the command's function, which it returns.

    Args:
        arguments: The parsed command line.
        owns_process: Whether nothing runs after the command, so that it may set Keras up for itself alone.
    """
    with _lasting_objects() if owns_process else nullcontext():
        if owns_process and _only_runs_a_trained_model(arguments):
            _start_numpy_keras()
        elif arguments.command != "report" and "tensorflow" not in sys.modules:
            with _as_if_missing(*_OPTIONAL, "jax") if owns_process else nullcontext():
                _start_tensorflow(keras_2=arguments.command == "qcnn" and arguments.settings.backend == "tfq")
        for module in getattr(arguments, "imports", ()):
            import_module(module)
        return pkgutil.resolve_name(f"{__package__}.{arguments.handler}")


def _only_runs_a_trained_model(arguments: Namespace) -> bool:
    """Whether NumPy will do. A model or a module of the user's own may need TensorFlow."""
    if arguments.command not in ("predict", "draw", "export") or arguments.imports:
        return False
    model = arguments.model / "model.keras" if arguments.model.is_dir() else arguments.model
    is_from_a_run = model.name == "model.keras" and model.with_name("metrics.json").is_file()
    # Keras's NumPy back end leaves its pooling to JAX.
    return is_from_a_run and "tensorflow" not in sys.modules and find_spec("jax") is not None


def _start_numpy_keras() -> None:
    os.environ |= {"KERAS_BACKEND": "numpy", "JAX_PLATFORMS": "cpu"}
    os.environ.pop("TF_USE_LEGACY_KERAS", None)
    # Keras would load it as soon as it opens a file.
    sys.modules["tensorflow"] = None  # type: ignore[assignment]
    with _as_if_missing(*_OPTIONAL):
        import_module("keras")


def _start_tensorflow(keras_2: bool) -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # The commands train in TensorFlow's graphs. What they save loads under any back end.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if keras_2:
        os.environ["TF_USE_LEGACY_KERAS"] = "1"
    with without_chatter():
        import tensorflow as tf

        # The first op reports that there is no GPU.
        tf.ones(1)
    tf.get_logger().setLevel("ERROR")


@contextmanager
def _as_if_missing(*modules: str) -> Iterator[None]:
    """Makes the import of these modules fail during the block, unless they are loaded already."""
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules |= dict.fromkeys(hidden)  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def _lasting_objects() -> Iterator[None]:
    """Keeps the garbage collector from walking what the block makes, now and at exit: two seconds' work."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


@contextmanager
def without_chatter() -> Iterator[None]:
    """Holds back what native code and child processes write to stderr, and then prints all but the chatter.

    What Python writes in this process, such as a progress bar, appears at once.
    """
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as held, ExitStack() as stack:
        if sys.stderr is sys.__stderr__:
            # Never closed, because a logging handler made meanwhile keeps writing to it.
            stack.enter_context(redirect_stderr(os.fdopen(os.dup(original), "w", buffering=1)))
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
            held.seek(0)
            sys.stderr.writelines(line for line in held if not _CHATTER.match(line))
