"""Open3D's way to segment a room: 3 cm voxels, six RANSAC planes, DBSCAN, and a k-d tree back to the points.

python scripts/benchmarks/rows/recipe.py IN.ply OUT.ply
"""

import sys

import numpy as np
import open3d
from scipy.spatial import KDTree

PLANES = 6


def labels_of(xyz):
    open3d.utility.random.seed(0)
    rest = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz)).voxel_down_sample(0.03)
    voxels = np.array(rest.points)
    labels, rows = np.full(len(voxels), -1, np.int32), np.arange(len(voxels))
    for plane in range(PLANES):
        inside = rest.segment_plane(distance_threshold=0.02, ransac_n=3, num_iterations=1000)[1]
        labels[rows[inside]] = plane
        rest, rows = rest.select_by_index(inside, invert=True), np.delete(rows, inside)
    clusters = np.asarray(rest.cluster_dbscan(eps=0.1, min_points=5))
    labels[rows] = np.where(clusters < 0, -1, clusters + PLANES)
    # SciPy's tree, since Open3D's legacy one answers a single point per Python call.
    return labels[KDTree(voxels).query(xyz, workers=-1)[1]]


if __name__ == "__main__":
    cloud = open3d.t.io.read_point_cloud(sys.argv[1])
    cloud.point.segment = labels_of(cloud.point.positions.numpy().astype(np.float64))[:, None]
    open3d.t.io.write_point_cloud(sys.argv[2], cloud)
