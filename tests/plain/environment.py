"""The environment in plain NumPy, one episode at a time, straight from the paper's description."""

from collections import Counter, deque

import numpy as np
from scipy.spatial import KDTree


def neighbour_table(xyz, k=30):
    return KDTree(xyz).query(xyz, k + 1)[1][:, 1:]


def normals_and_curvature(xyz, neighbours):
    groups = xyz[np.column_stack([np.arange(len(xyz)), neighbours])].astype(float)
    centred = groups - groups.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)
    return vectors[:, :, 0], values[:, 0] / values.sum(axis=1)


def grow(labels, seed, neighbours, normals, curvature, k, angle_degrees, curvature_threshold):
    """Label one more region in place."""
    label = labels.max() + 1
    labels[seed] = label
    spreading = deque([seed])
    while spreading:
        point = spreading.popleft()
        near = neighbours[point, :k]
        angles = np.degrees(np.arccos(np.clip(normals[near] @ normals[point], -1, 1)))
        joining = near[(labels[near] == -1) & (angles < angle_degrees)]
        labels[joining] = label
        spreading.extend(joining[curvature[joining] < curvature_threshold])


def accuracy(instance, structure, labels, wall_weight=None):
    """Algorithm 1 with Equation 2, or with Equation 3 if there is a `wall_weight`."""
    segments = [instance == segment for segment in np.unique(instance[instance >= 0])]
    is_wall = [wall_weight is not None and structure[points].mean() > 0.5 for points in segments]
    used, correct, total = set(), Counter(), Counter()
    for wall, points in sorted(zip(is_wall, segments, strict=True), key=lambda pair: (not pair[0], -pair[1].sum())):
        total[wall] += points.sum()
        regions, counts = np.unique(labels[points & (labels >= 0)], return_counts=True)
        for choice in np.argsort(-counts, kind="stable"):
            if regions[choice] not in used:
                used.add(regions[choice])
                correct[wall] += counts[choice]
                break
    if len(total) == 1:
        return correct.total() / total.total()
    return wall_weight * correct[True] / total[True] + (1 - wall_weight) * correct[False] / total[False]


def nearest_free(xyz, labels, position, query_neighbours=30):
    """The paper's rule for the seed: None ends the episode."""
    low, high = xyz.min(axis=0), xyz.max(axis=0)
    nearest = np.argsort(np.linalg.norm(xyz - (low + (position + 1) / 2 * (high - low)), axis=1))[:query_neighbours]
    return next((point for point in nearest if labels[point] == -1), None)


def changing_features(labels, rows, neighbours, normals):
    """The last six columns of the FreePoints observation."""
    taken = labels[neighbours[rows]] >= 0
    alike = np.einsum("ijk,ik->ij", normals[neighbours[rows]], normals[rows]) > np.cos(np.radians(20))
    left, step = np.mean(labels == -1), labels.max() + 1
    shares = [2 * taken.mean(axis=1), 2 * (alike & ~taken).mean(axis=1) - 1, 2 * (alike & taken).mean(axis=1)]
    overall = [2 * left - 1, max(-3, 1 + np.log(left + 1e-9) / 2), 4 * step / (step + 10) - 1]
    return np.column_stack([*shares, np.tile(overall, (len(rows), 1))])


class PlainEnvironment:
    """The pointer task with the wall-split reward. Like ours, it works out neighbours and curvature only once."""

    def __init__(self, scene, rng, max_steps=15):
        self.scene, self.rng, self.max_steps = scene, rng, max_steps
        self.neighbours = neighbour_table(scene.cloud.xyz)
        self.curvature = normals_and_curvature(scene.cloud.xyz, self.neighbours)[1]
        self.fixed = np.column_stack([scene.cloud.xyz, scene.cloud.normals, self.curvature])
        self.true_count = len(np.unique(scene.instance))

    def reset(self):
        self.labels, self.score = np.full(len(self.fixed), -1), 0.0
        return self.observe()

    def observe(self):
        free = np.flatnonzero(self.labels == -1)
        self.candidates = self.rng.choice(free if len(free) else len(self.labels), 128)
        changing = changing_features(self.labels, self.candidates, self.neighbours, self.scene.cloud.normals)
        return np.column_stack([self.fixed[self.candidates], changing])

    def step(self, row, k, angle_degrees, curvature_threshold):
        if row < len(self.candidates):
            surface = self.neighbours, self.scene.cloud.normals, self.curvature
            grow(self.labels, self.candidates[row], *surface, round(k), angle_degrees, curvature_threshold)
        regions = self.labels.max() + 1
        done = row == len(self.candidates) or regions == self.max_steps or self.labels.min() >= 0
        score = accuracy(self.scene.instance, self.scene.structure, self.labels, wall_weight=0.5)
        if done or regions >= self.true_count:
            score -= 0.0125 * abs(regions - self.true_count)
        reward, self.score = score - self.score, score
        return self.observe(), reward, done
