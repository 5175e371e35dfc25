"""Lines of a keyword and numbers, as in OBJ, OFF and ASCII STL."""

import codecs
import re
from typing import NamedTuple

import numpy as np

from regrow.errors import RegrowError
from regrow.parallel import kernel

TAB, NEWLINE, RETURN, SPACE, HASH, PLUS, MINUS, DOT, SLASH, ZERO, BACKSLASH, LETTER_E = b"\t\n\r #+-./0\\e"
LOWER = 32  # the bit that makes a letter lower case
REST_OF_LINE = re.compile(rb"[^\r\n]*")
LONGEST = 64  # characters of a number
POWERS = np.array([float(10**power) for power in range(23)])  # those that a double holds exactly


class Numbers(NamedTuple):
    """The numbers of L lines."""

    values: np.ndarray  # float64, line after line. A slash parts numbers too, and an empty one is 0
    firsts: np.ndarray  # (L,) where each line's begin
    counts: np.ndarray  # (L,) how many it has
    words: np.ndarray  # (L,) and in how many words

    def columns(self, start: int, stop: int, fill: float = 0.0) -> np.ndarray:
        """(L, stop - start) numbers, with `fill` where a line is too short."""
        if len(self.counts) and self.counts.min() == self.counts.max() >= stop:
            return np.ascontiguousarray(self.values.reshape(len(self.counts), -1)[:, start:stop])
        wanted = np.arange(start, stop)
        return np.append(self.values, fill)[np.where(wanted < self.counts[:, None], self.firsts[:, None] + wanted, -1)]


