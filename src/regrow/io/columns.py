"""From a file's named columns to a cloud: which names mean position, normal and colour."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from regrow.cloud import MAX_POINTS, Cloud
from regrow.errors import RegrowError

XYZ = ("x", "y", "z")
NORMALS = ("nx", "ny", "nz")
RGB = ("red", "green", "blue")
SCAN_RGB = ("scan_red", "scan_green", "scan_blue")

POSITION_NAMES = (XYZ, ("easting", "northing", "elevation"), ("easting", "northing", "height"))
NORMAL_NAMES = (NORMALS, ("normal_x", "normal_y", "normal_z"))
COLOUR_NAMES = (RGB, ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("rf", "gf", "bf"))


def check_count(count: int) -> None:
    """Refuse a number of points that we cannot work with."""
    if count == 0:
        raise RegrowError("the file holds no points")
    if count > MAX_POINTS:
        raise RegrowError(f"{count:,} points are more than the limit of {MAX_POINTS:,}")


def check_unique(names: Sequence[str]) -> None:
    """Refuse a header in which one column would hide another."""
    if len(set(names)) < len(names):
        raise RegrowError(f"the header names {next(name for name in names if names.count(name) > 1)!r} twice")


def cut_short(what: str) -> RegrowError:
    """The error for a file that holds less than its header says."""
    return RegrowError(f"the file is cut short or damaged: it does not hold the {what} that its header claims")


def plain_name(name: str) -> str:
    """A column's name without letter case, punctuation, a unit in brackets, or CloudCompare's `scalar_`."""
    return re.sub(r"^scalar_|[(\[].*[)\]]|[\W_]", "", name.lower())


def find_names(names: Iterable[str], choices: Iterable[Sequence[str]]) -> list[str]:
    """Return the file's spelling of the first choice that it has in full, or an empty list."""
    names = list(names)
    spelling = {plain_name(name): name for name in reversed(names)}
    for choice in choices:
        found = [name if name in names else spelling.get(plain_name(name), "") for name in choice]
        if all(found):
            return found
    return []


def is_whole(values: np.ndarray, low: float, high: float) -> bool:
    """Whether all values are whole numbers from `low` to `high`."""
    inside = low <= float(values.min()) and float(values.max()) <= high
    return inside and (values.dtype.kind != "f" or bool((values == np.rint(values)).all()))


def eight_bit(colour: np.ndarray) -> np.ndarray:
    """Return (N, 3) uint8 for colours from 0 to 1, to 255 or to 65,535. Files do not say which, so the values do."""
    if colour.dtype == np.uint8:
        return colour
    top = np.nanmax(colour, initial=0)
    scale = 255 if top < 2 else 1 if top < 256 else 1 / 257
    return np.rint(np.nan_to_num(colour.astype(np.float32) * scale)).clip(0, 255).astype(np.uint8)


def checked_faces(faces: np.ndarray, count: int) -> np.ndarray | None:
    """Return (M, 3) int32 triangles, or None where there are none."""
    if faces.size and not is_whole(faces, 0, count - 1):
        raise RegrowError(f"the file is damaged: a face uses a vertex outside the {count:,} that it holds")
    return faces.astype(np.int32, copy=False) if faces.size else None


def cloud_from_columns(columns: dict[str, np.ndarray], faces: np.ndarray | None = None) -> Cloud:
    """Build a cloud that owns its arrays. The columns may be views of a mapped file, in either byte order."""
    position, normal, colour = (find_names(columns, names) for names in (POSITION_NAMES, NORMAL_NAMES, COLOUR_NAMES))
    if not position:
        raise RegrowError(f"the points have no x, y and z, only {', '.join(columns)}")
    xyz = _stack(columns, position, np.float64)
    normals = _stack(columns, normal, np.float32) if normal else None
    used, rgb = position + normal, None
    if colour:
        given = _stack(columns, colour, np.uint8)
        rgb = eight_bit(given)
        if rgb is given or np.array_equal(rgb, given):  # finer colours stay among the fields as well
            used += colour
    fields = {
        name: values.astype(values.dtype.newbyteorder("=")) for name, values in columns.items() if name not in used
    }
    return Cloud(xyz, normals, rgb, None if faces is None else checked_faces(faces, len(xyz)), fields)


def _stack(columns: dict[str, np.ndarray], names: list[str], at_least: type) -> np.ndarray:
    arrays = [columns[name] for name in names]
    if any(array.ndim != 1 or array.dtype.kind == "U" for array in arrays):
        raise RegrowError(f"{', '.join(names)} must each be one number per point")
    with np.errstate(invalid="ignore"):  # widening a signalling NaN
        return np.stack(arrays, axis=1, dtype=np.result_type(at_least, *arrays))


def csv_cell(text: str) -> str:
    """Quote text for a CSV file. An apostrophe in front keeps a spreadsheet from running it as a formula."""
    if re.match(r"'*\s*[=+\-@]|'*[\t\r]", text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",;|\t\r\n]|^\s|\s$', text) else text
