"""How other libraries load a file. Each returns arrays in memory under a `Cloud`'s names, with `xyz` as float64."""

import laspy
import numpy as np
import pandas as pd
import pye57
import pypcd4
import trimesh

from rows.row import open3d

CLOUD_NAMES = {"positions": "xyz", "colors": "rgb"}


def open3d_legacy(path, file_format="auto"):
    cloud = open3d().io.read_point_cloud(str(path), file_format)
    arrays = {"xyz": cloud.points, "normals": cloud.normals, "rgb": cloud.colors}
    return {name: np.asarray(values) for name, values in arrays.items() if len(values)}


def open3d_tensor(path):
    points = open3d().t.io.read_point_cloud(str(path)).point
    arrays = {CLOUD_NAMES.get(name, name): values.numpy() for name, values in points.items()}
    return arrays | {"xyz": arrays["xyz"].astype(np.float64, copy=False)}


def open3d_mesh(path):
    mesh = open3d().io.read_triangle_mesh(str(path))
    return {"xyz": np.asarray(mesh.vertices), "faces": np.asarray(mesh.triangles)}


def with_pypcd4(path):
    cloud = pypcd4.PointCloud.from_path(path)
    xyz, normals = cloud.numpy(("x", "y", "z")), cloud.numpy(("normal_x", "normal_y", "normal_z"))
    return {"xyz": xyz.astype(np.float64), "normals": normals, "rgb": cloud.decode_rgb(cloud.pc_data["rgb"])}


def with_laspy(path):
    las = laspy.read(path)
    arrays = {name: np.asarray(las[name]) for name in las.point_format.dimension_names}
    return arrays | {"xyz": las.xyz, "rgb": (np.column_stack([las.red, las.green, las.blue]) >> 8).astype(np.uint8)}


def with_pye57(path):
    with pye57.E57(str(path)) as file:
        arrays = file.read_scan(0, colors=True, ignore_missing_fields=True)
    xyz = np.column_stack([arrays[f"cartesian{axis}"] for axis in "XYZ"])
    return {"xyz": xyz, "rgb": np.column_stack([arrays[f"color{name}"] for name in ("Red", "Green", "Blue")])}


def npz(path):
    with np.load(path) as archive:
        return dict(archive)


def npy(path):
    return {"xyz": np.load(path)}


def with_pandas(path, parts, skip=0, delimiter=" "):
    """It is told the delimiter, the lines to skip and the first column of each part."""
    return _parts(pd.read_csv(path, sep=delimiter, header=None, skiprows=skip).to_numpy(), parts)


def with_loadtxt(path, parts, skip=0, delimiter=" "):
    return _parts(np.loadtxt(path, delimiter=delimiter, skiprows=skip), parts)


def _parts(table, parts):
    types = {"rgb": np.uint8}
    return {name: np.ascontiguousarray(table[:, at : at + 3], types.get(name)) for name, at in parts.items()}


def with_trimesh(path):
    (part,) = trimesh.load_scene(path, process=False).geometry.values()
    if isinstance(part, trimesh.Trimesh):
        return {"xyz": part.vertices, "faces": part.faces}
    vertex = part.metadata["_ply_raw"]["vertex"]["data"]
    normals = np.column_stack([vertex[name] for name in ("nx", "ny", "nz")])
    return {"xyz": part.vertices, "normals": normals, "rgb": part.colors[:, :3]}
