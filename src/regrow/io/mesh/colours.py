"""The colour of a mesh at points on its faces."""

import numpy as np
from PIL import Image

from regrow.cloud import Cloud, Material, Skin, Texture
from regrow.errors import RegrowError
from regrow.io.columns import RGB, eight_bit, warn
from regrow.io.mesh.images import open_image

CLAMP, MIRROR = 33071, 33648  # glTF's ways to wrap a texture, other than repeating it
MAX_SIDE = 4096  # an image of twice this or more is sampled at a fraction of its size


def to_linear(srgb: np.ndarray) -> np.ndarray:
    """From display values to light, both from 0 to 1 (IEC 61966-2-1)."""
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


LINEAR = to_linear(np.arange(256) / 255)  # of each 8-bit value
_NEAREST = np.searchsorted(to_linear(np.arange(0.5, 255) / 255), np.arange(65_536) / 65_535).astype(np.uint8)


def from_linear(light: np.ndarray) -> np.ndarray:
    """8-bit display values for light from 0 to 1."""
    return _NEAREST[np.rint(np.nan_to_num(light).clip(0, 1) * 65_535).astype(np.uint16)]


def face_rgb(cloud: Cloud) -> np.ndarray | None:
    """The (M, 3) uint8 colours that the faces have of their own."""
    channels = [cloud.face_fields[name] for name in RGB if name in cloud.face_fields]
    if len(channels) < 3 or any(channel.ndim != 1 for channel in channels):
        return None
    return eight_bit(np.stack(channels, axis=1))


def colours_at(cloud: Cloud, face: np.ndarray, barycentric: np.ndarray) -> np.ndarray | None:
    """(K, 3) uint8 colours at (K, 3) barycentric points of (K,) faces, or None if the mesh has no colour.

    A texture comes first, then the vertices' colours, the face's, and the material's. glTF multiplies them.
    """
    assert cloud.faces is not None
    skin, colours = cloud.skin, face_rgb(cloud)
    if cloud.rgb is not None:
        colours = np.rint(_blend(cloud.rgb[cloud.faces[face]], barycentric)).clip(0, 255).astype(np.uint8)
    elif colours is not None:
        colours = colours[face]
    if skin is None or not any(entry.texture or min(entry.colour[:3]) < 1 for entry in skin.materials):
        return colours
    material, entries = skin.material[face], (*skin.materials, Material())
    tints = np.array([entry.colour[:3] for entry in entries])
    if colours is None:
        colours = from_linear(tints)[material]
    else:
        rows = np.flatnonzero(np.array([entry.from_gltf for entry in entries])[material])
        colours[rows] = from_linear(LINEAR[colours[rows]] * tints[material[rows]])
    order = np.argsort(material, kind="stable")
    bounds = np.searchsorted(material[order], np.arange(len(skin.materials) + 1))
    sets = (skin.uv, *skin.more_uv)
    for entry, start, stop in zip(skin.materials, bounds, bounds[1:], strict=False):
        if entry.texture and stop > start and (uv := sets[entry.texture.uv_set]) is not None:
            rows = order[start:stop]
            try:
                texels = _texels(entry.texture, _blend(uv[face[rows]], barycentric[rows]))
            except RegrowError as error:
                warn(f"the texture of {entry.name!r} {error}, so its colours are left out")
            else:
                tinted = from_linear(LINEAR[:, None] * entry.colour[:3])
                multiplied = entry.from_gltf and cloud.rgb is not None  # `colours` holds the tint already
                colours[rows] = (
                    from_linear(LINEAR[texels] * LINEAR[colours[rows]]) if multiplied else tinted[texels, np.arange(3)]
                )
    return colours


def shown_uv(skin: Skin) -> np.ndarray | None:
    """(M, 3, 2) where each corner lies on its colour image, for a format of one set and no transforms."""
    uv, sets = skin.uv, (skin.uv, *skin.more_uv)
    for index, entry in enumerate(skin.materials):
        texture = entry.texture
        if uv is not None and texture and (texture.uv_set or texture.transform):
            uv, rows = uv.copy() if uv is skin.uv else uv, skin.material == index
            uv[rows] = _transformed(np.asarray(sets[texture.uv_set])[rows], texture)
    return uv


def _blend(corners: np.ndarray, barycentric: np.ndarray) -> np.ndarray:
    return np.einsum("kcv,kc->kv", corners, barycentric)


def _texels(texture: Texture, uv: np.ndarray) -> np.ndarray:
    """The (K, 3) nearest pixels."""
    with open_image(texture.image) as image:
        image.draft("RGB", (MAX_SIDE, MAX_SIDE))
        if max(image.size) >= 2 * MAX_SIDE:
            image.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.NEAREST)
        pixels = np.asarray(image.convert("RGB"))
    u, v = np.nan_to_num(_transformed(uv, texture), posinf=0, neginf=0).T
    rows = _wrap(1 - v, pixels.shape[0], texture.sampler.get("wrapT"))
    return pixels[rows, _wrap(u, pixels.shape[1], texture.sampler.get("wrapS"))]


def _transformed(uv: np.ndarray, texture: Texture) -> np.ndarray:
    """Where (..., 2) coordinates lie on the image. glTF's transform counts from its top."""
    if not texture.transform:
        return uv
    (width, height), angle = texture.transform.get("scale", (1, 1)), texture.transform.get("rotation", 0)
    left, top = texture.transform.get("offset", (0, 0))
    across, down, cos, sin = uv[..., 0] * width, (1 - uv[..., 1]) * height, np.cos(angle), np.sin(angle)
    return np.stack([left + cos * across + sin * down, 1 - top + sin * across - cos * down], axis=-1)


def _wrap(position: np.ndarray, size: int, mode: int | None) -> np.ndarray:
    if mode == MIRROR:
        position = 1 - np.abs(position % 2 - 1)
    elif mode != CLAMP:
        position = np.where(position == 1, 1, position % 1)  # an atlas's far edge is not its near one
    return (position * size).clip(0, size - 1).astype(np.intp)
