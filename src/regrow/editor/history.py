"""Each state of a session, in an SQLite file. docs/editor.md gives the format.

A step holds its labels whole, beside the places of their voxels, so no model is needed to read it.
"""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regrow.editor.state import Segment, State
from regrow.errors import RegrowError, naming
from regrow.result import Frame

VERSION = 1
APPLICATION = int.from_bytes(b"rgrw")
MOST_STEPS = 500
_FRAME = ("rotation", "metres", "unit", "up", "subject", "notes", "bounds")
_TABLES = f"""
    CREATE TABLE session (scan TEXT, step INTEGER);
    CREATE TABLE grids (key TEXT PRIMARY KEY, settings TEXT, centres BLOB);
    CREATE TABLE steps (number INTEGER PRIMARY KEY, action TEXT, grid TEXT, labels BLOB, segments TEXT, clicks TEXT);
    INSERT INTO session VALUES ('', -1);
    PRAGMA application_id = {APPLICATION};
    PRAGMA user_version = {VERSION};
"""


class Grid(NamedTuple):
    """The voxels that labels are on, and the settings that give these voxels again with any model."""

    key: str
    centres: np.ndarray  # (V, 3) in the scan's coordinates
    frame: Frame
    size: float  # in the scan's unit
    unit: str | None  # as the person gave it

    @classmethod
    def of(cls, centres: np.ndarray, frame: Frame, size: float, unit: str | None) -> "Grid":
        grid = cls("", np.ascontiguousarray(centres, "<f8"), frame, float(size), unit)
        return grid._replace(key=hashlib.sha256(grid.settings.encode() + grid.centres.tobytes()).hexdigest())

    @property
    def settings(self) -> str:
        frame = {name: np.asarray(getattr(self.frame, name)).tolist() for name in _FRAME}
        return json.dumps({"frame": frame, "size": self.size, "unit": self.unit})


class History:
    """Only one process has the file open at a time. A change is on the disk when its method returns."""

    def __init__(self, path: Path, scan: Path) -> None:
        self.path = path
        with naming(scan), scan.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()
        with self._reporting():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            self._claim(self.digest)
        except BaseException:
            self._file.close()
            raise

    def _claim(self, digest: str) -> None:
        with self._reporting(), self._file as file:
            file.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            if not self._one("SELECT count(*) FROM sqlite_master"):
                file.executescript(f"BEGIN; {_TABLES} COMMIT")
            if self._one("PRAGMA application_id") != APPLICATION:
                raise sqlite3.DatabaseError("file is not ours")
            if (version := self._one("PRAGMA user_version")) > VERSION:
                raise RegrowError(
                    f"has format version {version}, and this regrow reads up to {VERSION}: upgrade regrow"
                )
            if not self._one("SELECT max(number) FROM steps"):  # nothing was edited, so a new model or option may apply
                file.executescript("BEGIN; DELETE FROM steps; DELETE FROM grids; UPDATE session SET step = -1; COMMIT")
                file.execute("UPDATE session SET scan = ?", [digest])
            if self._one("SELECT scan FROM session") != digest:
                raise RegrowError("holds the edits of another scan: choose another name for the output")
            self.step: int = self._one("SELECT step FROM session")  # -1 before the first

    def close(self) -> None:
        self._file.close()
        if self.step < 0:
            self.path.unlink(missing_ok=True)

    def append(self, state: State, grid: Grid) -> None:
        """Make this the next step. What was undone goes, and so does the oldest step of too many."""
        number, labels = self.step + 1, zlib.compress(state.labels.astype("<i4").tobytes(), 1)
        segments = json.dumps({own: segment._asdict() for own, segment in state.segments.items()})
        with self._reporting(), self._file as file:
            if not self._one("SELECT count(*) FROM grids WHERE key = ?", grid.key):
                centres = zlib.compress(grid.centres.tobytes(), 1)
                file.execute("INSERT INTO grids VALUES (?, ?, ?)", [grid.key, grid.settings, centres])
            file.execute("DELETE FROM steps WHERE number >= ? OR number < ?", [number, number - MOST_STEPS])
            row = [number, state.action, grid.key, labels, segments, json.dumps(state.clicks)]
            file.execute("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?)", row)
            file.execute("DELETE FROM grids WHERE key NOT IN (SELECT grid FROM steps)")
            file.execute("UPDATE session SET step = ?", [number])
        self.step = number

    def go_to(self, number: int) -> None:
        with self._reporting(), self._file as file:
            file.execute("UPDATE session SET step = ?", [number])
        self.step = number

    def action(self, number: int) -> str | None:
        """What lies between a step and the one before, or None unless both are there."""
        found = self._file.execute(
            "SELECT action FROM steps WHERE number IN (?, ?) ORDER BY number", [number - 1, number]
        )
        return rows[1][0] if len(rows := found.fetchall()) == 2 else None

    def state(self, number: int) -> tuple[State, str]:
        """With the key of its grid."""
        with self._reporting():
            query = "SELECT action, grid, labels, segments, clicks FROM steps WHERE number = ?"
            action, grid, labels, segments, clicks = self._file.execute(query, [number]).fetchone()
            segments = {int(own): Segment(**segment) for own, segment in json.loads(segments).items()}
            return State(
                np.frombuffer(zlib.decompress(labels), "<i4"), segments, tuple(json.loads(clicks)), action
            ), grid

    def grid(self, key: str) -> Grid:
        with self._reporting():
            settings, centres = self._file.execute(
                "SELECT settings, centres FROM grids WHERE key = ?", [key]
            ).fetchone()
            settings, centres = json.loads(settings), np.frombuffer(zlib.decompress(centres), "<f8").reshape(-1, 3)
            frame = Frame(**settings["frame"])
            rotation, bounds = np.array(frame.rotation), np.reshape(frame.bounds, (-1, 4))
            frame = replace(frame, rotation=rotation, bounds=bounds, notes=tuple(frame.notes))
            return Grid(key, centres, frame, settings["size"], settings["unit"])

    def _one(self, query: str, *values: object) -> Any:
        return self._file.execute(query, values).fetchone()[0]

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        with naming(self.path, "written"):
            try:
                yield
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    raise RegrowError("another regrow edit has it open: use its page, or stop it first") from error
                raise RegrowError(f"the edits cannot be saved here: {error}") from error
            except (sqlite3.DatabaseError, zlib.error, json.JSONDecodeError) as error:
                raise RegrowError("is damaged or holds no edits: move it away, or name the output otherwise") from error
