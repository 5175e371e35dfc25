"""Names for the columns of a table without a header, as far as their values leave no doubt."""

import numpy as np

from regrow.errors import RegrowError
from regrow.io.columns import NORMALS, RGB, XYZ, is_whole

_JUDGED_ROWS = 10_000


def names_by_value(columns: dict[int, np.ndarray], intensity_first: bool = False) -> dict[int, str]:
    """Name the first three columns of numbers x, y and z, then the normal and the colour. The rest get no name.

    With `intensity_first` the fourth is the intensity, if whole triples follow it.
    """
    numeric = [index for index, column in columns.items() if column.dtype.kind != "U"]
    values = [columns[index] for index in numeric]
    if len(values) < 3:
        raise RegrowError("the table has fewer than three columns of numbers")
    names = [*XYZ, *[""] * (len(values) - 3)]
    step = max(1, len(values[0]) // _JUDGED_ROWS)
    triples = {
        start: np.nan_to_num(np.stack([column[::step] for column in values[start : start + 3]], axis=1, dtype=float))
        for start in range(3, len(values) - 2)
    }
    if intensity_first and len(values) % 3 == 1 and len(values) > 3:
        following = [triples[start] for start in range(4, len(values), 3)]
        if all(_are_unit(triple) or _are_colours(triple) for triple in following):
            names[3] = "intensity"
            triples = {start: triple for start, triple in triples.items() if start % 3 == 1}
    normals = [start for start, triple in triples.items() if _are_unit(triple)]
    if not normals and len(values) in (6, 7) and 3 in triples and _are_directions(triples[3]):
        normals = [3]
    if normals:
        names[normals[0] : normals[0] + 3] = NORMALS
        triples = {start: triple for start, triple in triples.items() if abs(start - normals[0]) >= 3}
    colours = [start for start, triple in triples.items() if _are_colours(triple)]
    if len(colours) == 1:
        names[colours[0] : colours[0] + 3] = RGB
    if names[3:] == [*NORMALS, ""]:
        names[6] = "segment"
    return dict(zip(numeric, names, strict=True))


def titles(indices: list[int], names: dict[int, str]) -> list[str]:
    """The name of each column, or `column_4` and so on."""
    return [names.get(index) or f"column_{index + 1}" for index in indices]


def _are_unit(triple: np.ndarray) -> bool:
    lengths = np.linalg.norm(triple[triple.any(axis=1)], axis=1)
    return len(lengths) > 0 and bool(np.mean(abs(lengths - 1) < 0.02) > 0.9)


def _are_directions(triple: np.ndarray) -> bool:
    """Normals that were left at zero, or averaged and not scaled back to unit length."""
    return not triple.any() or bool(triple.min() < 0 and abs(triple).max() <= 1.001)


def _are_colours(triple: np.ndarray) -> bool:
    return is_whole(triple, 0, 255) or bool(triple.min() >= 0 and triple.max() <= 1)
