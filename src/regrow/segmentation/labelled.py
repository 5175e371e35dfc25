"""The result that a labelled file holds, whoever labelled it: `regrow export`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from regrow.cloud import KINDS, NONE, Cloud
from regrow.errors import RegrowError
from regrow.geometry.mesh_points import face_normals, sample_faces
from regrow.io.columns import find_names, plain_name, warn
from regrow.io.gltf.reader import SEGMENTS
from regrow.io.labels import LABEL_NAMES, unpainted, whole_numbers
from regrow.io.legends import LEGENDS
from regrow.io.mesh.colours import colours_at
from regrow.io.usable import usable_points
from regrow.objects import members, stretched, with_face_labels
from regrow.preprocessing.framing import ScanOptions, frame_scan
from regrow.result import Frame, Segmentation

if TYPE_CHECKING:
    from regrow.segmentation.naming import Namer

SAMPLE = 200_000  # points that the frame and the kinds are judged from
FLAT = 0.04  # metres within which most of a floor, ceiling or wall lies around its plane
LEAST_AREA = 1.5  # square metres of one
STRUCTURE = "structure"  # a kind that is not "object", and still to be told from the geometry


def labelled_result(
    cloud: Cloud, field: str | None = None, up: str | None = None, unit: str | None = None
) -> tuple[Cloud, Segmentation]:
    """Move the labels out of a cloud's fields. The segments keep their order, and are numbered without gaps.

    Kinds, classes and confidences are kept where the file has them. Otherwise the kinds come from the geometry.
    """
    cloud = unpainted(cloud)
    fields, face_fields = dict(cloud.fields), dict(cloud.face_fields)
    choices = [[field]] if field else [[name] for name in ("segment", *LABEL_NAMES)]
    if not (found := find_names(fields, choices) or find_names(face_fields, choices)):
        wanted = f"the field {field}" if field else f"a field named one of {', '.join(LABEL_NAMES)}, or --field"
        raise RegrowError(f"has no labels: it needs {wanted}, and has {', '.join(fields | face_fields) or 'no fields'}")
    of_points, of_faces = (
        np.maximum(whole_numbers(own, name[0], NONE), NONE) if (name := find_names(own, [found])) else None
        for own in (fields, face_fields)
    )
    ids, result = _numbered(cloud, of_points, of_faces)
    if not len(ids):
        raise RegrowError(f"has no labels: {found[0]} marks every point as unlabelled")
    kinds: list[str | None] = [None] * len(ids)
    if plain_name(found[0]) == "segment":
        kinds, result = _as_segmented(cloud, fields, ids, result)
    if flag := find_names(fields, [[STRUCTURE]]):
        flags = _commonest(whole_numbers(dict(fields), flag[0], 0) > 0, result.labels, len(ids))
        kinds = [kind or (STRUCTURE if own else "object") for kind, own in zip(kinds, flags, strict=True)]
    cloud = replace(cloud, fields=fields, face_fields=face_fields)
    usable = usable_points(cloud, own_unit=unit is not None)
    surface, labels = _surface(usable.points, result)
    frame, xyz = frame_scan(surface, ScanOptions(up, unit)).frame, surface.xyz
    frame = replace(frame, stretch=usable.stretch)
    known = _kinds(xyz, labels, kinds, frame)
    classes = result.classes and [name or kind for name, kind in zip(result.classes, known, strict=True)]
    return cloud, replace(result, kinds=known, classes=classes, frame=frame)


def named(cloud: Cloud, result: Segmentation, namer: "Namer") -> Segmentation:
    """The result with new classes. A mesh is named by points spread over it."""
    cloud, alike, _ = stretched(cloud, result)
    if cloud.faces is not None and result.face_labels is not None:
        xyz, face, weights = sample_faces(cloud.xyz, cloud.faces, 5 * SAMPLE)
        points = Cloud(xyz, rgb=colours_at(cloud, face, weights), metadata=cloud.metadata)
        alike = namer(points, replace(alike, labels=result.face_labels[face]), (cloud, face))
    else:
        points, labels = _surface(cloud, result, 5 * SAMPLE)
        alike = namer(points, replace(alike, labels=labels))
    return replace(
        result, classes=alike.classes, class_confidences=alike.class_confidences, vocabulary=alike.vocabulary
    )


def _numbered(
    cloud: Cloud, of_points: np.ndarray | None, of_faces: np.ndarray | None
) -> tuple[np.ndarray, Segmentation]:
    """Where points and faces disagree the points count, since it is those that CloudCompare edits."""
    if of_points is None:
        of_points = np.full(len(cloud), NONE)
        of_points[cloud.faces] = np.asarray(of_faces)[:, None]
    by_corners = with_face_labels(cloud, Segmentation(of_points)).face_labels
    if of_faces is not None and by_corners is not None and cloud.faces is not None:
        agreed = np.zeros(len(cloud), bool)
        agreed[cloud.faces[of_points[cloud.faces] == of_faces[:, None]]] = True
        by_corners = np.where(agreed[cloud.faces].all(axis=1), of_faces, by_corners)
    ids = np.unique(np.concatenate([[NONE], of_points, [] if by_corners is None else by_corners]).astype(np.int64))

    def number(labels: np.ndarray) -> np.ndarray:
        return (np.searchsorted(ids, labels) - 1).astype(np.int32)

    return ids[1:], Segmentation(number(of_points), None if by_corners is None else number(by_corners))


def _commonest(values: np.ndarray, labels: np.ndarray, count: int) -> list:
    """The value that most points of each segment have, or None if it has no point."""
    tallies = (np.unique(values[rows], return_counts=True) for rows in members(labels, count)[:-1])
    return [own[counts.argmax()].item() if len(own) else None for own, counts in tallies]


def _are_numbers(classes: Iterable[object]) -> bool:
    """CloudCompare keeps only a class's number, which its text files give as 4.000000."""
    return all(not isinstance(own, str) or re.fullmatch(r"-?\d+\.0+", own) for own in classes)


