"""Where `segment`, `edit` and `export` write what, settled before any work is done."""

import zipfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from regrow import io
from regrow.cli.arguments import input_files
from regrow.errors import RegrowError
from regrow.io.formats import FORMATS
from regrow.io.ownership import check_folder, check_replaceable

SUFFIXES = {"table": ".csv", "picture": ".png", "viewer": ".html", "plan": ".svg", "plan_json": ".json"}


class Outputs(NamedTuple):
    """Files for one scan. With many scans, the user names a folder for each instead."""

    result: Path
    objects: Path | None
    table: Path | None
    picture: Path | None
    viewer: Path | None
    plan: Path | None = None
    plan_json: Path | None = None

    def given(self) -> dict[str, Path]:
        return {name: path for name, path in self._asdict().items() if path is not None}


def plan(
    paths: Sequence[Path],
    named: Outputs,
    file_format: str | None,
    overwrite: bool = False,
    results: bool = False,
    usual: str | None = None,
) -> dict[Path, Outputs]:
    """The outputs of each scan among these files and folders. `usual` is the suffix that files in a folder get."""
    scans = input_files(paths, leave_out=named.given().values(), results=results)
    suffix = file_format and "." + file_format.lower().lstrip(".")
    if len(paths) == 1 and not paths[0].is_dir():
        if named.result.is_dir() or (suffix and not named.result.suffix):
            named = named._replace(result=named.result / (scans[0].stem + (suffix or usual or _usual_suffix(scans[0]))))
        if suffix and named.result.suffix.lower() != suffix:
            raise RegrowError(f"{named.result}: its suffix and --format {file_format} disagree")
        jobs = {scans[0]: named}
    else:
        for folder in named.given().values():
            if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in (*FORMATS, *SUFFIXES.values())):
                raise RegrowError(f"{folder}: with several scans this must be a folder; --format chooses the suffix")
        stems = _stems(scans, [path for path in paths if path.is_dir()])
        jobs = {
            scan: _within(named, stem, suffix or usual or _usual_suffix(scan))
            for scan, stem in zip(scans, stems, strict=True)
        }
    _check(jobs, overwrite)
    return jobs


def _usual_suffix(scan: Path) -> str:
    """GLB for what is likely a mesh. A ZIP file goes by its members, and one in it is likely a mesh from Sketchfab."""
    names = [scan.name]
    if scan.suffix.lower() == ".zip":
        with suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile), zipfile.ZipFile(scan) as archive:
            names = archive.namelist()
        if any(name.lower().endswith(".zip") for name in names):
            return ".glb"
    entries = (FORMATS.get(Path(name).suffix.lower()) for name in names)
    return ".glb" if any(entry and entry.is_mesh for entry in entries) else ".ply"


def _stems(scans: list[Path], folders: list[Path]) -> list[Path]:
    """Each scan's place below its folder, without the suffix. Twins keep their suffix, and then get a number."""
    places = [
        next((scan.relative_to(top) for top in folders if top in scan.parents), Path(scan.name)) for scan in scans
    ]
    counts = Counter(str(place.with_suffix("")).lower() for place in places)
    stems, seen = [], Counter[str]()
    for place in places:
        stem = str(place if counts[str(place.with_suffix("")).lower()] > 1 else place.with_suffix(""))
        seen[stem.lower()] += 1
        stems.append(Path(stem if seen[stem.lower()] == 1 else f"{stem}.{seen[stem.lower()]}"))
    return stems


def beside(result: Path) -> Outputs:
    """All outputs, named after the result."""
    return _within(Outputs(*[result.parent] * len(Outputs._fields)), Path(result.stem), result.suffix)


def _within(folders: Outputs, stem: Path, suffix: str) -> Outputs:
    endings = {"result": suffix, "objects": "_objects", **SUFFIXES, "table": "_objects.csv", "plan_json": "_plan.json"}
    return folders._replace(**{name: folder / f"{stem}{endings[name]}" for name, folder in folders.given().items()})


def _check(jobs: dict[Path, Outputs], overwrite: bool) -> None:
    scans = {_identity(scan) for scan in jobs}
    written: set[Path] = set()
    for scan, outputs in jobs.items():
        io.check_writable(outputs.result)
        for name, path in outputs.given().items():
            if name in SUFFIXES and path.suffix.lower() != SUFFIXES[name]:
                raise RegrowError(f"{path}: the {name.removesuffix('_json')}'s name must end in {SUFFIXES[name]}")
            inside = list(path.iterdir()) if name == "objects" and path.is_dir() else []
            in_place = overwrite and name == "result" and _identity(path) == _identity(scan)
            if not in_place and any(_identity(file) in scans for file in (path, *inside)):
                raise RegrowError(f"{path}: the output would overwrite a scan that this command reads")
            (check_folder if name == "objects" else check_replaceable)(path, name, overwrite)
            if path.resolve() in written:
                raise RegrowError(f"{path}: two outputs have this name")
            written.add(path.resolve())
    if outer := next((parent for path in sorted(written) for parent in path.parents if parent in written), None):
        raise RegrowError(f"{outer}: one output cannot hold the other outputs")


def is_same_file(first: Path, second: Path) -> bool:
    return _identity(first) == _identity(second)


def _identity(path: Path) -> object:
    """The same for two names of one file, through links or a disk that ignores letter case."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return status.st_dev, status.st_ino
