"""Wall time and peak memory, on Linux."""

import subprocess
import sys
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
    megabytes: float


def run_command(command, **options):
    """The cost of a whole process."""
    launcher = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    seconds, kibibytes = subprocess.run(launcher, check=True, stdout=subprocess.PIPE, **options).stdout.split()
    return Cost(float(seconds), int(kibibytes) * 1024 / 1e6)
