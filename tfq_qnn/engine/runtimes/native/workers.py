"""The threads and the scratch memory that all plans share.

Numba's own thread pools are not all safe under forks or concurrent callers, and a plain one is.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numba
import numpy as np

from .program import aligned_zeros

# Fresh pages cost more than the work on them, so scratch memory up to this size is kept for the next call.
_KEPT_BYTES = 2**30


class Scratch(NamedTuple):
    memory: np.ndarray
    address: int


_spare: list[Scratch] = []


def thread_count() -> int:
    """All the cores that the process may use, or `NUMBA_NUM_THREADS`."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def borrow(size: int) -> Scratch:
    try:
        scratch = _spare.pop()
        if len(scratch.memory) >= size:
            return scratch
        del scratch
    except IndexError:
        pass
    memory = aligned_zeros(size)
    return Scratch(memory, memory.ctypes.data)


def give_back(scratch: Scratch) -> None:
    if not _spare and len(scratch.memory) <= _KEPT_BYTES:
        _spare.append(scratch)


def on_threads(work: Callable[[int], None], count: int, memory: object) -> None:
    """Calls `work(0)` to `work(count - 1)` side by side. The caller does what no thread has begun.

    Each thread holds on to `memory`, which it knows only by address, in case the caller is interrupted.
    """
    if count == 1:
        work(0)
        return
    futures = []
    try:
        for number in range(1, count):
            futures.append(_pool(os.getpid()).submit(lambda number, _: work(number), number, memory))
    except RuntimeError:  # The interpreter is exiting, and starts no more threads.
        pass
    for number in (0, *range(len(futures) + 1, count)):
        work(number)
    for number, future in enumerate(futures, 1):
        if future.cancel():
            work(number)
        else:
            future.result()


def in_blocks(work: Callable[[slice], None], count: int, size: int) -> None:
    """Shares out `range(count)` in slices of `size`, for NumPy's work around a plan."""
    starts = range(0, count, size)
    waiting = iter(starts)

    def take_turns(_: int) -> None:
        for start in waiting:
            work(slice(start, start + size))

    on_threads(take_turns, max(min(thread_count(), len(starts)), 1), None)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, and gets a pool of its own."""
    return ThreadPoolExecutor(max(thread_count() - 1, 1), "tfq_qnn")
