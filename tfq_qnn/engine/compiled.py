"""Compiles functions with Numba, once for an installation."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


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
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(function, error_model="numpy", fastmath={"contract"}, **options)
