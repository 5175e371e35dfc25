"""Choose the command, and turn what the user can put right into one line and a non-zero exit."""

import importlib
import os
import sys

from regrow.cli.status import listen, one_line, say
from regrow.errors import RegrowError

COMMANDS = {
    "segment": "split a scan into segments: regrow segment SCAN -o OUT",
    "edit": "correct a scan's segments in the browser: regrow edit SCAN -o OUT",
    "export": "turn a labelled cloud or mesh into any output of segment: regrow export LABELLED -o OUT",
    "classify": "name objects: regrow classify PATH... -o OUT.csv",
    "classes": "list, name, merge or drop a classifier's classes",
    "train": "train an agent; takes Hydra overrides, and -m to sweep",
    "evaluate": "score an agent on labelled scenes; takes Hydra overrides",
    "compare": "compare runs or sweeps, with intervals: regrow compare RUN_OR_SWEEP... -o FOLDER",
    "generate": "write generated scenes to a folder; takes Hydra overrides",
    "train-classifier": "train a classifier on one folder per class; takes Hydra overrides, and -m to sweep",
    "evaluate-classifier": "compare descriptors, orders and agents by accuracy and time; takes Hydra overrides",
}
USAGE = "\n".join(
    [
        "usage: regrow COMMAND [ARGUMENTS]\n",
        *(f"  {name:21}{purpose}" for name, purpose in COMMANDS.items()),
        "\nregrow COMMAND --help lists a command's options.",
    ]
)


def main() -> None:
    command, *arguments = sys.argv[1:] or ["--help"]
    # torch's idle threads otherwise spin for milliseconds, on the cores that the compiled kernels need next.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    listen()
    try:
        if command in ("-h", "--help"):
            print(USAGE)
        elif command == "--version":
            print("regrow", importlib.import_module("importlib.metadata").version("regrow"))
        elif command in COMMANDS:
            importlib.import_module(f"regrow.cli.{command.replace('-', '_')}").main(arguments)
        else:
            raise RegrowError(f"unknown command {command!r}: choose from {', '.join(COMMANDS)}")
    except RegrowError as error:
        sys.exit(f"regrow: {one_line(error)}")
    except KeyboardInterrupt:
        say("interrupted")
        sys.exit(130)
