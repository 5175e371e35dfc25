"""PLY, with every vertex field. The permissively licensed readers drop fields or refuse mixed polygons."""

import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.io.columns import NORMALS, RGB, SCAN_RGB, XYZ, check_count, cloud_from_columns, cut_short, is_whole
from regrow.io.palette import segment_colours
from regrow.io.ply_header import TYPES, Element, Property, read_header
from regrow.result import Segmentation

_ROWS_PER_WRITE = 1 << 14  # small enough to interleave within the CPU's cache


class Lists(NamedTuple):
    values: np.ndarray  # all rows' values, one row after another
    lengths: np.ndarray  # (rows,)


Columns = dict[str, np.ndarray | Lists]


def read(path: Path) -> Cloud:
    """Read the vertices and faces. Other elements, and the faces' other properties, are skipped."""
    with path.open("rb") as file:
        encoding, elements = read_header(file)
        vertex = next((element for element in elements if element.name == "vertex"), Element("vertex", 0, []))
        check_count(vertex.rows)
        start = file.tell()
        body = _numbers(file.read()) if encoding == "ascii" else np.asarray(np.memmap(file, mode="r"))[start:]
    found: dict[str, Columns] = {}
    position = 0
    for element in elements:
        if element.rows and element.properties:
            columns, position = _read_element(body, position, element, encoding == "binary_big_endian")
            found.setdefault(element.name, columns)
    if position < len(body) and (encoding == "ascii" or body[position : position + 64].tobytes().strip(b"\0\r\n ")):
        raise RegrowError("the file is damaged: it holds more data than its header describes")
    return cloud_from_columns(_vertex_columns(vertex, found.get("vertex", {})), _triangles(found.get("face", {})))


def _numbers(text: bytes) -> np.ndarray:
    # As float64 throughout: exporters declare `float` and then print survey coordinates in full.
    try:
        return np.fromstring(text, sep=" ") if not text.isspace() else np.empty(0)
    except ValueError:
        raise RegrowError("the file is cut short or damaged: it holds text that is not a number") from None


def _read_element(body: np.ndarray, position: int, element: Element, big_endian: bool) -> tuple[Columns, int]:
    """Return the element's columns and its end. `body` holds bytes, or the numbers of an ASCII file."""

    def stored(dtype: np.dtype) -> np.dtype:
        return dtype if body.dtype == np.uint8 else body.dtype

    def width(dtype: np.dtype | None) -> int:
        return 0 if dtype is None else stored(dtype).itemsize // body.itemsize

    widths = np.array([width(entry.dtype) for entry in element.properties])
    length_widths = np.array([width(entry.length_dtype) for entry in element.properties])
    too_short = cut_short(f"{element.rows:,} {element.name} rows")
    end = position + element.rows * int(np.where(length_widths, length_widths, widths).sum())
    if end > len(body):
        raise too_short
    if not length_widths.any():
        table = body[position:end].view([(entry.name, stored(entry.dtype)) for entry in element.properties])
        return {entry.name: table[entry.name] for entry in element.properties}, end

    from regrow.io.ply_lists import locate_values  # late, so that a plain cloud does not wait for numba

    starts, lengths, end = locate_values(body, position, element.rows, widths, length_widths, big_endian)
    if end < 0:
        raise too_short
    columns: Columns = {}
    for entry, size, start, length in zip(element.properties, widths, starts, lengths, strict=True):
        value_at = np.ndarray(max(len(body) - size + 1, 0), stored(entry.dtype), body, strides=body.strides)
        values = value_at[_runs(start, length, size)]
        columns[entry.name] = values if entry.length_dtype is None else Lists(values, length)
    return columns, end