def _as_segmented(
    cloud: Cloud, fields: dict[str, np.ndarray], ids: np.ndarray, result: Segmentation
) -> tuple[list[str | None], Segmentation]:
    """Take out of the fields what `segment` wrote of each segment. A part that was split off has none of that."""
    about = [dict(cloud.metadata.get(SEGMENTS, {}).get(int(own), {})) for own in ids]
    for key in ("kind", "class", "confidence"):
        if name := find_names(fields, [[f"segment_{key}"]]):
            legend = KINDS if key == "kind" else cloud.metadata.get(LEGENDS, {}).get(name[0], ())
            values = _commonest(fields.pop(name[0]), result.labels, len(ids))
            if key == "class" and _are_numbers(legend or values):
                warn("the file has lost the names of its classes: pass --name to name the objects anew")
                continue
            if key == "class" and legend:
                result = replace(result, vocabulary=list(legend))
            for own, value in zip(about, values, strict=True):
                own[key] = (
                    value if key == "confidence" or isinstance(value, str) else dict(enumerate(legend)).get(value)
                )
    # The parts of a split segment share its confidence, to the last digit. The largest is that segment still.
    seen, sizes = set(), np.bincount(result.labels + 1, minlength=len(ids) + 1)[1:]
    for segment in np.argsort(-sizes, kind="stable") if SEGMENTS not in cloud.metadata else ():
        mark = tuple(about[segment].values())
        if mark in seen and about[segment].get("confidence") not in (None, 1):
            about[segment] = {}
        seen.add(mark)
    confidences = [own.get("confidence") for own in about]
    classes = [str(own.get("class") or "") for own in about]
    whole = all(isinstance(value, float) and value > 0 for value in confidences)
    result = replace(result, classes=classes if any(classes) else None)
    kinds = [own["kind"] if own.get("kind") in KINDS else None for own in about]
    return kinds, replace(result, confidences=np.array(confidences, np.float32) if whole else None)


def _surface(cloud: Cloud, result: Segmentation, count: int = SAMPLE) -> tuple[Cloud, np.ndarray]:
    """Finite points on the scan, and their labels."""
    if cloud.faces is not None and result.face_labels is not None:
        xyz, face, _ = sample_faces(cloud.xyz, cloud.faces, count)
        return Cloud(xyz, face_normals(cloud.xyz, cloud.faces[face]), metadata=cloud.metadata), result.face_labels[face]
    rows = np.flatnonzero(np.isfinite(cloud.xyz[: len(result.labels)]).all(axis=1))
    rows = rows if len(rows) <= count else np.random.default_rng(0).choice(rows, count, replace=False)
    return replace(cloud, fields={}).take(rows), result.labels[rows]


def _kinds(xyz: np.ndarray, labels: np.ndarray, given: list[str | None], frame: Frame) -> list[str]:
    """A large plane at the scan's bottom or top, or one that runs from bottom to top, is structure."""
    xyz = (xyz - xyz[0]) @ (frame.metres * frame.rotation.T)
    bottom, top = np.quantile(xyz[labels != NONE, 2] if labels.max() > NONE else xyz[:, 2], (0.002, 0.998))
    kinds = []
    for kind, rows in zip(given, members(labels, len(given)), strict=False):
        if kind in KINDS or len(rows) < 4:
            kinds.append(kind if kind in KINDS else "object")
            continue
        own = xyz[rows] - np.median(xyz[rows], axis=0)
        variances, axes = np.linalg.eigh(np.cov(own.T))
        low, middle, high = np.quantile(xyz[rows, 2], (0.01, 0.5, 0.99))
        if abs(axes[2, 0]) > 0.7 and high - low < max(0.5, (top - bottom) / 2) / 2:
            shape = "floor" if middle < bottom + max(1.2, (top - bottom) / 2) else "ceiling"
            outermost = middle < bottom + 0.1 or (shape == "ceiling" and middle > top - 0.1)
        else:
            shape, outermost = "wall", high - low > max(1.8, 0.85 * (top - bottom))
        large = 12 * np.sqrt(variances[1:].clip(0).prod()) > min(LEAST_AREA, np.ptp(xyz[:, :2], axis=0).prod() / 4)
        flat = np.quantile(np.abs(own @ axes[:, 0]), 0.75) < FLAT
        kinds.append(shape if kind == STRUCTURE or (outermost and large and flat) else "object")
    return kinds
