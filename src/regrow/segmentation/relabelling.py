"""Change a few segments of a labelling by merging their patches again: to follow clicks, or to split one."""

import numpy as np
from scipy.spatial import KDTree

from regrow.cloud import NONE, look_up
from regrow.preprocessing.regions.hints import clicked_segments
from regrow.preprocessing.regions.merging import Agglomeration, Level
from regrow.preprocessing.regions.nodes import RegionNodes
from regrow.preprocessing.regions.oversegmentation import Partition, Patches
from regrow.preprocessing.regions.statistics import crop

REACH = 4.0  # metres from a click, within which patches are merged again
IN_FOCUS = 300  # patches
CRUMB = 15  # voxels: fewer do not become a segment of their own
LEAST_PART = 0.04  # of a segment that is split


def follow_clicks(
    nodes: RegionNodes, labels: np.ndarray, voxels: np.ndarray, things: np.ndarray, focus: int | None = None
) -> np.ndarray:
    """Return new `labels` for the voxels, in which each of `things`, numbered from 0, is one segment.

    `voxels` are the clicked ones, each once. A segment that gives no voxel to a thing loses none.
    A voxel as `focus` makes this quicker, and finds only its own thing in full detail.
    """
    partition = _between_clicks(nodes.partition, voxels, things)
    centres, regions = partition.grid.centres, partition.patches.regions
    near = KDTree(centres[voxels]).query((regions.low + regions.high)[:, :3] / 2)[0] < REACH
    clicked, first = np.unique(partition.of_voxel[voxels], return_index=True)
    near[clicked] = True
    patches, number = _only(partition.patches, near)
    patches = patches._replace(clicked=number[clicked], things=things[first])
    start = None if focus is None else _coarse_away_from(focus, nodes, partition, labels)[near]
    found = clicked_segments(patches, nodes.merging, _levels(nodes, patches, start))
    return _combined(labels, look_up(found, number)[partition.of_voxel], int(things.max()) + 1)


def split_segment(nodes: RegionNodes, labels: np.ndarray, segment: int) -> np.ndarray:
    """Undo the last merges within a segment, until it has two parts or more. The largest keeps its number."""
    if not len(own := np.flatnonzero(labels == segment)):
        return labels
    partition = nodes.partition.split_by(labels == segment)
    patches, number = _only(partition.patches, np.bincount(partition.of_voxel, labels == segment) > 0)
    for level in reversed(_levels(nodes, patches)):
        part = level.of_patch[number[partition.of_voxel[own]]]
        sizes = np.bincount(part)
        if (large := sizes >= max(LEAST_PART * len(own), CRUMB)).sum() > 1:
            centres, settled, labels = partition.grid.centres[own], large[part], labels.copy()
            part[~settled] = part[settled][KDTree(centres[settled]).query(centres[~settled])[1]]
            labels[own] = np.where(part == sizes.argmax(), segment, labels.max() + np.cumsum(large)[part])
            break
    return labels


def _only(patches: Patches, kept: np.ndarray) -> tuple[Patches, np.ndarray]:
    """With each patch's new number, NONE for the others."""
    return patches._replace(regions=crop(patches.regions, kept)), np.where(kept, np.cumsum(kept) - 1, NONE)


def _levels(nodes: RegionNodes, patches: Patches, start: np.ndarray | None = None) -> list[Level]:
    return list(Agglomeration(patches, nodes.merger).levels(nodes.merging.thresholds, start))


def _coarse_away_from(focus: int, nodes: RegionNodes, partition: Partition, labels: np.ndarray) -> np.ndarray:
    """A group for each patch: itself near a voxel, and further off its segment, or in the voxel's segment its node."""
    regions, centres = partition.patches.regions, partition.grid.centres
    voxel = np.empty(count := len(regions.sums), int)
    voxel[partition.of_voxel] = np.arange(len(labels))
    whole = ~np.isin(labels[voxel], (labels[focus], NONE))
    groups = count + np.where(whole, 2 * labels[voxel], 2 * nodes.of_voxel[voxel].astype(int) + 1)
    nearest = np.argsort(np.linalg.norm((regions.low + regions.high)[:, :3] / 2 - centres[focus], axis=1))[:IN_FOCUS]
    groups[nearest] = nearest
    return groups


def _between_clicks(partition: Partition, voxels: np.ndarray, things: np.ndarray) -> Partition:
    """Where different things are clicked within one patch, each takes the voxels nearest to it."""
    side, clicked, centres = np.zeros(len(partition.of_voxel), int), partition.of_voxel[voxels], partition.grid.centres
    for patch in np.flatnonzero(np.bincount(np.unique([clicked, things], axis=1)[0]) > 1):
        inside, clicks = partition.of_voxel == patch, clicked == patch
        side[inside] = things[clicks][KDTree(centres[voxels[clicks]]).query(centres[inside])[1]]
    return partition.split_by(side)


def _combined(old: np.ndarray, found: np.ndarray, things: int) -> np.ndarray:
    """Lay the first `things` labels of `found` over the `old` ones. `found` is NONE where nothing was merged again.

    A segment that loses most of itself ends: its number goes to a thing, and its remains follow `found`.
    """
    seen, count = found != NONE, old.max() + 1
    shape = found.max() + 1, count + 1  # the last column is NONE
    cells = np.ravel_multi_index((found[seen], old[seen]), shape, mode="wrap")
    overlap = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    ended, heir = overlap[:things].sum(axis=0) > overlap.sum(axis=0) / 2, overlap[:things].argmax(axis=0)
    ended[NONE] = False
    number = count + np.arange(len(overlap))
    for segment in sorted(np.flatnonzero(ended), key=lambda segment: overlap[heir[segment], segment]):
        number[heir[segment]] = segment
    usual = overlap[things:].argmax(axis=1)
    number[things:] = np.where(ended[usual] | (usual == count), number[things:], usual)
    crumb = np.append((number >= count) & (overlap[:, ended].sum(axis=1) < CRUMB), True)
    taken = seen & (found < things)
    labels = np.where(taken, number[found], old)
    left = ended[old] & ~taken
    labels[left] = number[np.where(crumb[found[left]], heir[old[left]], found[left])]
    new = labels >= count
    labels[new] = count + np.unique(labels[new], return_inverse=True)[1]
    return labels
