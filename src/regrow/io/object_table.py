"""The table of a result's objects."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from regrow.cloud import NONE, Cloud
from regrow.io.atomic import atomic_write
from regrow.io.text.cells import csv_cell
from regrow.objects import measure
from regrow.result import Segmentation


def object_table(cloud: Cloud, result: Segmentation) -> dict[str, list]:
    """Columns with one row per segment. Centres and directions are in the input's frame, and sizes in metres."""
    boxes, count = measure(cloud, result), result.segments
    table: dict[str, object] = {"id": range(count), "name": result.names, "kind": result.kinds, "class": result.classes}
    table["points"] = boxes.points
    if result.face_labels is not None:
        table["faces"] = np.bincount(result.face_labels[result.face_labels != NONE], minlength=count)
    table |= _by_axis("centre", boxes.centres.round(6))
    table |= dict(zip(("length", "width", "height"), boxes.sizes.T.round(4), strict=True))
    table |= _by_axis("along", boxes.axes[:, 0].round(6)) | _by_axis("up", boxes.axes[:, 2].round(6))
    for name, values in (("confidence", result.confidences), ("class_confidence", result.class_confidences)):
        table[name] = None if values is None else values.astype(float).round(3)
    return {name: np.asarray(values).tolist() for name, values in table.items() if values is not None}


def write_table(path: Path, table: Mapping[str, list]) -> None:
    """Write columns as CSV. Text stays text in a spreadsheet, and NaN is an empty cell."""
    with atomic_write(path) as file:
        for row in (table, *zip(*table.values(), strict=True)):
            file.write(f"{','.join(map(_cell, row))}\n".encode(errors="backslashreplace"))


def _by_axis(name: str, vectors: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{name}_{axis}": values + 0.0 for axis, values in zip("xyz", vectors.T, strict=True)}


def _cell(value: object) -> str:
    return csv_cell(value) if isinstance(value, str) else "" if value != value else str(value)
