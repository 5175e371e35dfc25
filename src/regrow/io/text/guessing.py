"""Names for the columns of a table without a header, as far as their values leave no doubt."""

import numpy as np

from regrow.errors import RegrowError
from regrow.io.columns import NORMALS, RGB, XYZ, is_whole, warn

NAME_THEM = "name the columns in a first line such as 'id x y z nx ny nz red green blue instance'"
_JUDGED_ROWS = 2000
_TELLING_ROWS = 20  # fewer may be whole numbers, or rise together, by chance
_MAX_GRID = 1 << 17  # rows or columns of a scanner's grid; a map's coordinates are larger


def names_by_value(columns: dict[int, np.ndarray], intensity_first: bool = False) -> dict[int, str]:
    """Name three columns of numbers x, y and z, mostly the first, then the normal and the colour. The rest get no name.

    With `intensity_first` the fourth is the intensity, if whole triples follow it.
    """
    numeric = [index for index, column in columns.items() if column.dtype.kind != "U"]
    if len(numeric) < 3:
        raise RegrowError("the table has fewer than three columns of numbers")
    step = max(1, len(columns[numeric[0]]) // _JUDGED_ROWS)
    table = np.nan_to_num(np.array([columns[index][::step] for index in numeric], float), copy=False).T
    if not intensity_first and (counters := _counters(table)):
        numeric, table = numeric[counters:], table[:, counters:]
        warn(f"x, y and z are taken to start at column {numeric[0] + 1}, after whole numbers; if not, {NAME_THEM}")
    width = len(numeric)
    names = [*XYZ, *[""] * (width - 3)]
    triples = {start: table[:, start : start + 3] for start in range(3, width - 2)}
    if intensity_first and width % 3 == 1 and width > 3:
        following = [triples[start] for start in range(4, width, 3)]
        if all(_are_unit(triple) or _are_colours(triple) for triple in following):
            names[3] = "intensity"
            triples = {start: triple for start, triple in triples.items() if start % 3 == 1}
    normals = [start for start, triple in triples.items() if _are_unit(triple)]
    if not normals and width in (6, 7) and 3 in triples and _are_directions(triples[3]):
        normals = [3]
    if normals:
        names[normals[0] : normals[0] + 3] = NORMALS
        triples = {start: triple for start, triple in triples.items() if abs(start - normals[0]) >= 3}
    colours = _likeliest_colours({start: triple for start, triple in triples.items() if _are_colours(triple)})
    if len(colours) == 1:
        names[colours[0] : colours[0] + 3] = RGB
    elif colours:
        starts = " or ".join(str(numeric[start] + 1) for start in colours[:4])
        warn(f"a colour may start at column {starts}, so none is read: {NAME_THEM}")
    if names[3:] == [*NORMALS, ""]:
        names[6] = "segment"
    return dict(zip(numeric, names, strict=True))


def titles(indices: list[int], names: dict[int, str]) -> list[str]:
    """The name of each column, or `column_4` and so on."""
    return [names.get(index) or f"column_{index + 1}" for index in indices]


def _counters(table: np.ndarray) -> int:
    """How many columns come before the position: 1 for a rising id, 2 for a scanner's row and column, as from Faro."""
    whole = [is_whole(column, -(2**53), 2**53) for column in table.T[:5]]
    extra = table[:, 3:6]
    starts_at_x = extra.shape[1] == 3 and (_are_unit(extra) or (extra.min() >= 0 and extra.max() <= 1))
    if len(table) < _TELLING_ROWS or starts_at_x:
        return 0
    if whole[:4] == [True, False, False, False] and (np.diff(table[:, 0]) > 0).all():
        return 1
    return 2 if whole == [True, True, False, False, False] and is_whole(table[:, :2], 0, _MAX_GRID) else 0


def _likeliest_colours(triples: dict[int, np.ndarray]) -> list[int]:
    """A colour's channels have much the same range, unlike an alpha or a label, and rise and fall together."""
    spans = {start: np.ptp(triple, axis=0) for start, triple in triples.items()}
    starts = [start for start, span in spans.items() if span.min() >= span.max() / 4] or list(triples)
    if len(starts) < 2 or len(triples[starts[0]]) < _TELLING_ROWS:
        return starts
    agreement = {start: np.nan_to_num(np.corrcoef(triples[start].T)).min() for start in starts}
    best = max(agreement.values())
    return [start for start in starts if best < 0.5 or agreement[start] > best - 0.25]


def _are_unit(triple: np.ndarray) -> bool:
    lengths = np.linalg.norm(triple, axis=1)[triple.any(axis=1)]
    return len(lengths) > 0 and bool(np.mean(abs(lengths - 1) < 0.02) > 0.9)


def _are_directions(triple: np.ndarray) -> bool:
    """Normals that were left at zero, or averaged and not scaled back to unit length."""
    return not triple.any() or bool(triple.min() < 0 and abs(triple).max() <= 1.001)


def _are_colours(triple: np.ndarray) -> bool:
    return is_whole(triple, 0, 255) or bool(triple.min() >= 0 and triple.max() <= 1)
