"""One scan being corrected: its present state, which is always the saved one, and the way to the next."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from regrow.cloud import KINDS, NONE, OBJECT, Cloud, Scene
from regrow.editor.display import Display
from regrow.editor.history import Grid, History
from regrow.editor.state import Segment, State
from regrow.geometry.frame.options import parse_frame
from regrow.geometry.mesh_points import face_normals, sample_faces
from regrow.io.mesh.colours import colours_at
from regrow.result import Segmentation
from regrow.segmentation.correction import CorrectableScan
from regrow.segmentation.naming import Namer
from regrow.segmentation.pipeline import Segmenter, naming_of

SCENE_POINTS = 1_000_000  # at most, in a labelled scene
FAR = 4  # voxel sizes from the nearest saved voxel, beyond which a voxel gets no label from it


class Opened(NamedTuple):
    scan: CorrectableScan
    grid: Grid


class Session:
    opened: Opened
    state: State
    display: Display

    def __init__(self, cloud: Cloud, segmenter: Segmenter, history: History) -> None:
        self.cloud, self.segmenter, self.history = cloud, segmenter, history
        self.revision = self.drawings = 0  # count the changes, and those after which the page must draw anew
        self.resumed = history.step >= 0
        if self.resumed:
            self.go_to(history.step)
        else:
            opened = self._open()
            self.commit(self._as_segmented(opened.scan), opened)

    @property
    def scan(self) -> CorrectableScan:
        return self.opened.scan

    def commit(self, state: State, opened: Opened | None = None) -> None:
        """Save an edit, and only then show it."""
        self.history.append(state, (opened or self.opened).grid)
        self._show(state, opened or self.opened)

    def warm_up(self) -> None:
        """Load or compile the kernels that the first click would wait for."""
        self.scan.hinted(self.state.labels, [(0, 0)], focus=0)

    def go_to(self, step: int) -> None:
        """Undo or redo. A step that was made in another frame brings that back."""
        state, key = self.history.state(step)
        opened = self.opened if self.drawings else None
        if opened is None or key != opened.grid.key:
            grid = self.history.grid(key)
            if opened is None or grid.settings != opened.grid.settings:
                opened = self._open(frame=grid.frame, unit=grid.unit, resolution=_metres(grid.size, grid.frame.metres))
                opened = opened._replace(grid=Grid.of(opened.scan.xyz, grid.frame, grid.size, grid.unit))
            state = _carried(state, grid, opened)
        self.history.go_to(step)
        self._show(state, opened)

    def set_frame(self, up: str | None, unit: str | None, anew: bool) -> None:
        """What is None stays. The scan keeps its voxels and labels, unless it is to be segmented `anew`."""
        old = self.opened.grid
        metres = parse_frame(up, unit)[1] or old.frame.metres
        up = up or ",".join(map(str, old.frame.rotation[2]))
        if not unit and (self.scan.stretch == 1).all():  # a unit would stop degrees from being stretched to metres
            unit = str(old.frame.metres)
        opened = self._open(up=up, unit=unit, **({} if anew else {"resolution": _metres(old.size, metres)}))
        state = self._as_segmented(opened.scan) if anew else _carried(self.state, old, opened)
        self.commit(replace(state, action="segment again" if anew else "up and scale"), opened)

    def up_from(self, floor: int) -> str:
        """The normal of a segment, on the side where most of the scan lies."""
        xyz = self.scan.xyz * self.scan.stretch
        own = xyz[self.state.labels == floor]
        normal = np.linalg.eigh(np.cov(own.T, bias=True))[1][:, 0]
        return ",".join(map(str, normal if (xyz.mean(axis=0) - own.mean(axis=0)) @ normal >= 0 else -normal))

    def named(self, state: State, scan: CorrectableScan) -> State:
        """Suggest a name for each object that the person has not named."""
        naming = copy.copy(scan)
        naming.name = naming_of(scan.source, self._namer)
        result = naming.result(state.labels)
        for number, segment in state.segments.items():
            if segment.kind == KINDS[OBJECT] and (not segment.name or segment.name_confidence is not None):
                name, sure = np.asarray(result.classes)[number], np.asarray(result.class_confidences)[number]
                known = name not in KINDS
                state = state.changed(number, name=str(name) * known, name_confidence=float(sure) if known else None)
        return replace(state, action="suggest names")

    def result(self) -> Segmentation:
        """On all points and faces."""
        result = self.state.describing(self.scan.result(self.state.labels)).without_empty()
        return replace(result, vocabulary=self._namer.vocabulary) if result.classes else result

    def scene(self, result: Segmentation) -> Scene:
        """The result as truth to train on: upright and in metres, and for a mesh as points spread over it."""
        source, frame = self.scan.source.usable.points, self.scan.frame
        if self.display.drawing.mesh and source.faces is not None:
            faces = np.flatnonzero(np.asarray(result.face_labels) != NONE)
            xyz, face, weights = sample_faces(
                source.xyz, source.faces[faces], min(5 * len(self.scan.xyz), SCENE_POINTS)
            )
            face = faces[face]
            points = Cloud(xyz, face_normals(source.xyz, source.faces[face]), colours_at(source, face, weights))
            labels = np.asarray(result.face_labels)[face]
        else:
            rows = np.flatnonzero(self.scan.voxel_of_point != NONE)
            if len(rows) > SCENE_POINTS:
                rows = np.sort(np.random.default_rng(0).choice(rows, SCENE_POINTS, replace=False))
            points, labels = Cloud(source.xyz, source.normals, source.rgb).take(rows), result.labels[rows]
        normals = None if points.normals is None else (points.normals @ frame.rotation.T).astype(np.float32)
        structure = np.array([*(kind != KINDS[OBJECT] for kind in result.kinds or ()), False])[labels]
        return Scene("", Cloud(frame.metres * points.xyz @ frame.rotation.T, normals, points.rgb), labels, structure)

    def shown(self) -> dict[str, Any]:
        """What the page needs after each change."""
        frame, step = self.scan.frame, self.history.step
        return self.display.show(self.state) | {
            "revision": self.revision,
            "drawing": self.drawings,
            "undo": self.history.action(step),
            "redo": self.history.action(step + 1),
            "frame": {"up": frame.up, "unit": frame.unit, "metres": frame.metres, "notes": frame.notes},
        }

    @cached_property
    def _namer(self) -> Namer:
        return self.segmenter.namer or Namer()

    def _open(self, **settings: Any) -> Opened:
        segmenter = copy.copy(self.segmenter)
        segmenter.options, segmenter.namer = replace(segmenter.options, **settings), None
        scan, unit = segmenter.open(self.cloud), segmenter.options.unit
        return Opened(scan, Grid.of(scan.xyz, scan.frame, scan.voxel_size, None if unit is None else str(unit)))

    def _as_segmented(self, scan: CorrectableScan) -> State:
        """Where the model found nothing, all is one segment to pull things out of."""
        labels = scan.labels if scan.labels.max() > NONE else np.zeros_like(scan.labels)
        kinds, confidences = scan.describe(labels)
        numbers = np.unique(labels[labels != NONE]).tolist()
        state = State(labels, {own: Segment(kinds[own], "", float(confidences[own]), None, False) for own in numbers})
        return self.named(state, scan) if self.segmenter.namer else state

    def _show(self, state: State, opened: Opened) -> None:
        if not self.drawings or opened is not self.opened:
            self.display = Display(self.cloud, opened.scan, state.describing(opened.scan.result(state.labels)))
            self.drawings += 1
        self.state, self.opened, self.revision = state, opened, self.revision + 1
        self.display.update(state.labels)


def _metres(size: float, metres: float) -> float:
    """A voxel size as `--resolution` takes it."""
    return float(np.clip(size * metres, 1e-4, 1.0))


def _carried(state: State, grid: Grid, opened: Opened) -> State:
    """A state that was made on the voxels of `grid`, on those of the opened scan. Mostly these are the same."""
    scan, stretch = opened.scan, opened.scan.stretch
    distances, nearest = KDTree(grid.centres * stretch).query(scan.xyz * stretch)
    labels = np.where(distances < FAR * max(grid.size, scan.voxel_size), state.labels[nearest], NONE).astype(np.int32)
    segments = {number: state.segments[number] for number in np.unique(labels[labels != NONE]).tolist()}
    return State(labels, segments, tuple(scan.voxels_at(grid.centres[list(state.clicks)]).tolist()), state.action)
