"""The numbers in the body of an ASCII PLY, PCD or PTX file."""

import csv
import io
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from regrow.errors import RegrowError

WINDOWS_NAN = r"[-+]?(?:1\.#(?:ind|qnan|inf)0*|nan\(ind\))"  # as Microsoft's C library prints what is not finite
_CHUNK_BYTES = 1 << 22
_PANDAS_BYTES = 1 << 17  # pandas parses three times as fast as NumPy, but is slow to start


def read_numbers(file: BinaryIO, lines: int | None = None) -> np.ndarray:
    """Return the numbers in the next lines, or in the rest of the file, as one float64 row."""
    return np.concatenate([np.empty(0), *map(_parse, _chunks(file, lines))])


def is_single_spaced(line: str) -> bool:
    """pandas splits such lines half again as fast at a space as at any white space."""
    return line == " ".join(line.split())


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
    if len(text) > _PANDAS_BYTES and (table := _parse_even_rows(text)) is not None:
        return table.ravel()
    try:
        return np.empty(0) if text.isspace() else np.fromstring(text, sep=" ")
    except ValueError:
        raise RegrowError("the file is cut short or damaged: it holds text that is not a number") from None


def _parse_even_rows(text: bytes) -> np.ndarray | None:
    """None unless every line holds equally many numbers."""
    import pandas as pd

    if b"\0" in text:  # pandas would take it for the end of a number
        return None
    try:
        return pd.read_csv(
            io.BytesIO(text),
            sep=" " if is_single_spaced(text[: text.find(b"\n")].decode("latin-1").rstrip("\r")) else r"\s+",
            skipinitialspace=True,
            header=None,
            dtype=np.float64,
            quoting=csv.QUOTE_NONE,
            na_filter=b"n" in text or b"N" in text,  # looking for NaN takes time
            keep_default_na=False,
            na_values=["nan", "-nan", "NaN"],
            low_memory=False,
        ).to_numpy()
    except ValueError:
        return None
