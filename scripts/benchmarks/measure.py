"""Wall time and peak memory, on Linux."""

import ctypes
import gc
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# A child starts with its parent's peak memory, so a small process in between launches the command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None = None


def run_command(command, **options):
    """The cost of a whole process."""
    launcher = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    seconds, kibibytes = subprocess.run(launcher, check=True, stdout=subprocess.PIPE, **options).stdout.split()
    return Cost(float(seconds), int(kibibytes) * 1024 / 1e6)


def run_call(call):
    """The cost of a call in this process. Its memory is the peak above what was held before."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_megabytes()
    seconds = time_call(call)
    return Cost(seconds, peak_megabytes() - before)


def time_call(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def peak_megabytes(process="self"):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) * 1024 / 1e6
