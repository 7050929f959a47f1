"""Compiles functions with Numba, once for an installation."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event


class _Notice(event.Listener):
    """Explains the one long wait of a new installation."""

    is_given = False

    def on_start(self, started: Any) -> None:
        if not self.is_given and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.is_given = True
            print("tfq_qnn: compiling the simulator, once for this installation", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def compiled(function: Callable[..., Any]) -> Any:
    """Returns the function as machine code that releases the GIL.

    Numba caches it beside the source or, if that folder is read-only, in the user's cache folder.
    """
    # Numba notices changes only in the function's own file, and not in those that it calls.
    sources = sorted(Path(inspect.getfile(function)).parent.glob("*.py"))
    function.__qualname__ += "_" + hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # No folder can be written at all.
        return numba.njit(function, nogil=True, error_model="numpy")


def helper(function: Callable[..., Any]) -> Any:
    """Marks a function that only compiled ones call. It is cached with them, and must allocate nothing."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(function, error_model="numpy", fastmath={"contract"}, **options)


def inlined(function: Callable[..., Any]) -> Any:
    """A large helper with one caller. Apart from it, its code would be optimised twice."""
    return numba.njit(function, inline="always")
