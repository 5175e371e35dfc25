"""Long work names its stages here. The command line shows them, and a program may add a logging handler of its own."""

import logging

LOGGER = logging.getLogger("regrow.progress")


def progress(stage: str) -> None:
    LOGGER.debug(stage.encode(errors="backslashreplace").decode())  # a file's name may be in no encoding
