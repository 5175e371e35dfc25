"""A scan that is segmented once and then corrected, by hints or in the editor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from regrow.cloud import KINDS, NONE, OBJECT, look_up
from regrow.errors import RegrowError
from regrow.geometry.frame.bounds import within
from regrow.preprocessing.regions.nodes import RegionNodes
from regrow.result import Segmentation
from regrow.segmentation.relabelling import follow_clicks, split_segment
from regrow.segmentation.scan_points import ScanPoints

Hints = Sequence[tuple[int, Any]]  # a row, and any number or text that all hints on one thing share
MOST_HINTS = 20_000


class CorrectableScan:
    """Its labels are those of V voxels, so a correction takes no longer for more points.

    Methods take any such labels, leave them unchanged, and keep the segments' numbers, used or not.
    """

    def __init__(
        self, source: ScanPoints, nodes: RegionNodes, node_labels: np.ndarray, name: Callable[..., Segmentation] | None
    ) -> None:
        self.source, self.nodes, self.name = source, nodes, name
        self.labels = node_labels[nodes.of_voxel].astype(np.int32)  # the model's
        self.frame, self.voxel_size = nodes.partition.frame, nodes.partition.voxel_size
        self.stretch = np.ones(3) if source.usable.stretch is None else source.usable.stretch
        self.xyz = nodes.unframed(nodes.partition.grid.centres) / self.stretch  # of the voxels, as the scan has them

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.xyz * self.stretch)

    def voxels_at(self, xyz: np.ndarray) -> np.ndarray:
        """The nearest voxel to each of (N, 3) finite places."""
        return np.asarray(self._tree.query(xyz * self.stretch, workers=-1)[1], np.int32)

    @cached_property
    def voxel_of_point(self) -> np.ndarray:
        """For each of the scan's points or vertices. NONE for those that do not count, and for the surroundings."""
        if self.source.sample is None:
            return self.nodes.voxel_of_point[: len(self.source.usable.source)]
        xyz = self.source.usable.points.xyz
        voxels, used = np.full(len(xyz), NONE, np.int32), np.isfinite(xyz).all(axis=1)
        used &= within(xyz, self.nodes.partition.frame.bounds)
        voxels[used] = self.voxels_at(xyz[used] / self.stretch)
        return voxels

    @property
    def voxels_of_faces(self) -> tuple[np.ndarray, np.ndarray]:
        """For a mesh: the face and the voxel of each point that was sampled on it. A face goes with most of its own."""
        assert self.source.sample is not None
        return self.source.sample.face, self.nodes.voxel_of_point[: len(self.source.sample.face)]

    def hinted(self, labels: np.ndarray, hints: Hints, focus: int | None = None) -> np.ndarray:
        """Make each thing one segment. Here a hint's row is a voxel, and of several on one voxel the last holds.

        If only the thing at one voxel matters, that as `focus` saves most of the time.
        """
        if not (last := dict(hints)):
            return labels
        return follow_clicks(self.nodes, labels, np.array(list(last)), _numbered(list(last.values())), focus)

    def split(self, labels: np.ndarray, segment: int) -> np.ndarray:
        """Divide a segment where the merger was least sure. One that has no parts stays."""
        return split_segment(self.nodes, labels, segment)

    def describe(self, labels: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The kind and the confidence of each segment."""
        nodes, patch_labels, used = self._patches(labels)
        said = _renumbered(nodes.describe(patch_labels), used, labels.max() + 1)
        return said.kinds or [], np.asarray(said.confidences)

    def result(self, labels: np.ndarray, spare: int = 0) -> Segmentation:
        """For all points and faces, with `spare` empty segments at the end. `without_empty` closes the gaps."""
        nodes, patch_labels, used = self._patches(labels)
        points = self.source.points
        result = replace(nodes.result(points, patch_labels, np.empty(0, int)), seeds=None)
        result = _renumbered(result, used, labels.max() + 1 + spare)
        return self.source.carry_back(result if self.name is None else self.name(points, result))

    def following(self, hints: Hints) -> Segmentation:
        """The result that honours hints on the scan's own rows, even on two in one voxel or on one that has none."""
        rows, things = _checked(hints, len(self.source.usable.source))
        voxels = self.voxel_of_point[rows]
        holders: dict[int, int] = {}
        for voxel, thing in zip(voxels[voxels != NONE].tolist(), things[voxels != NONE].tolist(), strict=True):
            holders.setdefault(voxel, thing)
        labels = self.hinted(self.labels, list(holders.items()))
        segment = np.full(things.max(initial=0) + 1, NONE)
        segment[list(holders.values())] = labels[list(holders)]
        spare = int(np.count_nonzero(segment == NONE))
        segment[segment == NONE] = labels.max() + 1 + np.arange(spare)
        result = self.result(labels, spare)
        result.labels[rows] = segment[things]
        return result.without_empty()

    def _patches(self, labels: np.ndarray) -> tuple[RegionNodes, np.ndarray, np.ndarray]:
        """Nodes that are patches within one segment each, their labels without gaps, and the numbers of those."""
        partition, used = self.nodes.partition.split_by(labels), np.flatnonzero(np.bincount(labels + 1)[1:])
        patch_labels = np.empty(len(partition.patches.regions.sums), int)
        patch_labels[partition.of_voxel] = np.where(labels == NONE, NONE, np.searchsorted(used, labels))
        nodes = replace(
            self.nodes, partition=partition, of_voxel=partition.of_voxel, of_patch=np.arange(len(patch_labels))
        )
        return nodes, patch_labels, used


def _renumbered(result: Segmentation, numbers: np.ndarray, count: int) -> Segmentation:
    """Its segments under these numbers, among `count` of which the others are empty objects."""

    def spread(values: Any, blank: object = 0) -> np.ndarray:
        out = np.full(count, blank, np.float32 if blank == 0 else object)
        out[numbers] = values
        return out

    return replace(
        result,
        labels=look_up(numbers, result.labels),
        kinds=spread(result.kinds, KINDS[OBJECT]).tolist(),
        confidences=spread(result.confidences),
        class_evidence=result.class_evidence and {name: spread(each) for name, each in result.class_evidence.items()},
    )


def _numbered(things: Sequence[Any]) -> np.ndarray:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(thing, len(numbers)) for thing in things], int)


def _checked(hints: Hints, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and their things numbered from 0."""
    try:
        pairs = [(row, thing) for row, thing in hints]
        rows, things = np.array([row for row, _ in pairs] or np.empty(0, int)), _numbered([thing for _, thing in pairs])
    except (TypeError, ValueError):
        raise RegrowError("hints must be pairs of a row and a thing, which is a number or a text") from None
    if len(rows) > MOST_HINTS:
        raise RegrowError(f"there may be at most {MOST_HINTS:,} hints, not {len(rows):,}")
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= count)).any():
        raise RegrowError(f"each hint must start with a row of xyz, a whole number from 0 to {count - 1}")
    distinct = np.unique([rows.astype(int), things], axis=1)[0]
    if len(twice := distinct[1:][np.diff(distinct) == 0]):
        raise RegrowError(f"the hints give row {twice[0]} to two things")
    return rows, things
