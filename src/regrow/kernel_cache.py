"""numba's cache of compiled code, made safe against edits in other files, kills and a second process.

numba checks only a kernel's own file, although the code holds its callees and the constants that it imports. It also
writes an index before the numbered file that the index names, so a kill or a race can pair it with other code.
"""

import hashlib
import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile


class KernelCache(FunctionCache):
    """Raises RuntimeError where there is no folder to write to. `options` are the compiler's."""

    def __init__(self, function: Any, options: object) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, function, options)


class _CheckedFiles(IndexDataCacheFile):
    """Each entry says what it was compiled from. One that is damaged, or not the one asked for, is a miss."""

    def __init__(self, folder: str, name: str, function: Any, options: object) -> None:
        super().__init__(folder, name, None)
        self.function, self.options = function, options
        del self._source_stamp

    @cached_property
    def _source_stamp(self) -> str:
        """Taken on first use, when the callees further down the module exist too."""
        parts = _ingredients(self.function, {"regrow", _package(self.function.__module__)}, set())
        return hashlib.sha256(repr([numba.__version__, self.options, *parts]).encode()).hexdigest()

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            stamp, saved_key, code = super().load(key)
            if (stamp, saved_key) == (self._source_stamp, key):
                return code
        return None

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only another compilation
            super().save(key, (self._source_stamp, key, data))

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}


def _ingredients(value: Any, packages: set[str], seen: set[object]) -> Iterator[object]:
    """Yield plain data that changes whenever `value` does, or anything in `packages` that it refers to."""
    value = inspect.unwrap(value)  # kernels and intrinsics wrap plain functions
    inner: list[Any] = []
    if isinstance(value, FunctionType | type):
        yield value.__qualname__
        if value not in seen and _package(value.__module__) in packages:
            seen.add(value)
            # The annotations lead to the named tuples among the arguments, whose fields are compiled to positions.
            inner += inspect.get_annotations(value).items()
            if isinstance(value, FunctionType):
                inner += [value.__code__, value.__defaults__, *_outer_values(value, packages)]
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        inner += value.co_consts
    elif isinstance(value, tuple | list):
        yield len(value)
        inner += value
    elif isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, value.tobytes()
    elif not isinstance(value, ModuleType):
        yield repr(value)
    for part in inner:
        yield from _ingredients(part, packages, seen)


def _outer_values(function: FunctionType, packages: set[str]) -> list[Any]:
    """What a function may read from its closure, from its module, and from the modules of `packages` that it names."""
    names = list(_names(function.__code__))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [value for value in values if isinstance(value, ModuleType) and _package(value.__name__) in packages]
    values += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    return values + [cell.cell_contents for cell in function.__closure__ or ()]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _package(module: str) -> str:
    return module.partition(".")[0]
