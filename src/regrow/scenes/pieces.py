"""A painted mesh, and that mesh posed in a scene."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import trimesh

from regrow.scenes.rays import Caster
from regrow.scenes.shapes import Triangles, bounds, rotated, turned

FEELERS = 256  # edges of a piece that are tested for contact


@dataclass(frozen=True, eq=False)
class Piece:
    triangles: Triangles
    uv: np.ndarray  # (T, 3, 2): each corner's place in its texture, which repeats beyond 0 to 1
    material: np.ndarray  # (T,) rows of `textures`
    textures: np.ndarray  # (M, TEXELS, TEXELS, 3) uint8, indexed by u and then v

    @cached_property
    def caster(self) -> Caster:
        return Caster(self.triangles)

    @cached_property
    def feelers(self) -> np.ndarray:
        """(at most FEELERS, 2, 3): the ends of some edges, drawn in proportion to their length."""
        edges = np.stack([self.triangles, np.roll(self.triangles, 1, axis=1)], axis=2).reshape(-1, 2, 3)
        run = np.cumsum(np.linalg.norm(edges[:, 1] - edges[:, 0], axis=1))
        return edges[np.unique(np.searchsorted(run, np.linspace(0, run[-1], FEELERS, endpoint=False)))]

    def simplified(self, most: int) -> "Piece":
        """The piece with about `most` triangles at the most: corners merge on a grid (Rossignac and Borrel 1993)."""
        if len(self.triangles) <= most:
            return self
        corners = self.triangles.reshape(-1, 3)
        low, high = bounds(corners)
        for cells in (160, 96, 64, 48):
            place = ((corners - low) / (high - low).max() * cells).astype(np.int64)
            cluster = np.unique(place @ (1, 1 << 10, 1 << 20), return_inverse=True)[1]
            faces = np.sort(cluster.reshape(-1, 3), axis=1)
            whole = np.flatnonzero(np.diff(faces, axis=1).all(axis=1))
            kept = whole[trimesh.grouping.unique_rows(faces[whole])[0]]
            if len(kept) <= most:
                break
        centres = np.column_stack([np.bincount(cluster, axis) for axis in corners.T]) / np.bincount(cluster)[:, None]
        return Piece(centres[cluster.reshape(-1, 3)[kept]], self.uv[kept], self.material[kept], self.textures)


@dataclass(frozen=True, eq=False)
class Body:
    """A piece that is stretched, turned and moved. Rays go to the piece's frame, so all poses share one index."""

    piece: Piece
    linear: np.ndarray  # (3, 3)
    shift: np.ndarray  # (3,) metres
    box: np.ndarray  # (2, 3) lowest and highest corner

    @classmethod
    def standing(cls, piece: Piece, linear: np.ndarray) -> "Body":
        """The piece after a (3, 3) linear map, with the middle of its box's underside at the origin."""
        box = bounds(rotated(piece.triangles, linear))
        shift = -np.append(box.mean(axis=0)[:2], box[0, 2])
        return cls(piece, linear, shift, box + shift)

    @classmethod
    def fixed(cls, piece: Piece) -> "Body":
        """The piece where it is."""
        return cls(piece, np.eye(3), np.zeros(3), bounds(piece.triangles))

    @property
    def size(self) -> np.ndarray:
        return self.box[1] - self.box[0]

    @property
    def foot(self) -> np.ndarray:
        """(3,): the middle of the box's underside."""
        return self.box[0] + self.size * (0.5, 0.5, 0)

    @property
    def triangles(self) -> Triangles:
        return rotated(self.piece.triangles, self.linear) + self.shift

    @property
    def feelers(self) -> np.ndarray:
        return rotated(self.piece.feelers, self.linear) + self.shift

    def moved(self, by: np.ndarray) -> "Body":
        return replace(self, shift=self.shift + by, box=self.box + by)

    def mapped(self, linear: np.ndarray) -> "Body":
        """The body after a further (3, 3) linear map, standing on the origin."""
        return Body.standing(self.piece, linear @ self.linear)

    def turned(self, angle: float) -> "Body":
        """The body turned about the vertical, standing on the origin."""
        return self.mapped(turned(np.eye(3), angle).T)

    def reach(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(N,): how many of its own lengths each ray travels until it meets the body."""
        back = np.linalg.inv(self.linear).T
        return self.piece.caster.cast((origins - self.shift) @ back, directions @ back).distance
