"""Compiled code is reused exactly when it is still right."""

import importlib
import sys

import numba
import pytest
from numba.core.caching import CacheImpl

CALLEE = """
from typing import NamedTuple
from regrow.parallel import kernel

SHIFT = 1
UNUSED = 5

class Pair(NamedTuple):
    first: int
    second: int

@kernel
def scaled(value):
    return 2 * value
"""
CALLER = """
from own.callee import SHIFT, Pair, scaled
from regrow.parallel import kernel

@kernel
def total(pair: Pair):
    return scaled(pair.first) + SHIFT
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "callee.py").write_text(CALLEE)
    (tmp_path / "own" / "caller.py").write_text(CALLER)
    return tmp_path / "own"


def run(first=10):
    """Import afresh, as a new process would. Return the result, and whether the code came from the cache."""
    for name in ("own", "own.callee", "own.caller"):
        sys.modules.pop(name, None)
    caller = importlib.import_module("own.caller")
    return caller.total(caller.Pair(first=first, second=0)), bool(caller.total.stats.cache_hits)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("2 * value", "3 * value", (31, False)),
        ("SHIFT = 1", "SHIFT = 2", (22, False)),
        ("first: int\n    second: int", "second: int\n    first: int", (21, False)),
        ("UNUSED = 5", "UNUSED = 6", (21, True)),
    ],
)
def test_an_edit_in_another_file_recompiles_only_what_depends_on_it(package, old, new, expected):
    assert run() == (21, False)
    (package / "callee.py").write_text(CALLEE.replace(old, new))
    assert run() == expected


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_entry_is_made_again(package, suffix):
    run()
    for path in package.glob(f"__pycache__/*.{suffix}"):
        path.write_bytes(path.read_bytes()[:100])
    assert [run(), run()] == [(21, False), (21, True)]


def test_code_that_a_racing_process_saved_under_the_same_number_is_not_run(package):
    assert [run(10), run(0.25)] == [(21, False), (1.5, False)]
    for_integers, for_floats = sorted(package.glob("__pycache__/caller.*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert run(0.25) == (1.5, False)


def test_a_kernel_runs_where_no_folder_can_hold_its_code(package, monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert [run(), run()] == [(21, False)] * 2
