"""The one rule for outputs: we replace or remove only what we can show that we wrote, and that is unchanged since.

The proof is a line in the hidden file `RECORD` of the same folder: the file's SHA-256, its role and its name. A role is
the kind of output, such as "result" or "table". Lines are only ever appended, so several processes may share a folder.
"""

import filecmp
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from regrow.errors import RegrowError, naming
from regrow.io.atomic import move_in, staging

RECORD = ".regrow-outputs-v1"
_CLUTTER = ("Thumbs.db", "desktop.ini")
_TABLE = re.compile(rb"id,name,.*centre_x|file,class,confidence,")
_RESULT = re.compile(rb'segment_kind|comment Segmented by regrow|"generator": ?"regrow"')
_MARKED_BYTES = 1 << 14


def is_ours(path: Path, role: str | None) -> bool:
    """Whether we wrote this very content under this name, in this role."""
    path = Path(os.path.realpath(path))
    try:
        record, ending = (path.parent / RECORD).read_bytes(), _ending(path, role)
        return ending in record and path.is_file() and _digest(path) + ending in record
    except OSError:
        return False


def check_replaceable(path: Path, role: str | None, overwrite: bool = False, option: str = "--overwrite") -> None:
    """Refuse a path at which writing would lose something."""
    with naming(path, "written"):
        if path.exists() and not path.is_file():
            raise RegrowError("is a folder or a device: give the name of a file to write")
        if not overwrite and path.exists() and path.stat().st_size and not is_ours(path, role):
            raise RegrowError(
                f"exists, and is not an unchanged earlier output that regrow may replace: choose another name, "
                f"or pass {option}"
            )


def check_staged(staged: Path, path: Path, role: str | None, overwrite: bool, option: str) -> None:
    """The same once the new file is made, when one with the same content is no loss."""
    if not (path.is_file() and filecmp.cmp(staged, path, shallow=False)):
        check_replaceable(path, role, overwrite, option)


def check_folder(folder: Path, role: str, overwrite: bool = False, option: str = "--overwrite") -> None:
    """Refuse a folder that holds more than our files of this role. The names of new ones are not known beforehand."""
    with naming(folder, "written"):
        if folder.exists() and not folder.is_dir():
            raise RegrowError("is a file, and this output needs a folder")
        for path in [] if overwrite or not folder.exists() else sorted(folder.iterdir()):
            if not (path.name.startswith(".") or path.name in _CLUTTER or is_ours(path, role)):
                raise RegrowError(
                    f"holds {path.name}, which is not an unchanged earlier output of this kind: choose a new folder, "
                    f"or pass {option}, which replaces files of the same name and removes no other"
                )


@contextmanager
def writing_file(path: Path, role: str, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write in place of `path`. That file, and any beside it, are published when the block ends."""
    with staging(path.parent, path) as stage:
        yield stage / path.name
        publish(stage, path.parent, role, overwrite)


@contextmanager
def writing_folder(folder: Path, role: str, overwrite: bool = False, option: str = "--overwrite") -> Iterator[Path]:
    """Yield an empty folder. When the block ends, its files take the place of our earlier ones of this role."""
    check_folder(folder, role, overwrite, option)
    with staging(folder, folder) as stage:
        yield stage
        published = {path.stat().st_ino for path in publish(stage, folder, role, overwrite, option)}
        for path in list(folder.iterdir()):  # by inode, since a disk may ignore letter case
            if path.is_file() and not path.is_symlink() and path.stat().st_ino not in published and is_ours(path, role):
                path.unlink()


def publish(stage: Path, folder: Path, role: str | None, overwrite: bool, option: str = "--overwrite") -> list[Path]:
    """Move all staged files into the folder, or none if that would lose something. Without a role none is recorded."""
    moves = {file: folder / file.relative_to(stage) for file in sorted(stage.rglob("*")) if file.is_file()}
    for staged, path in moves.items():
        check_staged(staged, path, role, overwrite, option)
    for staged, path in moves.items():
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        if role is not None:  # first, so that the old and the new content are both ours if we are killed now
            with suppress(PermissionError), (target.parent / RECORD).open("ab") as record:  # it may be another user's
                record.write(_digest(staged) + _ending(target, role))
        move_in(staged, path)
    return list(moves.values())


def is_table(path: Path) -> bool:
    """Whether this is a table of objects or of classes, and so no scan."""
    return path.suffix.lower() == ".csv" and bool(_TABLE.match(_ends(path)))


def is_result(path: Path) -> bool:
    """Whether this looks like a result, even a moved or edited one. That is no proof, and never allows replacing it."""
    return bool(_RESULT.search(_ends(path))) or any(is_ours(path, own) for own in ("result", "objects", "labelled"))


def _ends(path: Path) -> bytes:
    """The file's header, and its end, where NPZ lists its arrays."""
    with suppress(OSError), path.open("rb") as file:
        head = file.read(_MARKED_BYTES)
        file.seek(max(path.stat().st_size - _MARKED_BYTES, 0))
        return head + file.read()
    return b""


def _ending(path: Path, role: str | None) -> bytes:
    return f" {role} {json.dumps(path.name)}\n".encode()


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
