"""Rows of a PLY element with lists, where each row's place depends on the lengths of all before it."""

import numpy as np

from regrow.parallel import kernel


@kernel
def locate_values(
    body: np.ndarray, position: int, rows: int, widths: np.ndarray, length_widths: np.ndarray, big_endian: bool
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the (P, rows) start and number of each property's values, and the element's end or -1 if it overruns.

    `body` holds bytes, or the numbers of an ASCII file. Positions and the (P,) widths count its items.
    A property that is no list has a length width of 0.
    """
    starts = np.empty((len(widths), rows), dtype=np.int64)
    lengths = np.empty((len(widths), rows), dtype=np.int64)
    for row in range(rows):
        for column in range(len(widths)):
            digits = length_widths[column]
            if position + digits > len(body):
                return starts, lengths, -1
            length = 0.0 if digits else 1.0
            for digit in range(digits):
                length = length * 256 + body[position + (digit if big_endian else digits - 1 - digit)]
            position += digits
            if not 0 <= length * widths[column] <= len(body) - position:
                return starts, lengths, -1
            starts[column, row] = position
            lengths[column, row] = int(length)
            position += int(length) * widths[column]
    return starts, lengths, position
