"""What the command line needs before Hydra reads it, whose grammar would take paths apart."""

import os
import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from regrow.io.model_file import is_built_in
from regrow.training.settings import SCENE_PATHS

PATHS = (
    *SCENE_PATHS,
    "model",
    "vision_model",
    "init",
    "resume",
    "output",
    "cache_dir",
    "dir",
)  # the last parts of their keys
REQUEUES = 1000  # of a submitit job that runs out of time; with its own default of none, a run ends after an hour


def for_hydra(arguments: list[str]) -> list[str]:
    """Quote the paths, and let `scenes.path` stand for a folder of scenes unless something else chooses their kind."""
    arguments = [re.sub(r"^\+*network\.observation\.", "++observation.", word) for word in arguments]
    words, keys = [_quoted(word) for word in arguments], [word.partition("=")[0] for word in arguments]
    one_experiment = any(word.startswith("experiment=") and "," not in word for word in arguments)
    if "scenes.path" in keys and "scenes" not in keys and not one_experiment:
        words.insert(keys.index("scenes.path"), "scenes=folder")
    if "hydra/launcher=submitit_slurm" in words and "hydra.launcher.max_num_timeout" not in keys:
        words.insert(words.index("hydra/launcher=submitit_slurm") + 1, f"hydra.launcher.max_num_timeout={REQUEUES}")
    return words


def as_typed(override: str) -> str:
    """Take off the quotes that `for_hydra` would put back."""
    parsed = OverridesParser.create().parse_override(override)
    plain = f"{parsed.get_key_element()}={parsed.value()}"
    return plain if _quoted(plain) == override else override


def _quoted(word: str) -> str:
    """Commas make a sweep only where they separate paths that exist."""
    key, _, value = word.partition("=")
    if key.lstrip("+").rpartition(".")[2] not in PATHS or value in ("", "null") or value[0] in "'\"":
        return word
    paths = value.split(",")
    if _exists(value) or not all(path == "null" or is_built_in(path) or _exists(path) for path in paths):
        paths = [value]
    quoted = (path if path == "null" else QuotedString(_expanded(path), Quote.single).with_quotes() for path in paths)
    return f"{key}={','.join(quoted)}"


def _expanded(path: str) -> str:
    """A shell leaves the ~ in `scenes.path=~/scans` alone."""
    return os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises for an unknown user, and rewrites the rest)


def _exists(path: str) -> bool:
    return os.path.exists(_expanded(path))  # noqa: PTH110 (pathlib's raises for a name that is too long)
