"""Shaded pictures of a segmented room, drawn without a display."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.ndimage import distance_transform_edt, find_objects, uniform_filter

from regrow.cloud import KINDS, NONE, Cloud
from regrow.errors import require_choice
from regrow.io.atomic import atomic_write
from regrow.io.palette import segment_colours
from regrow.parallel import kernel
from regrow.result import Segmentation
from regrow.viewer.cutaway import EYE, WHITENED, Cutaway, camera

VIEWS = {"above": EYE, "below": (122.0, -30.0), "plan": (-90.0, 90.0)}  # the eye's azimuth and elevation, °
MAX_DRAWN = 300_000
PIXELS = 1400  # along a view's longer side
BORDER = 8  # pixels
SMALLEST_NAMED, MOST_NAMED = 60, 300  # pixels that an object must cover to get its name, and names in a view
LIGHT = np.array([-0.66, -0.25, -0.71])  # towards the lamp, in the camera's frame


def save_result_picture(path: Path, cloud: Cloud, result: Segmentation, title: str = "") -> None:
    """Write a PNG of a segmented cloud or mesh: cut open from above, in plan, and in the scan's colours if any.

    Named objects carry their class.
    """
    room = Cutaway.of(cloud, result, MAX_DRAWN)
    colours = _colours(room)
    panels = {"above": ("From above", colours, room.eye), "plan": ("Plan", colours, VIEWS["plan"])}
    if room.rgb is None:
        panels["other"] = ("From below, opposite corner", colours, (room.eye[0] + 180, VIEWS["below"][1]))
    else:
        panels["other"] = ("As scanned", room.rgb, room.eye)
    figure = Figure(figsize=(16, 9), dpi=110, layout="constrained", facecolor="white")
    axes = figure.subplot_mosaic([["above", "other"], ["above", "plan"]], width_ratios=[2, 1])
    names = {}
    for name, (caption, paint, eye) in panels.items():
        image, labels = _rendered(room, paint, *eye)
        _show(axes[name], image)
        if result.classes and paint is colours:
            names[name] = _write_names(axes[name], labels, result.classes, 9 if name == "above" else 6.5)
        axes[name].set_title(caption, color="0.35")
    # A file name that is not valid UTF-8 holds surrogates, which the font renderer refuses.
    figure.suptitle(title.encode(errors="replace").decode(), fontsize=16, parse_math=False, usetex=False)
    if result.kinds:
        counts = sorted(Counter(result.kinds).items(), key=lambda item: -item[1])
        figure.supxlabel("     ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts), color="0.35")
    if any(names.values()):
        figure.draw_without_rendering()
        for texts in names.values():
            _spread_out(texts)
    with atomic_write(Path(path)) as file:
        figure.savefig(file, format="png", metadata={"Software": "regrow"})


def save_picture(path: Path, xyz: np.ndarray, labels: np.ndarray, title: str = "") -> None:
    """The same for (N, 3) points with z up and (N,) labels."""
    save_result_picture(path, Cloud(np.asarray(xyz)), Segmentation(np.asarray(labels)), title)


def draw_views(axes: Mapping[str, Axes], xyz: np.ndarray, labels: np.ndarray) -> None:
    """Draw (N, 3) points with z up and (N,) labels onto one Axes per view: "above", "below" or "plan"."""
    room = Cutaway.of(Cloud(np.asarray(xyz)), Segmentation(np.asarray(labels)), MAX_DRAWN)
    for view, panel in axes.items():
        require_choice("view", view, VIEWS)
        _show(panel, render(room, _colours(room), *VIEWS[view]))


def _colours(room: Cutaway) -> np.ndarray:
    colours = segment_colours(room.labels)
    return (colours + WHITENED[room.kinds, None] * (235.0 - colours)).astype(np.uint8)


def _show(axes: Axes, image: np.ndarray) -> None:
    axes.imshow(image)
    axes.set_axis_off()


def _write_names(axes: Axes, labels: np.ndarray, classes: list[str], size: float) -> list[Text]:
    """Put each class deep inside what an (H, W) image of labels shows of its object. The largest come first."""
    areas, boxes = np.bincount(labels.ravel() + 1)[1:], find_objects(labels + 1)
    named = [at for at in np.argsort(-areas, kind="stable") if areas[at] >= SMALLEST_NAMED and classes[at] not in KINDS]
    box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": "none", "alpha": 0.8}
    style: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False, "usetex": False, "in_layout": False}
    texts: list[Text] = []
    for segment in named[:MOST_NAMED]:
        rows, columns = boxes[segment]
        depth = distance_transform_edt(np.pad(labels[rows, columns] == segment, 1))
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        place = columns.start + column - 1, rows.start + row - 1
        texts.append(
            axes.annotate(classes[segment], place, (0, 0), textcoords="offset points", size=size, bbox=box, **style)
        )
    return texts


def _spread_out(texts: list[Text]) -> None:
    """A name that would cover an earlier one moves a line up or down, or else is left out."""
    taken: list[Any] = []
    for text in texts:
        for lines in (0, 1, -1):
            text.set_y(1.5 * lines * float(text.get_fontsize()))
            if not (extent := text.get_window_extent().padded(1.5)).count_overlaps(taken):
                taken.append(extent)
                break
        else:
            text.remove()


def render(room: Cutaway, colours: np.ndarray, azimuth: float, elevation: float) -> np.ndarray:
    """Return an (H, W, 3) uint8 orthographic view on white, given (K, 3) uint8 colours and angles in degrees."""
    return _rendered(room, colours, azimuth, elevation)[0]


def _rendered(room: Cutaway, colours: np.ndarray, azimuth: float, elevation: float) -> tuple[np.ndarray, np.ndarray]:
    """That view, and the (H, W) label of each pixel."""
    frame = camera(azimuth, elevation)
    shown = room.unobstructed(-frame[:, 2])
    if not shown.any():
        return np.full((PIXELS, PIXELS, 3), 255, dtype=np.uint8), np.full((PIXELS, PIXELS), NONE)

    seen, normals, radii = room.xyz[shown] @ frame, room.normals[shown] @ frame, room.radii[shown]
    normals *= np.where(normals[:, 2:] > 0, -1, 1)
    seen -= seen.min(axis=0) - radii.max()
    size = seen[:, :2].max(axis=0) + radii.max()
    scale = PIXELS / max(size.max(), 0.5)
    shape = np.ceil(size * scale).astype(int) + 2 * BORDER
    depth, nearest = np.full(shape, np.inf, dtype=np.float32), np.full(shape, -1, dtype=np.int32)
    slopes = normals[:, :2] / np.maximum(-normals[:, 2:], 0.3)  # a disc seen edge on would vanish
    _splat(seen * scale + BORDER, np.maximum(radii * scale, 1.2), slopes, depth, nearest)

    covered = nearest >= 0
    image = np.full((*shape, 3), 255, dtype=np.uint8)
    lit = (colours[shown] * (0.74 + 0.32 * normals @ LIGHT).clip(0.74, 1)[:, None]).astype(np.float32)
    image[covered] = lit[nearest[covered]] * _eye_dome(depth, np.median(radii) * scale)[covered, None]
    return image, np.where(covered, room.labels[shown][nearest], NONE)


@kernel
def _splat(seen: np.ndarray, radii: np.ndarray, slopes: np.ndarray, depth: np.ndarray, nearest: np.ndarray) -> None:
    """Z-buffer tilted discs at (K, 3) row, column and depth, all in pixels. Each disc must lie within the image."""
    for point in range(len(seen)):
        row, column, distance, radius = seen[point, 0], seen[point, 1], seen[point, 2], radii[point]
        for y in range(int(row - radius), int(row + radius) + 1):
            for x in range(int(column - radius), int(column + radius) + 1):
                tilt = (y - row) * slopes[point, 0] + (x - column) * slopes[point, 1]
                off_centre = (y - row) ** 2 + (x - column) ** 2 + tilt**2
                # Domed, so that discs in one plane meet halfway.
                surface = distance + tilt + 0.5 * off_centre / radius
                if off_centre <= radius**2 and surface < depth[y, x]:
                    depth[y, x], nearest[y, x] = surface, point


def _eye_dome(depth: np.ndarray, disc: float) -> np.ndarray:
    """Brightness in (0, 1], lower where nearby pixels are closer to the eye (Boucheny's eye-dome lighting)."""
    depth = np.minimum(depth, 4 * PIXELS)
    shadow = np.zeros_like(depth)
    for reach in (2, round(disc) + 4, round(2 * disc) + 10):
        ring = np.zeros_like(depth)
        for axis in (0, 1):
            # Opposite neighbours cancel on a plane, so only creases and silhouettes darken.
            before, after = (depth - np.roll(depth, shift, axis) for shift in (reach, -reach))
            floor = -3.0 * reach
            hollow = np.maximum(before, floor) + np.maximum(after, floor)
            ring += np.clip((hollow - 0.7 * disc) / (reach + disc), 0, 3)
        shadow += np.minimum(uniform_filter(ring, 2 * reach - 1), ring + 0.3)  # soft, and kept off what casts it
    return np.exp(-0.06 * shadow)
