"""Starts TensorFlow for a command: with the right Keras, and without its chatter."""

import atexit
import gc
import os
import re
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from importlib import import_module

# TensorFlow prints these before its logging is set up, so TF_CPP_MIN_LOG_LEVEL does not stop them.
_CHATTER = re.compile(
    r"WARNING: All log messages before absl::InitializeLog|[IW]\d{4} \d\d:|.*Unable to register cu\w+ factory"
)


def start(arguments: Namespace) -> None:
    """Imports TensorFlow, if it is needed and not there yet, and then the modules named by `--import`."""
    if arguments.command != "report" and "tensorflow" not in sys.modules:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        # The commands feed their models through tf.data. What they save loads under any back end.
        os.environ["KERAS_BACKEND"] = "tensorflow"
        if arguments.command == "qcnn" and arguments.settings.backend == "tfq":
            os.environ["TF_USE_LEGACY_KERAS"] = "1"
        with without_chatter(), _lasting_objects():
            import tensorflow as tf

            # The first op reports that there is no GPU.
            tf.ones(1)
        tf.get_logger().setLevel("ERROR")
    for module in getattr(arguments, "imports", ()):
        import_module(module)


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
