"""What the commands for a person with a scan share. They take ordinary flags: paths hold spaces, commas and `=`."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from regrow.cli.status import one_line, say
from regrow.errors import RegrowError, naming


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RegrowError(f"{message} (see {self.prog} --help)")

    def parse(self, arguments: list[str]) -> argparse.Namespace:
        """Files may stand anywhere among the flags, and after `--` may start with a dash, which argparse loses."""
        # argparse would take the value in `--up -y` for another option.
        if "--up" in arguments[:-1]:
            at = arguments.index("--up")
            arguments = [*arguments[:at], f"--up={arguments[at + 1]}", *arguments[at + 2 :]]
        end = arguments.index("--") if "--" in arguments else len(arguments)
        files = [f"./{name}" if name.startswith("-") else name for name in arguments[end + 1 :]]
        return self.parse_intermixed_args([*arguments[:end], *files])


def input_files(paths: Iterable[Path], leave_out: Iterable[Path] = ()) -> list[Path]:
    """Each file once. A folder stands for the files in and below it that we read, by name.

    Hidden files are passed over there, and so is what lies in `leave_out`, such as a command's own output.
    """
    from regrow.io.files import readable_files

    skipped = {path.resolve() for path in leave_out}
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        with naming(path):
            if path.is_dir():
                found = [
                    path / file
                    for file in readable_files(path)
                    if not any((path / part).resolve() in skipped for part in (file, *file.parents[:-1]))
                ]
                if not found:
                    raise RegrowError("this folder holds no file of a format that regrow reads")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def report_error(error: RegrowError) -> None:
    say(one_line(error))
