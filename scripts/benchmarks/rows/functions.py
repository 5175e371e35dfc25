"""The public functions, other than reading and writing one file."""

import importlib

import regrow
from regrow import io
from regrow.evaluation.metrics import overlap_metrics
from regrow.plots.picture import save_result_picture
from regrow.plots.viewer import save_viewer
from rows import loaders
from rows.reading import FACES, POINTS
from rows.row import FILE_BAR, Peer, Row, alone, counted, open3d, race
from rows.samples import kept, scan, scratch, segmented_mesh, segmented_scan, solid
from rows.writing import scene_with_numpy

TITLE = "Functions"
NOTE = """\
These are warm calls. Open3D's recipe is 3 cm voxels, six RANSAC planes, DBSCAN, and a k-d tree back to the points.
PCL's region growing finds smooth surfaces and not objects, so it is no peer."""

SPEED_UPS = {10_000: 1, 100_000: 4, 1_000_000: 6, 10_000_000: 10}  # over Open3D's recipe
OBJECT_POINTS = counted("points", 1000, 100_000)


def open3d_labels(xyz):
    open3d()
    return importlib.import_module("rows.recipe").labels_of(xyz)


def segment(points):
    scene, limits = scan(points), []

    def compare_quality(*labels):
        ours, theirs = (overlap_metrics(scene, each)["object_pq"] for each in labels)
        limits.append((f"PQ {ours:.2f} ≥ {theirs:.2f}", ours >= theirs))

    peer = Peer("Open3D", open3d_labels, SPEED_UPS[points])
    outcome = race(lambda xyz: regrow.segment(xyz).labels, [peer], [scene.cloud.xyz], compare_quality)
    return outcome._replace(limits=tuple(limits))


def read_scene(points):
    def same_labels(scene, arrays):
        assert (scene.instance == arrays["instance"]).all()

    path = kept(f"{points}_scene.npz", lambda path: scene_with_numpy(path, scan(points)))
    return race(io.read_scene, [Peer("NumPy", loaders.npz, FILE_BAR)], [path], same_labels)


def output(name, save, file):
    return alone(f"`{name}`", POINTS, save, lambda points: [scratch(file), *segmented_scan(points)], f"regrow.{name}")


def object_rows(count):
    return {name: (cells * count)[:count] for name, cells in io.object_table(*segmented_scan(10_000)).items()}


def check_path(path):
    io.is_readable(path), io.check_writable(path)


ROWS = [
    Row("`segment`", counted("points", 10_000, 100_000), segment, ("regrow.segment",)),
    Row("`segment`", counted("points", 1_000_000, 10_000_000), segment),
    alone("`segment`, textured mesh", FACES, regrow.segment, lambda faces: segmented_mesh(faces)[:1]),
    alone(
        "`segment(name=True)`",
        POINTS,
        lambda xyz: regrow.segment(xyz, name=True),
        lambda points: [scan(points).cloud.xyz],
    ),
    alone("`classify`", OBJECT_POINTS, regrow.classify, lambda points: [solid("box", points, 0)], "regrow.classify"),
    alone(
        "`Classifier.learn`",
        OBJECT_POINTS,
        regrow.Classifier.learn,
        lambda points: [regrow.Classifier.load(), solid("ring", points, 0)],
    ),
    alone("`Classifier.load`", {"bundled": None}, regrow.Classifier.load, lambda _: [], "regrow.Classifier"),
    alone(
        "`Classifier.save`",
        {"bundled": None},
        regrow.Classifier.save,
        lambda _: [regrow.Classifier.load(), scratch("classifier.safetensors")],
    ),
    Row("`read_scene`, NPZ", POINTS, read_scene, ("regrow.read_scene",)),
    alone("`object_table`", POINTS, io.object_table, segmented_scan, "regrow.object_table"),
    alone(
        "`write_table`",
        counted("rows", 10, 1000),
        io.write_table,
        lambda rows: [scratch("table.csv"), object_rows(rows)],
        "regrow.write_table",
    ),
    output("write_objects", io.write_objects, "objects"),
    output("save_result_picture", save_result_picture, "picture.png"),
    output("save_viewer", save_viewer, "viewer.html"),
    alone(
        "`is_readable`, `check_writable`",
        {"one path": None},
        check_path,
        lambda _: [scratch("scan.ply")],
        "regrow.is_readable",
        "regrow.check_writable",
    ),
]
