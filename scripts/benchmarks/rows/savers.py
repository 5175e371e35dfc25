"""How other libraries save a cloud, and its labels if there are some. They make the files to read, and are peers."""

import io

import laspy
import numpy as np
import pandas as pd
import pye57
import pypcd4
import room_mesh
import trimesh
from PIL import Image

from rows.row import open3d

TEXT = {"xyz": ["%.6f"] * 3, "normals": ["%.6f"] * 3, "rgb": ["%d"] * 3}


def columns(cloud, result=None):
    arrays = [*cloud.xyz.T.astype(np.float32), *cloud.normals.T, *cloud.rgb.T]
    named = dict(zip(("x", "y", "z", "nx", "ny", "nz", "red", "green", "blue"), arrays, strict=True))
    return named if result is None else named | {"segment": result.labels}


def text(path, cloud, parts, header="", delimiter=" "):
    table, formats = np.hstack([getattr(cloud, part) for part in parts]), [f for part in parts for f in TEXT[part]]
    np.savetxt(path, table, formats, delimiter, header=header, comments="")


def leica(path, cloud, header):
    """PTS and PTX have an intensity before the colour."""
    table = np.column_stack([cloud.xyz, cloud.rgb[:, 0] * (4.0 if path.suffix == ".pts" else 1 / 255), cloud.rgb])
    np.savetxt(path, table, [*TEXT["xyz"], "%.4g", *TEXT["rgb"]], header=header, comments="")


def ply(path, cloud, encoding="binary_little_endian"):
    named = columns(cloud)
    properties = [f"property {'uchar' if part.itemsize == 1 else 'float'} {name}" for name, part in named.items()]
    header = "\n".join(["ply", f"format {encoding} 1.0", f"element vertex {len(cloud)}", *properties, "end_header"])
    if encoding == "ascii":
        text(path, cloud, TEXT, header)
    else:
        path.write_bytes(f"{header}\n".encode() + np.rec.fromarrays(named.values()).tobytes())


def with_open3d(path, cloud, result):
    points = open3d().t.geometry.PointCloud(open3d().core.Tensor.from_numpy(cloud.xyz.astype(np.float32)))
    for name, values in {"normals": cloud.normals, "colors": cloud.rgb, "segment": result.labels[:, None]}.items():
        points.point[name] = open3d().core.Tensor.from_numpy(values)
    open3d().t.io.write_point_cloud(str(path), points)


def with_pypcd4(path, cloud, result=None, encoding="binary"):
    named = dict(zip(("x", "y", "z"), cloud.xyz.T.astype(np.float32), strict=True))
    named |= dict(zip(("normal_x", "normal_y", "normal_z"), cloud.normals.T, strict=True))
    named |= {"rgb": pypcd4.PointCloud.encode_rgb(cloud.rgb)} | ({} if result is None else {"segment": result.labels})
    points = pypcd4.PointCloud.from_points(list(named.values()), list(named), [part.dtype for part in named.values()])
    points.save(path, pypcd4.Encoding(encoding))
    if encoding == "binary_compressed":  # pypcd4 gives that up where it saves nothing
        assert path.stat().st_size < points.pc_data.nbytes


def with_laspy(path, cloud, result=None):
    """Alone, as a scanner writes it: in millimetres. With labels, as we do: with normals, and on a fine grid."""
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.scales, header.offsets = [1e-3 if result is None else 1e-8] * 3, np.rint(cloud.xyz[0])
    extra = {} if result is None else dict(zip(("NormalX", "NormalY", "NormalZ"), cloud.normals.T, strict=True))
    extra |= {} if result is None else {"segment": result.labels}
    header.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in extra.items()])
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(cloud), header=header))
    las.x, las.y, las.z = cloud.xyz.T
    las.red, las.green, las.blue = cloud.rgb.T * np.uint16(257)
    for name, values in extra.items():
        las[name] = values
    las.write(path)


def with_pye57(path, cloud):
    names = ("cartesianX", "cartesianY", "cartesianZ", "colorRed", "colorGreen", "colorBlue")
    with pye57.E57(str(path), "w") as file:
        arrays = dict(zip(names, [*cloud.xyz.T.copy(), *cloud.rgb.T.copy()], strict=True))
        file.write_scan_raw(arrays, rotation=np.full(4, 0.5), translation=np.ones(3))


def with_numpy(path, cloud, result=None, **more):
    more |= {} if result is None else {"segment": result.labels}
    np.savez(path, xyz=cloud.xyz, normals=cloud.normals, rgb=cloud.rgb, **more)


def with_pandas(path, cloud, result):
    pd.DataFrame(columns(cloud, result), copy=False).to_csv(path, index=False)


def bare_mesh(path, mesh, **options):
    trimesh.Trimesh(mesh.xyz, mesh.faces, process=False).export(path, **options)


def textured_mesh(path, mesh):
    saved = path.with_suffix(".glb") if path.suffix == ".gltf" else path
    room_mesh.save(saved, mesh.xyz, mesh.faces.astype(np.int64), mesh.skin.uv, mesh.skin.materials[0].texture.image)
    if saved != path:
        trimesh.load(saved, process=False).export(path)


def labelled_mesh(path, mesh, result):
    labels = {"vertex_attributes": {"segment": result.labels}, "face_attributes": {"segment": result.face_labels}}
    trimesh.Trimesh(mesh.xyz, mesh.faces, process=False, **labels).export(path)


def point_nodes(path, cloud, result):
    """A GLB with one node for each segment."""
    scene = trimesh.Scene()
    for label in np.unique(result.labels):
        rows = np.flatnonzero(result.labels == label)
        _add_node(scene, trimesh.PointCloud(cloud.xyz[rows], cloud.rgb[rows]), label)
    scene.export(path)


def mesh_nodes(path, mesh, result):
    """The same from a textured mesh whose vertices are split at the seams, as trimesh and glTF hold it."""
    image, scene = Image.open(io.BytesIO(mesh.skin.materials[0].texture.image)), trimesh.Scene()
    material, uv = trimesh.visual.material.PBRMaterial(baseColorTexture=image), np.empty((len(mesh), 2), np.float32)
    uv[mesh.faces] = mesh.skin.uv
    for label in np.unique(result.face_labels):
        rows, faces = np.unique(mesh.faces[result.face_labels == label], return_inverse=True)
        visual = trimesh.visual.TextureVisuals(uv[rows], material)
        _add_node(scene, trimesh.Trimesh(mesh.xyz[rows], faces.reshape(-1, 3), visual=visual, process=False), label)
    scene.export(path)


def _add_node(scene, part, label):
    low, high = part.vertices.min(axis=0), part.vertices.max(axis=0)
    base = np.append((low + high)[:2] / 2, low[2])
    part.vertices -= base
    scene.add_geometry(part, f"object_{label}", transform=trimesh.transformations.translation_matrix(base))
