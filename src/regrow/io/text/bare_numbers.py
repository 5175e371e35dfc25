"""Text that holds nothing but numbers: the body of an ASCII PLY, PCD or PTX file, and most tables."""

import csv
import io
import mmap
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from regrow.errors import RegrowError

if TYPE_CHECKING:
    import pandas as pd

WINDOWS_NAN = r"[-+]?(?:1\.#(?:ind|qnan|inf)0*|nan\(ind\))"  # as Microsoft's C library prints what is not finite
_CHUNK_BYTES = 1 << 22
_PANDAS_BYTES = 1 << 17  # pandas parses three times as fast as NumPy, but is slow to start


def read_numbers(file: BinaryIO, lines: int | None = None) -> np.ndarray:
    """Return the numbers in the next lines, or in the rest of the file, as one float64 row."""
    return np.concatenate([np.empty(0), *map(_parse, _chunks(file, lines))])


def read_last_columns(file: BinaryIO, rows: int, width: int) -> list[np.ndarray] | None:
    """The columns of the rest of a large file, if it is a table of this shape. Otherwise None, and nothing is read."""
    start, first, path = file.tell(), file.readline(1000), Path(file.name)
    if start < _PANDAS_BYTES < path.stat().st_size - start < 1.5 * rows * len(first):
        file.seek(0)
        table = read_even_rows(path, file.read(start).count(b"\n"), separator_of(first.decode("latin-1")), nan=True)
        if table is not None and table.shape == (rows, width):
            file.seek(0, io.SEEK_END)
            return [column.to_numpy() for _, column in table.items()]
    file.seek(start)
    return None


def separator_of(line: str) -> str:
    """What pandas should split such lines at. A space takes two thirds of the time of any white space."""
    return " " if line.rstrip("\r\n") == " ".join(line.split()) else r"\s+"


def read_even_rows(
    source: Path | bytes, skipped: int, separator: str, decimal: str = ".", nan: bool = False
) -> "pd.DataFrame | None":
    """The lines after the skipped ones. None unless each is blank or holds equally many numbers, or with `nan` NaN.

    Given a path, pandas reads on several threads.
    """
    import pandas as pd

    if _has_nul(source):  # pandas would take it for the end of a number
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            table = pd.read_csv(
                source.absolute() if isinstance(source, Path) else io.BytesIO(source),
                sep=separator,
                decimal=decimal,
                skiprows=skipped,
                skipinitialspace=True,
                header=None,
                compression=None,
                quoting=csv.QUOTE_NONE,
                na_filter=nan,
                keep_default_na=False,
                na_values=["nan", "-nan", "NaN"] if nan else None,
            )
    except ValueError:
        return None
    return table if all(dtype.kind in "if" for dtype in table.dtypes) else None


def _has_nul(source: Path | bytes) -> bool:
    if isinstance(source, bytes):
        return b"\0" in source
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"\0") >= 0


def _chunks(file: BinaryIO, lines: int | None) -> Iterator[bytes]:
    while lines != 0 and (chunk := file.read(_CHUNK_BYTES if lines is None else min(_CHUNK_BYTES, 128 * lines))):
        chunk += file.readline()
        if lines is not None:
            ends = np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n"))[:lines] + 1
            if not (lines := lines - len(ends)):
                file.seek(int(ends[-1]) - len(chunk), io.SEEK_CUR)
                chunk = chunk[: ends[-1]]
        yield chunk


def _parse(text: bytes) -> np.ndarray:
    if b"#" in text:
        text = re.sub(WINDOWS_NAN.encode(), b"nan", text, flags=re.IGNORECASE)
    if len(text) > _PANDAS_BYTES:
        separator = separator_of(text[: text.find(b"\n")].decode("latin-1"))
        if (table := read_even_rows(text, 0, separator, nan=True)) is not None:
            return table.to_numpy(np.float64).ravel()
    try:
        return np.empty(0) if text.isspace() else np.fromstring(text, sep=" ")
    except ValueError:
        raise RegrowError("the file is cut short or damaged: it holds text that is not a number") from None
