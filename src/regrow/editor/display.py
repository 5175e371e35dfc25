"""Between the voxels that hold the labels, and the points or faces that the page draws."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from regrow.cloud import NONE, Cloud
from regrow.editor.state import State, stem
from regrow.errors import RegrowError
from regrow.objects import measure
from regrow.result import Segmentation
from regrow.segmentation.correction import CorrectableScan
from regrow.segmentation.faces import commonest
from regrow.viewer.drawing import Drawing, numbers
from regrow.viewer.page import labelling, segment_entry


class Display:
    """An edit costs time for the segments that it changes, however many points the scan has."""

    def __init__(self, cloud: Cloud, scan: CorrectableScan, result: Segmentation) -> None:
        self.drawing = drawing = Drawing.of(cloud, result)
        self.voxels = drawing.room.place(scan.xyz)
        self.metres = scan.frame.metres / float(
            np.linalg.norm(drawing.room.axes[0]) / scan.stretch[0]
        )  # per unit there
        # Links, each from an element to a voxel: one for a point, and for a face one for each point sampled on it.
        if drawing.mesh:
            faces, voxels = scan.voxels_of_faces
            element_of_face = np.full(drawing.scene["total"], NONE)
            element_of_face[drawing.rows] = np.arange(len(drawing.rows))
            elements = element_of_face[faces]
            self.weights = np.bincount(voxels + 1, 1 / np.bincount(faces)[faces], len(scan.xyz) + 1)[1:]
        else:
            elements, voxels = np.arange(len(drawing.rows)), scan.voxel_of_point[drawing.rows]
            self.weights = np.bincount(scan.voxel_of_point + 1, minlength=len(scan.xyz) + 1)[1:]  # the scan's points
        linked = (elements != NONE) & (voxels != NONE)
        self.link_elements, self.link_voxels = elements[linked].astype(np.int32), voxels[linked]
        self.undrawn = np.flatnonzero(np.bincount(self.link_voxels, minlength=len(scan.xyz)) == 0)
        centres = KDTree(drawing.corners.mean(axis=1), balanced_tree=False) if len(self.undrawn) else None
        self.stand_ins = self.undrawn if centres is None else centres.query(self.voxels[self.undrawn])[1]

        self.voxel_labels = np.full(len(scan.xyz), NONE)
        self.labels = np.full(len(drawing.rows), NONE, np.int32)  # of the elements
        self.shapes: dict[int, dict[str, Any]] = {}  # of the segments that are drawn

    def voxel_at(self, element: int, point: np.ndarray) -> int:
        """The voxel of an element that lies nearest to a point of the page, and has the label that is drawn there."""
        voxels = self.link_voxels[self.link_elements == element]
        if not len(voxels := voxels[self.voxel_labels[voxels] == self.labels[element]]):
            raise RegrowError("that lies outside the room, and stays unlabelled")
        return int(voxels[np.linalg.norm(self.voxels[voxels] - point, axis=1).argmin()])

    def voxels_of(self, elements: np.ndarray) -> np.ndarray:
        """The (V,) mask for an (E,) mask. A voxel goes with most of its links, or else with the nearest element."""
        votes = np.bincount(self.link_voxels, 2.0 * elements[self.link_elements] - 1, len(self.voxels))
        votes[self.undrawn] = 2.0 * elements[self.stand_ins] - 1
        return votes >= 0

    def show(self, state: State) -> dict[str, Any]:
        """The labels and segments, as scan.js reads them."""
        drawn = sorted(self.shapes)
        real = [state.segments[number] for number in drawn if number != NONE]
        names = Segmentation(np.empty(0, int), kinds=[stem(segment) for segment in real]).names
        totals = np.bincount(state.labels + 1, self.weights)
        entries = [segment_entry(NONE, None) | self.shapes[NONE]] if NONE in self.shapes else []
        for number, segment, name in zip(drawn[len(entries) :], real, names, strict=True):
            entries.append(segment_entry(number, segment.kind) | self.shapes[number])
            entries[-1] |= {"name": name, "stem": segment.name, "total": max(round(totals[number + 1]), 1)}
            entries[-1] |= {"confidence": segment.confidence, "classConfidence": segment.name_confidence}
            entries[-1] |= {"checked": segment.checked}
        place = np.zeros(max(drawn, default=0) + 2, np.uint32)
        place[drawn] = np.arange(len(drawn))
        return labelling(entries, place[self.labels])

    def update(self, voxel_labels: np.ndarray) -> None:
        labels, changed = self.labels.copy(), (voxel_labels != self.voxel_labels)[self.link_voxels]
        affected = self.link_elements[changed]
        if self.drawing.mesh:
            touched = np.zeros(len(labels), bool)
            touched[affected] = True
            votes = voxel_labels[self.link_voxels]
            voting = touched[self.link_elements] & (votes != NONE)
            labels[touched] = commonest(self.link_elements[voting], votes[voting], None, len(labels))[touched]
        else:
            labels[affected] = voxel_labels[self.link_voxels[changed]]
        moved = labels != self.labels
        stale = np.union1d(labels[moved], self.labels[moved]) if self.shapes else np.unique(labels)
        self.labels, self.voxel_labels = labels, voxel_labels
        for segment in stale.tolist():
            self.shapes.pop(segment, None)
            if len(own := np.flatnonzero(labels == segment)):
                self.shapes[segment] = self._shape(own)

    def _shape(self, elements: np.ndarray) -> dict[str, Any]:
        xyz = self.drawing.corners[elements[:: 1 + len(elements) // 20_000]].reshape(-1, 3) * self.metres
        size = measure(Cloud(xyz), Segmentation(np.zeros(len(xyz), np.int32))).sizes[0]
        return self.drawing.extent(elements) | {"size": numbers(size)}
