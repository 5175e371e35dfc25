"""One thread pool for the compiled kernels.

Kernels are serial and release the GIL. numba's own threading layer is avoided because its OpenMP
runtime resets torch's thread count and kills forked children.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

from regrow.kernel_cache import KernelCache
from regrow.progress import LOGGER

Item = TypeVar("Item")
Output = TypeVar("Output")

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on its first call, and keep the code for later runs."""
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
        compiled._cache = KernelCache(function, _OPTIONS)
    return compiled


@kernel
def largest(values: np.ndarray) -> int:
    """`argmax`, which is slow to compile."""
    best = 0
    for index in range(1, len(values)):
        if values[index] > values[best]:
            best = index
    return best


class _CompileNotice(event.Listener):
    """Says once why the first run is slow. A kernel that comes from the cache sends no event."""

    said = False

    def on_start(self, started: event.Event) -> None:
        dispatcher = started.data["dispatcher"]
        if not self.said and dispatcher.py_func.__module__.startswith("regrow."):
            self.said = True
            kept = dispatcher.stats.cache_path is not None
            when = "on the first run only" if kept else "on every run until NUMBA_CACHE_DIR names a writable folder"
            LOGGER.info("compiling for this machine: up to half a minute, %s", when)

    def on_end(self, ended: event.Event) -> None:
        """One notice covers all."""


event.register("numba:compile", _CompileNotice())


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS where that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # Keyed by process, since a forked child inherits the pool without its threads.
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="regrow")


def spread(work: Callable[[int, int], object], count: int, grain: int = 1) -> None:
    """Call `work(start, stop)` on slices that cover `range(count)`: one per thread, of at least `grain` items."""
    slices = max(1, min(thread_count(), count // grain))
    first, *others = pairwise(count * index // slices for index in range(slices + 1))
    pending = [_pool(os.getpid()).submit(work, *bounds) for bounds in others]
    work(*first)
    for future in pending:
        future.result()


def thread_map(work: Callable[[Item], Output], items: Iterable[Item]) -> Iterable[Output]:
    """Yield `work(item)` in order. It has its own threads, so `work` may call `spread`."""
    with ThreadPoolExecutor(thread_count()) as pool:
        yield from pool.map(work, items)