class Lines:
    """The lines of a file that are neither blank nor comments. A row is a line's place among them."""

    def __init__(self, content: bytes) -> None:
        self._content = content.removeprefix(codecs.BOM_UTF8) + b"\n"
        self._text = np.frombuffer(self._content, np.uint8)
        most = self._content.count(b"\n") + self._content.count(b"\r")
        self._starts, self._rests, self._ends, self._keywords = _find_lines(self._text, most)

    def __len__(self) -> int:
        return len(self._starts)

    def rows(self, keyword: str) -> np.ndarray:
        """The lines whose first word is this one, of at most eight letters, in any case."""
        return np.flatnonzero(self._keywords == int.from_bytes(keyword.encode(), "big"))

    def text(self, row: int) -> bytes:
        """A line without its comment."""
        return self._content[self._starts[row] : self._ends[row]].strip()

    def name(self, row: int) -> bytes:
        """All that follows a line's first word, since a file's name may hold a hash."""
        return next(REST_OF_LINE.finditer(self._content, self._rests[row]))[0].strip()

    def numbers(self, rows: np.ndarray, least: int, after_keyword: bool = True) -> Numbers:
        """Parse lines that each hold at least so many numbers."""
        starts = (self._rests if after_keyword else self._starts)[rows]
        values, counts, words, hard = _parse(self._text, starts, self._ends[rows])
        firsts = np.cumsum(counts) - counts
        for done in range(0, len(hard), 65_536):
            places, begins, ends = hard[done : done + 65_536].T
            values[places] = self._parse_slowly(begins, ends)
        self.require(rows, words >= least, f"has fewer than {least} numbers")
        return Numbers(values, firsts, counts, words)

    def require(self, rows: np.ndarray, right: np.ndarray, problem: str) -> None:
        """Refuse the first of the lines that is not right."""
        if not right.all():
            raise self._damaged(self._starts[rows[right.argmin()]], problem)

    def _damaged(self, position: int, problem: str) -> RegrowError:
        line = len(self._content[: position + 1].splitlines())
        return RegrowError(f"the file is cut short or damaged: line {line:,} {problem}")

    def _parse_slowly(self, begins: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Words such as nan, and numbers of too many digits for the kernel to round rightly."""
        places = begins[:, None] + np.arange(min((ends - begins).max(), LONGEST))
        letters = np.where(places < ends[:, None], self._text.take(places, mode="clip"), np.uint8(0))
        words = letters.view(f"S{places.shape[1]}").ravel()
        words[(letters == HASH).any(axis=1)] = b"nan"  # Windows prints 1.#QNAN and -1.#IND
        words[ends - begins > LONGEST] = b"too long"
        try:
            return words.astype(np.float64)
        except ValueError:
            bad = next(index for index, word in enumerate(words) if not _is_number(word))
        shown = self._content[begins[bad] : ends[bad]][:20].decode(errors="replace")
        raise self._damaged(begins[bad], f"has {shown!r} in place of a number")


def _is_number(word: bytes) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


@kernel
def _find_lines(text: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Where each line starts, its first word ends and its comment starts; and that word as a number.

    The text ends with a newline. A line that ends with a backslash goes on in the next.
    """
    found = np.empty((4, most), np.int64)
    count, at, last = 0, 0, len(text) - 1
    while at < last:
        if text[at] <= SPACE:
            at += 1
            continue
        if text[at] != HASH:
            found[0, count], keyword = at, 0
            while text[at] > SPACE and text[at] != HASH:
                keyword = (keyword << 8) | text[at] | LOWER
                at += 1
            found[1, count], found[3, count] = at, keyword
            while at < last:
                letter = text[at]
                if letter <= HASH:
                    if letter == HASH and text[at - 1] != DOT:
                        break
                    if letter in (NEWLINE, RETURN):
                        if text[at - 1] != BACKSLASH:
                            break
                        if letter == RETURN and text[at + 1] == NEWLINE and at + 1 < last:
                            at += 1
                at += 1
            found[2, count] = at
            count += 1
        while text[at] != NEWLINE and text[at] != RETURN:
            at += 1
    return found[0, :count], found[1, :count], found[2, :count], found[3, :count]


@kernel
def _parse(
    text: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The values, each line's count of them and of words, and the (H, 3) place, start and end of those left over.

    Digits below 2^53 and a power of ten up to 22 are exact, so one operation rounds rightly (Clinger 1990).
    """
    most = 0
    for line in range(len(starts)):
        most += 1
        for at in range(starts[line], ends[line]):
            most += (text[at] <= SPACE) | (text[at] == SLASH) | (text[at] == BACKSLASH)
    values, hard = np.empty(most), np.empty((most, 3), np.int64)
    counts, words = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    count = left = 0
    for line in range(len(starts)):
        at, end, before, slashes, open_slash = starts[line], ends[line], count, 0, False
        while at < end or open_slash:
            if not open_slash and (text[at] <= SPACE or text[at] == BACKSLASH):
                at += 1
                continue
            begin, whole, digits, power, dotted = at, 0.0, 0, 0, False
            if text[at] == MINUS or text[at] == PLUS:
                at += 1
            while True:
                digit = np.int64(text[at]) - ZERO
                if 0 <= digit <= 9:
                    whole, digits, power = whole * 10 + digit, digits + 1, power - dotted
                elif text[at] == DOT and not dotted:
                    dotted = True
                else:
                    break
                at += 1
            if text[at] | LOWER == LETTER_E and text[at + 1] in (MINUS, PLUS):
                sign, exponent = -1 if text[at + 1] == MINUS else 1, 0
                at += 2
                digits *= ZERO <= text[at] <= ZERO + 9
                while ZERO <= text[at] <= ZERO + 9 and exponent < 1000:
                    exponent = exponent * 10 + text[at] - ZERO
                    at += 1
                power += sign * exponent
            parsed = at
            while at < end and text[at] > SPACE and text[at] != SLASH and text[at] != BACKSLASH:
                at += 1
            if at == begin or (at == parsed and digits > 0 and whole < 2.0**53 and abs(power) < len(POWERS)):
                whole = whole * POWERS[power] if power >= 0 else whole / POWERS[-power]
                values[count] = -whole if text[begin] == MINUS else whole
            else:
                hard[left, 0], hard[left, 1], hard[left, 2] = count, begin, at
                left += 1
            count += 1
            open_slash = at < end and text[at] == SLASH
            at += open_slash
            slashes += open_slash
        counts[line], words[line] = count - before, count - before - slashes
    return values[:count], counts, words, hard[:left]
