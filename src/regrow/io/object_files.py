"""A folder with one file for each object, and their table."""

import csv
import re
from pathlib import Path

from regrow.cloud import Cloud
from regrow.errors import RegrowError, naming
from regrow.io.atomic import atomic_folder
from regrow.io.files import write
from regrow.io.object_table import object_table, write_table
from regrow.io.ply.writer import IMAGE_NAME
from regrow.objects import split
from regrow.result import Segmentation

TABLE = "objects.csv"
UNLABELLED = "unlabelled"


def write_objects(folder: str | Path, cloud: Cloud, result: Segmentation, suffix: str = ".ply") -> None:
    """Write `chair_01.ply` and so on, `unlabelled.ply` for the rest, and `objects.csv`.

    The folder appears whole. It takes the place of an earlier one of its kind, and of no other.
    """
    folder = Path(folder)
    check_replaceable(folder)
    table, taken = object_table(cloud, result), {UNLABELLED}
    files = {name: _file_name(name, taken) + suffix for name in result.names}
    with atomic_folder(folder) as partial:
        for name, part, labels in split(cloud, result):
            write(partial / files.get(name, UNLABELLED + suffix), part, labels)
        write_table(partial / TABLE, table | {"file": list(files.values())})


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but the files of an earlier `write_objects`."""
    with naming(folder, "written"):
        if not folder.exists():
            return
        if not folder.is_dir():
            raise RegrowError("is a file, and one file per object needs a folder")
        ours = {".DS_Store", "Thumbs.db"}
        if (folder / TABLE).is_file():
            with (folder / TABLE).open(encoding="utf-8", errors="replace", newline="") as file:
                listed = {row["file"] for row in csv.DictReader(file) if row.get("file")}
            ours |= {TABLE, *listed, *(UNLABELLED + Path(name).suffix for name in listed)} if listed else set()
        for path in sorted(folder.iterdir()):
            if path.is_dir() or not (path.name in ours or (TABLE in ours and IMAGE_NAME.fullmatch(path.name))):
                raise RegrowError(f"holds other files, such as {path.name}: name a new or empty folder for the objects")


def _file_name(name: str, taken: set[str]) -> str:
    """A class may be called anything. This name is allowed on every system, and new whatever the letter case."""
    stem = re.sub(r"[^\w-]+", "_", name).lstrip("-")[-60:]
    while stem.lower() in taken:
        stem += "_"
    taken.add(stem.lower())
    return stem
