"""Shaded pictures of a segmented room, drawn without a display."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regrow.errors import RegrowError, require_choice
from regrow.io.atomic import atomic_write
from regrow.io.palette import segment_colours
from regrow.parallel import kernel
from regrow.plots.cutaway import Cutaway

VIEWS = {"above": (-58.0, 38.0), "below": (122.0, -30.0), "plan": (-90.0, 90.0)}  # the eye's azimuth and elevation, °
PIXELS = 1100  # along a view's longer side
BORDER = 8  # pixels


def save_picture(path: Path, xyz: np.ndarray, labels: np.ndarray, title: str = "") -> None:
    """Write a PNG of (N, 3) points with z up and (N,) labels: cut open from above, from below, and in plan."""
    figure = Figure(figsize=(16, 9), dpi=110, layout="constrained", facecolor="white")
    axes = figure.subplot_mosaic([["above", "below"], ["above", "plan"]], width_ratios=[2, 1])
    draw_views(axes, xyz, labels)
    for view, caption in {"above": "From above", "below": "From below, opposite corner", "plan": "Plan"}.items():
        axes[view].set_title(caption, color="0.35")
    figure.suptitle(title, fontsize=16, parse_math=False, usetex=False)
    with atomic_write(Path(path)) as file:
        figure.savefig(file, format="png")


def draw_views(axes: Mapping[str, Axes], xyz: np.ndarray, labels: np.ndarray) -> None:
    """Draw (N, 3) points with z up and (N,) labels onto one Axes per view: "above", "below" or "plan"."""
    xyz, labels = np.asarray(xyz), np.asarray(labels)
    if xyz.shape[1:] != (3,) or labels.shape != xyz.shape[:1]:
        raise RegrowError(f"a picture needs (N, 3) points and (N,) labels, not {xyz.shape} and {labels.shape}")
    room = Cutaway.of(xyz)
    colours = segment_colours(labels[room.rows])
    for view, panel in axes.items():
        require_choice("view", view, VIEWS)
        panel.imshow(render(room, colours, *VIEWS[view]))
        panel.set_axis_off()


def camera(azimuth: float, elevation: float) -> np.ndarray:
    """Return the (3, 3) matrix whose columns point down the image, to its right and away from the eye."""
    around, up = np.radians([azimuth, elevation])
    towards_eye = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    right = np.array([-np.sin(around), np.cos(around), 0])
    return np.column_stack([np.cross(right, towards_eye), right, -towards_eye])


def render(room: Cutaway, colours: np.ndarray, azimuth: float, elevation: float) -> np.ndarray:
    """Return an (H, W, 3) uint8 orthographic view on white, given (M, 3) uint8 colours and angles in degrees."""
    frame = camera(azimuth, elevation)
    shown = room.unobstructed(-frame[:, 2])
    if not shown.any():
        return np.full((PIXELS, PIXELS, 3), 255, dtype=np.uint8)

    seen = room.xyz[shown] @ frame
    radii = room.radii[shown]
    seen -= seen.min(axis=0) - radii.max()
    size = seen[:, :2].max(axis=0) + radii.max()
    scale = PIXELS / max(size.max(), 0.5)
    shape = np.ceil(size * scale).astype(int) + 2 * BORDER
    depth, nearest = np.full(shape, np.inf, dtype=np.float32), np.full(shape, -1)
    _splat(seen * scale + BORDER, radii * scale, depth, nearest)

    covered = nearest >= 0
    image = np.full((*shape, 3), 255, dtype=np.uint8)
    softened = (0.85 * colours[shown] + 0.15 * 255).astype(np.float32)
    image[covered] = softened[nearest[covered]] * _eye_dome(depth, np.median(radii) * scale)[covered, None]
    return image


@kernel
def _splat(seen: np.ndarray, radii: np.ndarray, depth: np.ndarray, nearest: np.ndarray) -> None:
    """Z-buffer discs at (M, 3) row, column and depth, all in pixels. Each disc must lie within the image."""
    for point in range(len(seen)):
        row, column, distance = seen[point]
        radius = radii[point]
        for y in range(int(row - radius), int(row + radius) + 1):
            for x in range(int(column - radius), int(column + radius) + 1):
                off_centre = (y - row) ** 2 + (x - column) ** 2
                # Domed, so that discs at one depth meet halfway.
                surface = distance + off_centre / radius
                if off_centre <= radius**2 and surface < depth[y, x]:
                    depth[y, x], nearest[y, x] = surface, point


def _eye_dome(depth: np.ndarray, disc: float) -> np.ndarray:
    """Brightness in (0, 1], lower where nearby pixels are closer to the eye (Boucheny's eye-dome lighting)."""
    depth = np.minimum(depth, 4 * PIXELS)
    shadow = np.zeros_like(depth)
    for reach in (2, round(2 * disc) + 2, round(5 * disc) + 6):
        for axis in (0, 1):
            # Opposite neighbours cancel on a plane, so only creases and silhouettes darken.
            before, after = (depth - np.roll(depth, shift, axis) for shift in (reach, -reach))
            floor = -3.0 * reach
            hollow = np.maximum(before, floor) + np.maximum(after, floor)
            shadow += np.clip((hollow - 0.7 * disc) / (reach + disc), 0, 3)
    return np.exp(-0.06 * shadow)