def _runs(starts: np.ndarray, lengths: np.ndarray, step: int) -> np.ndarray:
    """Join the ranges start, start + step, ... of the given lengths."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths) * step, lengths) + np.arange(0, lengths.sum() * step, step)


def _vertex_columns(vertex: Element, found: Columns) -> dict[str, np.ndarray]:
    columns = {}
    for entry in vertex.properties:
        values = found[entry.name]
        if isinstance(values, Lists):
            if not values.values.size or np.ptp(values.lengths):
                continue  # lists of varying length fit no array
            values = values.values.reshape(vertex.rows, -1)
        columns[entry.name] = values if entry.name.lower() in XYZ else _as_declared(values, entry)
    return columns


def _as_declared(values: np.ndarray, entry: Property) -> np.ndarray:
    if values.dtype == entry.dtype:
        return values
    if entry.dtype.kind != "f" and not is_whole(values, np.iinfo(entry.dtype).min, np.iinfo(entry.dtype).max):
        return values  # ASCII numbers that their declared type cannot hold
    return values.astype(entry.dtype)


def _triangles(face: Columns) -> np.ndarray | None:
    """Split each polygon into a fan around its first corner."""
    polygons = face.get("vertex_indices", face.get("vertex_index"))
    if not isinstance(polygons, Lists):
        return None
    corners, sizes = polygons
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    first, triangles = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
    second = _runs(first + 1, triangles, 1)
    return corners[np.stack([np.repeat(first, triangles), second, second + 1], axis=1)]


def write_result(file: BinaryIO, cloud: Cloud, result: Segmentation) -> None:
    """Write binary little-endian PLY, coloured by segment."""
    columns = _result_columns(cloud, result.labels)
    type_names = {code: name for name, code in TYPES.items()}
    header = ["ply", "format binary_little_endian 1.0", "comment Segmented by regrow", f"element vertex {len(cloud)}"]
    header += [f"property {type_names[values.dtype.str[1:]]} {name}" for name, values in columns.items()]
    if cloud.faces is not None:
        header += [f"element face {len(cloud.faces)}", "property list uchar int vertex_indices"]
    file.write("\n".join([*header, "end_header\n"]).encode())
    _write_rows(file, list(columns.values()))
    if cloud.faces is not None:
        _write_rows(file, [np.full(len(cloud.faces), 3, np.uint8), *cloud.faces.astype(np.int32, copy=False).T])


def _result_columns(cloud: Cloud, segment: np.ndarray) -> dict[str, np.ndarray]:
    columns = dict(zip(XYZ, _narrowest_float(cloud.xyz).T, strict=True))
    if cloud.normals is not None:
        columns.update(zip(NORMALS, _narrowest_float(cloud.normals).T, strict=True))
    columns.update(zip(RGB, segment_colours(segment).T, strict=True))
    columns |= _properties(
        "scalar_segment", segment.astype(np.int64, copy=False)
    )  # CloudCompare loads scalar_* unasked
    for field, values in cloud.fields.items():
        shown = f"scalar_{field}" if field in ("segment_kind", "segment_confidence") else field
        for name, column in _properties(re.sub(r"\s", "_", shown), values).items():
            while name in columns:
                name = f"scan_{name}"
            columns[name] = column
    if cloud.rgb is not None:
        for name, column in zip(SCAN_RGB, cloud.rgb.T, strict=True):
            columns.setdefault(name, column)
    return columns


def _narrowest_float(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32, copy=False)
    return single if ((single == values) | np.isnan(single)).all() else values.astype(np.float64, copy=False)


def _properties(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Return one field as columns of types that PLY has, keeping its values."""
    if values.ndim > 1:
        parts = [_properties(f"{name}_{index}", part) for index, part in enumerate(values.reshape(len(values), -1).T)]
        return {key: column for part in parts for key, column in part.items()}
    if values.dtype.str[1:] in TYPES.values():
        return {name: values}
    if values.dtype.kind in "bf":
        return {name: values.astype(np.uint8) if values.dtype.kind == "b" else _narrowest_float(values)}
    if values.dtype.kind not in "iu":  # PLY has no text: number the distinct values in sorted order
        return {name: np.unique(values, return_inverse=True)[1].astype(np.int32)}
    for dtype, limit in ((np.int32, 2**31 - 1), (np.float64, 2**53 - 1)):
        if is_whole(values, -limit, limit):
            return {name: values.astype(dtype)}
    return {f"{name}_high": (values >> 32).astype(f"{values.dtype.kind}4"), f"{name}_low": values.astype(np.uint32)}


def _write_rows(file: BinaryIO, columns: list[np.ndarray]) -> None:
    dtype = np.dtype([("", column.dtype.newbyteorder("<")) for column in columns])
    for start in range(0, len(columns[0]), _ROWS_PER_WRITE):
        file.write(np.rec.fromarrays([column[start : start + _ROWS_PER_WRITE] for column in columns], dtype).tobytes())
