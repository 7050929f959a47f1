"""The `tfq-qnn` command. A command's module, and with it TensorFlow, loads only once its arguments parse."""

import io
import os
import re
import sys
import warnings
from collections.abc import Sequence

from tfq_qnn.cli.parser import parse
from tfq_qnn.cli.startup import load_handler

_INTERRUPTED = 130
# Keras wraps a layer's message in a report on the call, and sets it in bold.
_KERAS_CAUSE = re.compile(r".*\x1b\[1m(.*?)\x1b\[0m", re.DOTALL)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status.

    Args:
        argv: The arguments after the program's name; those of this process by default.
    """
    try:
        arguments = parse(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    # A class name that the terminal's encoding lacks must not end a run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **how: _say("warning", message)
            load_handler(arguments, owns_process=argv is None)(arguments)
    except _expected_errors() as error:
        if os.environ.get("TFQ_QNN_TRACEBACK"):
            raise
        _say("error", error)
        return 1
    except KeyboardInterrupt:
        advice = "; the same command resumes" if getattr(arguments, "resumes", False) else ""
        print(f"\ntfq-qnn: interrupted{advice}", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _expected_errors() -> tuple[type[Exception], ...]:
    """What bad input or a lack of memory raises. Anything else is a fault, and keeps its traceback."""
    tf = sys.modules.get("tensorflow")
    return ValueError, OSError, ImportError, MemoryError, *([tf.errors.ResourceExhaustedError] if tf else [])


def _say(kind: str, problem: object) -> None:
    if isinstance(problem, OSError) and problem.filename:
        problem = f"{problem.filename}: {problem.strerror}"
    elif cause := _KERAS_CAUSE.match(str(problem)):
        problem = cause[1]
    print(f"tfq-qnn: {kind}: {' '.join(str(problem).split()) or type(problem).__name__}", file=sys.stderr)
