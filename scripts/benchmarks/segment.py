"""Warm `regrow.segment` against Open3D's planes plus DBSCAN, in memory, on one noisy generated room.

pip install --target PEERS open3d
PYTHONPATH=PEERS python scripts/benchmarks/segment.py

Open3D also needs libusb-1.0. Its recipe is 3 cm voxels, six RANSAC planes, DBSCAN, and a k-d tree back to the points.
"""

import argparse
import time

import numpy as np
import open3d
from inputs import room
from scipy.spatial import KDTree

import regrow
from regrow.evaluation.metrics import overlap_metrics
from regrow.parallel import thread_count


def open3d_labels(xyz, planes=6):
    open3d.utility.random.seed(0)
    rest = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz)).voxel_down_sample(0.03)
    voxels = np.array(rest.points)
    labels, rows = np.full(len(voxels), -1), np.arange(len(voxels))
    for plane in range(planes):
        inside = rest.segment_plane(distance_threshold=0.02, ransac_n=3, num_iterations=1000)[1]
        labels[rows[inside]] = plane
        rest, rows = rest.select_by_index(inside, invert=True), np.delete(rows, inside)
    clusters = np.asarray(rest.cluster_dbscan(eps=0.1, min_points=5))
    labels[rows] = np.where(clusters < 0, -1, clusters + planes)
    # SciPy's tree, since Open3D's legacy one answers a single point per Python call.
    return labels[KDTree(voxels).query(xyz, workers=thread_count())[1]]


def regrow_labels(xyz):
    return regrow.segment(xyz).labels


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, nargs="+", default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{thread_count()} threads, Open3D {open3d.__version__}, medians of {options.repeats} runs")
    print(f"{'points':>10}{'Open3D s':>10}{'regrow s':>10}{'ratio':>7}{'Open3D PQ':>11}{'regrow PQ':>11}")
    for points in options.points:
        scene, methods = room(points), (open3d_labels, regrow_labels)
        their_pq, our_pq = (overlap_metrics(scene, method(scene.cloud.xyz))["object_pq"] for method in methods)  # warms
        seconds = np.empty((options.repeats, len(methods)))
        for repeat, index in np.ndindex(seconds.shape):  # in turns, so that both meet the same load
            started = time.perf_counter()
            methods[index](scene.cloud.xyz)
            seconds[repeat, index] = time.perf_counter() - started
        theirs, ours = np.median(seconds, axis=0)
        print(f"{points:10,}{theirs:10.3f}{ours:10.3f}{theirs / ours:7.1f}{their_pq:11.2f}{our_pq:11.2f}")
