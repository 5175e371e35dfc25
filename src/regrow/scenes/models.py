"""One mesh of a catalogue, and reading it."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import trimesh

from regrow.errors import RegrowError
from regrow.scenes.shapes import Triangles, extents, standing

MAX_BYTES = 200_000_000
THINNEST = 1e-6  # of a mesh's longest edge: an edge below this is flat, and cannot be stretched

# The axis that is up by each format's standard or habit.
USUAL_UP = {".obj": "y", ".glb": "y", ".off": "z", ".stl": "z", ".ply": "z"}
UP_TO_Z = {
    "x": np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "z": np.eye(3),
}


@dataclass(frozen=True, eq=False)
class Model:
    """A mesh that is not loaded yet. It has either a range of heights or a true size."""

    name: str  # its place in the catalogue, the same wherever the catalogue lies
    category: str
    file: Path
    stored_bytes: int
    rotation: np.ndarray  # (3, 3): stands it upright, z up
    heights: tuple[float, float] | None = None  # metres
    size: np.ndarray | None = None  # (3,) metres, once upright
    member: str | None = None  # its path inside `file`, where that is a zip archive
    credit: dict[str, str] | None = None

    def __str__(self) -> str:
        return f"{self.file}: {self.member}" if self.member else str(self.file)

    def read(self) -> Triangles:
        """The upright mesh, standing on the origin: at its true size if it has one, and otherwise 1 high."""
        mesh = self._parse()
        if not 0 < mesh.area < np.inf:
            raise RegrowError(f"{self}: has no triangles, or coordinates that are not finite")
        transform = np.eye(4)
        transform[:3, :3] = self.rotation
        triangles = standing(np.asarray(mesh.apply_transform(transform).triangles))
        edges = extents(triangles)
        flat = edges <= THINNEST * edges.max()
        if self.size is not None:
            return triangles * np.divide(self.size, edges, out=np.zeros(3), where=~flat)
        if flat[2]:
            raise RegrowError(f"{self}: is flat, so it cannot be scaled to a height")
        return triangles / edges[2]

    def _parse(self) -> trimesh.Trimesh:
        suffix = PurePosixPath(self.member or self.file.name).suffix.lower()
        if suffix not in USUAL_UP:
            raise RegrowError(f"{self}: is not one of {', '.join(USUAL_UP)}")
        if self.stored_bytes > MAX_BYTES:
            raise RegrowError(f"{self}: is larger than {MAX_BYTES // 10**6} MB")
        try:
            # From memory, so that trimesh opens no material, texture or buffer that the file names.
            stream = io.BytesIO(self._bytes())
            mesh = trimesh.load_mesh(stream, suffix[1:], process=False, skip_materials=True)
            _ = mesh.triangles  # a face may name a vertex that does not exist
        except Exception as error:  # trimesh's parsers raise whatever a broken file leads them into
            raise RegrowError(f"{self}: cannot be read as a mesh ({' '.join(str(error).split())[:120]})") from error
        return mesh

    def _bytes(self) -> bytes:
        if self.member is None:
            return self.file.read_bytes()
        with zipfile.ZipFile(self.file) as archive:
            return archive.read(self.member)
