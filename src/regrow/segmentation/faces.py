"""One label for each face of a mesh, by way of points spread over it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regrow.cloud import NONE, Cloud
from regrow.geometry.frame.bounds import within
from regrow.geometry.mesh_points import face_areas, face_normals, points_on, sample_faces
from regrow.geometry.voxels import assign_voxels
from regrow.io.mesh.colours import colours_at
from regrow.preprocessing.framing import ScanOptions, frame_scan
from regrow.preprocessing.regions.oversegmentation import Oversegmentation
from regrow.result import Frame, Segmentation

FIRST_LOOK = 400_000  # points that the unit and the resolution come from
PER_VOXEL = 5  # points, so that hardly a voxel of the surface stays empty
MOST_POINTS = 60_000_000
MOSTLY_LOOSE = 0.9  # the share of vertices in no face that makes a mesh a cloud
ISLAND = 12  # voxel faces: a smaller stretch of surface belongs to what surrounds it
WELD = 1e-3  # voxel sizes: vertices this close are one


class MeshSample(NamedTuple):
    """Points spread by area, then one in the middle of each face that got none, then the vertices of no face."""

    points: Cloud
    face: np.ndarray  # of each point but those vertices
    loose: np.ndarray  # their rows
    areas: np.ndarray  # of the faces
    options: ScanOptions  # with the frame and resolution that the number of points was chosen for


def _first_look(mesh: Cloud, faces: np.ndarray) -> Cloud:
    xyz, face, _ = sample_faces(mesh.xyz, faces, FIRST_LOOK)
    return Cloud(xyz, face_normals(mesh.xyz, faces)[face], metadata=mesh.metadata)


def _faces_within(mesh: Cloud, frame: Frame) -> np.ndarray:
    """(M,) bool: the faces with no corner in the surroundings."""
    return np.asarray(within(mesh.xyz, frame.bounds)[mesh.faces].all(axis=1))


def sample_mesh(mesh: Cloud, oversegmentation: Oversegmentation, options: ScanOptions) -> MeshSample:
    xyz, faces = mesh.xyz, np.asarray(mesh.faces)
    loose = np.flatnonzero(np.bincount(faces.ravel(), minlength=len(xyz)) == 0)
    # A cloud may come with a few faces, which then say little about its frame.
    is_cloud = len(loose) > max(MOSTLY_LOOSE * len(xyz), 1000)
    near = np.arange(len(faces))
    scan = frame_scan(replace(mesh, faces=None) if is_cloud else _first_look(mesh, faces), options)
    if len(scan.frame.bounds) and len(inside := np.flatnonzero(_faces_within(mesh, scan.frame))):
        near = inside
        if not is_cloud and len(scan.sample.xyz) < FIRST_LOOK / 4:  # the surroundings took most of the points
            bounds, scan = scan.frame.bounds, frame_scan(_first_look(mesh, faces[near]), options)
            scan = scan._replace(frame=replace(scan.frame, bounds=np.vstack([bounds, scan.frame.bounds])))
    frame, metres = scan.frame, options.resolution or oversegmentation.resolution(scan)
    areas = face_areas(xyz, faces)
    voxels = areas[near].sum() * (frame.metres / metres) ** 2
    spread, face, barycentric = sample_faces(xyz, faces[near], int(np.clip(PER_VOXEL * voxels, 50_000, MOST_POINTS)))
    face = near[face]
    missed = np.flatnonzero(np.bincount(face, minlength=len(faces)) == 0)
    middles = np.full((len(missed), 3), 1 / 3)
    spread = np.vstack([spread, points_on(xyz, faces, missed, middles), xyz[loose]])
    face, barycentric = np.append(face, missed), np.vstack([barycentric, middles])
    normals = np.vstack([face_normals(xyz, faces)[face], np.zeros((len(loose), 3), np.float32)])
    if (rgb := colours_at(mesh, face, barycentric)) is not None:
        rgb = np.vstack([rgb, np.full((len(loose), 3), 128, np.uint8) if mesh.rgb is None else mesh.rgb[loose]])
    points = Cloud(spread, normals, rgb, metadata=mesh.metadata)
    return MeshSample(points, face, loose, areas, replace(options, frame=frame, resolution=metres))


def label_mesh(mesh: Cloud, sample: MeshSample, result: Segmentation) -> Segmentation:
    """Turn the result for the spread points into that for the mesh. A vertex goes with its largest face."""
    faces = np.asarray(mesh.faces)
    size = result.voxel_size or 1e-3 * np.nanmax(np.abs(np.diff(sample.points.xyz[::99], axis=0)))
    on_faces, on_loose = np.split(result.labels, [len(sample.face)])
    areas, voted = sample.areas, on_faces != NONE
    face_labels = commonest(sample.face[voted], on_faces[voted], None, len(faces))

    # UV seams and flat shading split vertices, but not the surface.
    xyz = np.require(mesh.xyz, np.float64, ["C", "W"])
    welded, count = assign_voxels(xyz, sample.points.xyz[0], WELD * size)
    face_labels = _without_islands(face_labels, _sides(welded[faces]), areas / size**2)
    if result.frame is not None and len(result.frame.bounds):
        outside = ~_faces_within(mesh, result.frame)
        face_labels[outside], result = NONE, replace(result, surroundings=int(outside.sum()))
    by_area = np.argsort(areas, kind="stable")
    largest = np.full(count + 1, NONE)
    np.maximum.at(largest, welded[faces[by_area]].ravel(), np.arange(len(faces)).repeat(3))
    labels = np.where(welded == NONE, NONE, face_labels[by_area[largest[welded]]]).astype(np.int32)
    labels[sample.loose] = on_loose
    return replace(result, labels=labels, face_labels=face_labels, invalid=int(np.count_nonzero(welded == NONE)))


def commonest(owner: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, count: int) -> np.ndarray:
    """The label with the most weight among the votes of each of `count` owners, and NONE for one without any."""
    kinds = int(labels.max(initial=0)) + 1
    keys, vote = np.unique(owner.astype(np.int64) * kinds + labels, return_inverse=True)
    keys = keys[np.lexsort((-np.bincount(vote, weights), keys // kinds))]
    owners, first = np.unique(keys // kinds, return_index=True)
    commonest = np.full(count, NONE, np.int32)
    commonest[owners] = keys[first] % kinds
    return commonest


def _sides(faces: np.ndarray) -> np.ndarray:
    """(2, E) pairs of faces that share an edge."""
    ends = faces.astype(np.int64), np.roll(faces, 1, axis=1)
    edges = (np.minimum(*ends) << 32 | np.maximum(*ends)).ravel()
    order = np.argsort(edges)
    shared = np.flatnonzero((np.diff(edges[order]) == 0) & (edges[order[1:]] >= 0))
    return np.array([order[shared], order[shared + 1]]) // 3


def _without_islands(labels: np.ndarray, sides: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Give specks, and what no segment took, to the segment that they share most edges with. Areas are in voxels."""
    from scipy.sparse import coo_array, csgraph  # a cloud does without this import

    within = sides[:, labels[sides[0]] == labels[sides[1]]]
    links = coo_array((np.ones(within.shape[1], bool), tuple(within)), shape=(len(labels),) * 2)
    count, island = csgraph.connected_components(links, directed=False)
    area, whole = np.bincount(island, areas)[island], np.bincount(labels + 1, areas)[labels + 1]
    adrift = (labels == NONE) | ((area < ISLAND) & (area < whole / 10))
    inner, outer = np.hstack([sides, sides[::-1]])
    shore = adrift[inner] & ~adrift[outer]
    around = commonest(island[inner[shore]], labels[outer[shore]], None, count)[island]
    return np.where(around == NONE, labels, around)
