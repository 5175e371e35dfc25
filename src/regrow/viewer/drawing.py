"""What the page draws, whatever the labels: a cloud's points as discs, or a mesh's faces with their textures."""

import io
from base64 import b64encode
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from regrow.cloud import Cloud, Skin, Texture
from regrow.errors import RegrowError
from regrow.geometry.voxels import assign_voxels, voxel_centroids, voxel_size_for
from regrow.io.columns import warn
from regrow.io.labels import without_result
from regrow.io.mesh.colours import colours_at, shown_uv
from regrow.io.mesh.images import open_image
from regrow.result import Segmentation
from regrow.viewer.cutaway import LARGEST, SURVEYED, Cutaway, camera
from regrow.viewer.sample import is_mesh

MAX_POINTS = 750_000  # of 15 bytes each before Base64
MAX_FACES = 500_000  # of 20 to 41 bytes each
MAX_TEXELS, MAX_SIDE = 2 * 4096**2, 4096  # in all textures together, and along one
HEIGHT_COLOURS = np.array([(62, 84, 140), (70, 150, 165), (150, 200, 150), (245, 225, 150)])  # from low to high


@dataclass(frozen=True, eq=False)
class Drawing:
    """E elements, which are all points or all faces."""

    room: Cutaway
    rows: np.ndarray  # (E,) the scan's point or face
    corners: np.ndarray  # (E, 1, 3) or (E, 3, 3) float32 in the room's frame, from -1 to 1
    scene: dict[str, Any]  # as scan.js reads it

    @classmethod
    def of(cls, cloud: Cloud, result: Segmentation) -> "Drawing":
        """The result sets the scan upright, finds its walls, and keeps small segments from being thinned away."""
        mesh = is_mesh(cloud)
        room = Cutaway.of(cloud, result, SURVEYED // 2 if mesh else MAX_POINTS)
        rows, corners, arrays, batches = _faces(without_result(cloud), room) if mesh else _points(room)
        arrays["position"] = np.rint((corners + 1) * 32_767.5).astype("<u2")
        scene = {
            "mesh": mesh,
            "total": len(np.asarray(cloud.faces)) if mesh else len(cloud),
            "scanColour": "Height" if room.rgb is None else "Scan" if mesh or cloud.rgb is not None else "Intensity",
            "inMetres": result.frame is not None,
            "eye": room.eye,
            "outline": _outline(room),
            "inside": room.inside.clip(-9, 9).tolist(),
            "stump": room.stump,
            "largestRadius": LARGEST,
            "heightColours": (HEIGHT_COLOURS / 255).round(3).tolist() if room.rgb is None else None,
            "height": room.height,
            "batches": batches,
            "arrays": {name: encoded(values.tobytes()) for name, values in arrays.items()},
        }
        return cls(room, rows, corners.astype(np.float32), scene)

    @property
    def mesh(self) -> bool:
        return self.corners.shape[1] == 3

    def extent(self, elements: np.ndarray) -> dict[str, Any]:
        """Where the segment of these elements lies, and as bits the sides of the room that it is cut away with."""
        xyz = self.corners[elements].reshape(-1, 3)
        sides = int(np.packbits(self.room.sides_of(xyz), bitorder="little")[0])
        box = [(column.min(), column.max()) for column in xyz.T]
        return {"count": len(elements), "box": numbers(np.transpose(box)), "sides": sides}


def encoded(data: bytes) -> str:
    return b64encode(data).decode()


def numbers(values: np.ndarray | float) -> Any:
    """A number or nested lists for JSON, which has no NaN."""
    return np.round(np.asarray(values, np.float64), 5).tolist() if np.isfinite(values).all() else None


def _outline(room: Cutaway) -> Any:
    """Points that the first view must hold: a sample of what it shows, without the outermost few."""
    xyz = room.xyz[room.unobstructed(-camera(*room.eye)[:, 2])][:1000]
    if len(xyz) == 0:
        return [[-0.5] * 3, [0.5] * 3]
    return numbers(xyz.clip(*np.quantile(xyz, [0.005, 0.995], axis=0)))


Elements = tuple[np.ndarray, np.ndarray, dict[str, np.ndarray], list[dict[str, Any]]]  # rows, corners, arrays, batches


def _points(room: Cutaway) -> Elements:
    arrays = {
        "normal": np.rint(room.normals * 127).astype(np.int8),
        "size": np.ceil(np.sqrt(room.radii / LARGEST) * 255).clip(1, 255).astype(np.uint8),
    }
    if room.rgb is not None:
        arrays["colour"] = room.rgb.astype(np.uint8)
    return room.rows, room.xyz[:, None], arrays, [{"first": 0, "count": len(room.rows)}]


def _faces(mesh: Cloud, room: Cutaway) -> Elements:
    """A batch is the faces of one texture, which multiplies the colours of their corners."""
    faces = np.asarray(mesh.faces)
    with np.errstate(invalid="ignore"):
        xyz = room.place(mesh.xyz)
        xyz[~(np.abs(xyz) <= 1).all(axis=1)] = np.nan  # strays
    rows, corners = _simplified(xyz, faces)
    skin, arrays = mesh.skin or Skin(None, np.full(len(faces), -1)), {}
    uv = shown_uv(skin)
    used = [None if uv is None else material.texture for material in skin.materials]
    keys = [texture and (texture.image, texture.sampler.get("wrapS"), texture.sampler.get("wrapT")) for texture in used]
    textures = list(dict.fromkeys([None, *keys]))
    batch = np.array([*map(textures.index, keys), 0])[skin.material[rows]]
    order = np.argsort(batch, kind="stable")
    rows, corners = rows[order], corners[order]

    batches, shares = list[dict[str, Any]](), np.zeros((len(rows), 3, 2), "<u2")
    for number, first, count in zip(*np.unique(batch[order], return_index=True, return_counts=True), strict=True):
        batches.append({"first": int(first), "count": int(count)})
        if (key := textures[number]) and uv is not None and (image := _jpeg(key[0], len(textures) - 1)):
            own = np.nan_to_num(uv[rows[first : first + count]], posinf=0, neginf=0).astype(np.float64)
            low, span = own.min(), np.ptp(own) or 1.0
            shares[first : first + count], arrays["uv"] = np.rint((own - low) / span * 65_535), shares
            batches[-1] |= {"image": encoded(image), "wrap": key[1:], "uvRange": [float(low), float(span)]}
    if (colours := _corner_colours(mesh, rows)) is not None and colours.min(initial=255) < 255:
        arrays["colour"] = colours
    return rows, corners, arrays, batches


def _simplified(xyz: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and corners of at most MAX_FACES finite faces.

    Vertex clustering (Rossignac and Borrel 1993) keeps some of the mesh's own faces, and so their labels and textures.
    """
    finite = np.flatnonzero(np.isfinite(xyz[:, 0])[faces].all(axis=1))
    rows, corners, places, target = finite, faces[finite], xyz, MAX_FACES // 2
    while len(rows) > MAX_FACES:
        target = int(0.9 * target)
        cluster, count = assign_voxels(xyz, np.zeros(3), voxel_size_for(xyz, np.zeros(3), 1.0, target))
        places, corners = voxel_centroids(xyz, np.zeros(3), cluster, count), cluster[faces[finite]]
        proper = (corners != np.roll(corners, 1, axis=1)).all(axis=1)
        rows, corners = finite[proper], corners[proper]
        target = min(target, target * MAX_FACES // max(len(rows), 1))
    return rows, places[corners]


def _corner_colours(mesh: Cloud, rows: np.ndarray) -> np.ndarray | None:
    """(E, 3, 3) uint8: the colours that the corners would have if every texture were white."""
    if skin := mesh.skin:
        white = Texture(_saved(Image.new("RGB", (1, 1), "white")))
        materials = tuple(replace(material, texture=material.texture and white) for material in skin.materials)
        mesh = replace(mesh, skin=replace(skin, materials=materials))
    colours = [colours_at(mesh, rows, np.broadcast_to(corner, (len(rows), 3))) for corner in np.eye(3)]
    return None if colours[0] is None else np.stack([np.asarray(own) for own in colours], axis=1)


def _jpeg(source: bytes, images: int) -> bytes | None:
    """One of so many images, within its share of the texels."""
    side = min(MAX_SIDE, int(np.sqrt(MAX_TEXELS / images)))
    try:
        with open_image(source) as image:
            image.thumbnail((side, side))
            return _saved(image.convert("RGB"))
    except RegrowError as error:
        warn(f"a texture {error}, so it is not drawn")
        return None


def _saved(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()
