"""Run the `regrow` command inside the test process, which spares importing torch again."""

import sys
from unittest import mock

import pytest

from regrow.cli.main import main


def succeed(*arguments):
    with mock.patch.object(sys, "argv", ["regrow", *map(str, arguments)]):
        main()


def refusal(*arguments):
    """Return the one line that the command exits with. Python prints it and exits with status 1."""
    with pytest.raises(SystemExit) as stopped:
        succeed(*arguments)
    line = stopped.value.code
    assert isinstance(line, str) and line.startswith("regrow: error: ") and "\n" not in line
    return line
