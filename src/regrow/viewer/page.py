"""One HTML file that shows a segmented scan in three dimensions, offline. The editor adds its tools to it."""

import hashlib
import json
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from regrow.cloud import KINDS, NONE, Cloud
from regrow.io.atomic import atomic_write
from regrow.io.palette import segment_colours
from regrow.objects import measure, members, with_face_labels
from regrow.result import Segmentation
from regrow.viewer.cutaway import WHITENED
from regrow.viewer.drawing import Drawing, encoded, numbers

SCRIPTS = ("camera.js", "scan.js", "shaders.js", "renderer.js", "panel.js", "viewer.js")


def save_viewer(path: Path, cloud: Cloud, result: Segmentation, title: str = "") -> None:
    """Write a page that holds its own scan, code and style, and may load nothing else."""
    drawing = Drawing.of(cloud, result)
    scene = drawing.scene | {"title": title} | _labelling(cloud, result, drawing)
    with atomic_write(Path(path)) as file:
        file.write(build_page(scene, asset("replay.html"), asset("replay.js")))


def build_page(scene: dict[str, Any], controls: str, script: str, style: str = "", connect: str = "'none'") -> bytes:
    """The page with more HTML, JavaScript and CSS. `connect` is what its security policy lets it fetch from."""
    script, style = "\n".join([*map(asset, SCRIPTS), script]), asset("viewer.css") + style
    page = Template(asset("viewer.html")).substitute(
        controls=controls,
        connect=connect,
        script=script,
        script_hash=_hash(script),
        style=style,
        style_hash=_hash(style),
        # Without "<", no name can end the element that holds it or open a comment in it.
        scene=json.dumps(scene, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode()


def asset(name: str, package: str = "regrow.viewer") -> str:
    return (files(package) / name).read_text(encoding="utf-8")


def segment_entry(label: int, kind: str | None) -> dict[str, Any]:
    """The least that the page needs of a segment, beside its `Drawing.extent`."""
    return {
        "id": int(label),
        "kind": "unlabelled" if label == NONE else kind or "segment",
        "colour": segment_colours(np.array([label]))[0].tolist(),
        "whitened": float(WHITENED[KINDS.index(kind) if kind else NONE]),
    }


def labelling(segments: list[dict[str, Any]], index: np.ndarray) -> dict[str, Any]:
    """The segments, and the (E,) place of each element's segment among them."""
    return {"segments": segments, "labels": encoded(index.astype("<u2" if len(segments) < 2**16 else "<u4").tobytes())}


def _hash(text: str) -> str:
    return encoded(hashlib.sha256(text.encode()).digest())


def _labelling(cloud: Cloud, result: Segmentation, drawing: Drawing) -> dict[str, Any]:
    """The segments that are drawn, in the order grown. What is in no segment comes first."""
    labels = np.asarray(with_face_labels(cloud, result).face_labels) if drawing.mesh else result.labels
    drawn, index = np.unique(labels[drawing.rows], return_inverse=True)
    sizes, names, totals = measure(cloud, result).sizes, result.names, np.bincount(labels + 1)
    segments = []
    for label, elements in zip(drawn, members(index, len(drawn)), strict=False):
        kind = result.kinds[label] if result.kinds and label != NONE else None
        segment = segment_entry(label, kind) | drawing.extent(elements)
        if label != NONE:
            segment |= {
                "name": names[label],
                "total": int(totals[label + 1]),
                "size": numbers(sizes[label]),
                "confidence": _entry(result.confidences, label),
                "classConfidence": _entry(result.class_confidences, label),
                "seed": _entry(drawing.room.seeds, label),
            }
        segments.append(segment)
    return labelling(segments, index)


def _entry(values: np.ndarray | None, label: int) -> Any:
    return None if values is None else numbers(values[label])
