"""From scans to all their outputs: what `segment`, `edit` and `export` share. Imports wait for cheap checks."""

import argparse
import signal
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from regrow.cli.arguments import Parser, report_error
from regrow.cli.status import showing_progress
from regrow.errors import RegrowError, naming, require_choice, require_count
from regrow.progress import progress

if TYPE_CHECKING:
    from regrow.cli.outputs import Outputs
    from regrow.cloud import Cloud
    from regrow.result import Segmentation
    from regrow.scene_graph import SceneGraph

Labeller: TypeAlias = Callable[["Cloud"], tuple["Cloud", "Segmentation"]]
Scene: TypeAlias = tuple["Cloud", "SceneGraph"]
Builder: TypeAlias = Callable[["Cloud", "Segmentation"], Scene]


def add_outputs(parser: Parser) -> None:
    add = parser.add_argument_group("outputs", "With several scans, each of these paths is a folder.").add_argument
    written = "GLB or USDZ with one node per object, or PLY, PCD, LAS, LAZ, NPZ or CSV with a label per point"
    add("-o", "--output", type=Path, required=True, metavar="OUT", help=written)
    add("--format", metavar="SUFFIX", help="of the files in a folder OUT (default: glb for mesh formats, else ply)")
    add("--objects", type=Path, metavar="FOLDER", help="also write one file per object, in the format of OUT")
    add("--table", type=Path, metavar="CSV", help="also list the objects, with their centres and boxes")
    add("--picture", type=Path, metavar="PNG", help="also draw the result")
    add("--viewer", type=Path, metavar="HTML", help="also write a page that shows the result in 3D, offline")
    add("--plan", type=Path, metavar="SVG", help="also draw the floor plan: walls, doors, windows and objects")
    add("--plan-json", type=Path, metavar="JSON", help="also write the floor plan's numbers")
    parser.add_overwrite()

    add = parser.add_argument_group("a scene to rearrange", "The last two imply --scene.").add_argument
    add("--scene", action="store_true", help="fill the room, close the objects, and put each under what carries it")
    add("--triangles", type=int, metavar="N", help="use at most this many, and bake the colours into a texture")
    add("--colliders", metavar="ENGINE", help="add them to a GLB, for godot3, godot4 or unreal; a USDZ always has them")


def run_jobs(options: argparse.Namespace, labeller: Callable[[], Labeller], results: bool) -> None:
    """Label each of `options.scans` and write its outputs. `results` tells whether those in a folder are inputs."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    usual = {stop: handler for stop in stops if (handler := signal.getsignal(stop)) != signal.SIG_IGN}  # as by nohup
    try:
        for stop in usual:
            signal.signal(stop, signal.default_int_handler)  # so that a partial file is cleared away then too
        _run_all(options, cache(labeller), results)
    finally:
        for stop, handler in usual.items():
            signal.signal(stop, handler)


def plan_jobs(options: argparse.Namespace, results: bool) -> tuple[dict[Path, "Outputs"], Builder | None]:
    """Each scan's outputs, checked before any work, and what builds a scene if they need one."""
    from regrow.cli.outputs import Outputs, plan

    options.scene |= options.triangles is not None or options.colliders is not None
    named = Outputs(options.output, *(getattr(options, name) for name in Outputs._fields[1:]))
    usual = ".glb" if options.scene else None
    jobs = plan(options.scans, named, options.format, options.overwrite, results, usual)
    return jobs, _builder(options, jobs) if options.scene or named.plan or named.plan_json else None


def _run_all(options: argparse.Namespace, labeller: Callable[[], Labeller], results: bool) -> None:
    jobs, build = plan_jobs(options, results)
    if len(jobs) == 1:
        return _run(*jobs.popitem(), labeller, build, "", options)
    labeller()  # a fault in the settings is not that of each scan
    failed = 0
    for number, (scan, outputs) in enumerate(jobs.items(), 1):
        try:
            _run(scan, outputs, labeller, build, f"scan {number} of {len(jobs)}: ", options)
        except RegrowError as error:
            report_error(error)
            failed += 1
    if failed:
        raise RegrowError(f"{failed} of {len(jobs)} scans failed; the other {len(jobs) - failed} are written")


def _builder(options: argparse.Namespace, jobs: dict[Path, "Outputs"]) -> Builder:
    from regrow.scene_graph import ENGINES

    if options.triangles is not None:
        require_count("--triangles", options.triangles)
    if options.colliders is not None:
        require_choice("--colliders", options.colliders, ENGINES)
        if any(outputs.result.suffix.lower() not in (".glb", ".usdz") for outputs in jobs.values()):
            raise RegrowError("only a GLB or USDZ can hold colliders")
    from regrow.reconstruction.pipeline import build_scene

    return lambda cloud, result: build_scene(cloud, result, triangles=options.triangles, colliders=options.colliders)


def _run(
    scan: Path,
    outputs: "Outputs",
    labeller: Callable[[], Labeller],
    build: Builder | None,
    place: str,
    options: argparse.Namespace,
) -> None:
    from regrow import io

    with showing_progress(place):
        progress(f"reading {scan.name}")
        cloud, label = io.read(scan), labeller()
        with naming(scan, "segmented"):
            cloud, result = label(cloud)
        summary = deliver(scan, outputs, cloud, result, build, options)
    report(summary)


def deliver(
    scan: Path,
    outputs: "Outputs",
    cloud: "Cloud",
    result: "Segmentation",
    build: Builder | None,
    options: argparse.Namespace,
) -> str:
    """Build the scene if one is needed, write all outputs, and return what to say of them."""
    with naming(scan, "segmented"):
        scene = None if build is None else build(cloud, result)
    shown = scene if scene is not None and options.scene else (cloud, result)
    write_outputs(outputs, *shown, None if scene is None else scene[1], scan.name, options.overwrite)
    return _summary(scan, outputs, result, scene if options.scene else None)


def report(text: str) -> None:
    """A file's name may hold what the terminal's encoding does not."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def write_outputs(
    outputs: "Outputs", cloud: "Cloud", result: "Segmentation", scene: "SceneGraph | None", title: str, overwrite: bool
) -> None:
    """`scene` is needed for a floor plan."""
    from regrow import io
    from regrow.io.ownership import writing_file

    for name, path in outputs.given().items():
        progress(f"writing {path.name}")
        if name == "objects":
            io.write_objects(path, cloud, result, outputs.result.suffix, overwrite=overwrite)
        else:
            with writing_file(path, name, overwrite) as staged:
                _write(name, staged, cloud, result, scene, title)


def _write(
    output: str, path: Path, cloud: "Cloud", result: "Segmentation", scene: "SceneGraph | None", title: str
) -> None:
    from regrow import io

    match output:
        case "result":
            io.write(path, cloud, result)
        case "table":
            io.write_table(path, io.object_table(cloud, result))
        case "picture":
            from regrow.plots.picture import save_result_picture

            save_result_picture(path, cloud, result, title)
        case "viewer":
            from regrow.viewer.page import save_viewer

            save_viewer(path, cloud, result, title)
        case "plan" | "plan_json":
            from regrow.io.floor_plan import write_plan_json, write_plan_svg

            assert scene is not None
            (write_plan_svg if output == "plan" else write_plan_json)(path, scene)


def _summary(scan: Path, outputs: "Outputs", result: "Segmentation", scene: "Scene | None") -> str:
    labels, what = result.labels, "points"
    if result.face_labels is not None and len(labels) < 6 * len(result.face_labels):  # else a cloud with a few faces
        labels, what = result.face_labels, "faces"
    lines = [f"{scan}: {len(labels):,} {what}"]
    if result.invalid:
        lines.append(f"  {result.invalid:,} points are not finite or are missing returns, and are labelled -1")
    if result.missing:
        lines.append(f"  {result.missing:,} points at 0 0 0 are taken for missing returns, and are labelled -1")
    lines += [f"  {count:,} points are {reason}, and are labelled -1" for reason, count in result.left_out.items()]
    if result.surroundings:
        lines.append(f"  {result.surroundings:,} {what} are strays or lie around the scene, and are labelled -1")
    if (frame := result.frame) is not None:
        if frame.stretch is not None:
            lines.append("  one unit of x, y and z is {:.6g}, {:.6g} and {:.6g} m".format(*frame.stretch))
        unit = frame.unit if frame.unit.isalpha() else f"{frame.unit} m"
        resolution = f", resolution {result.voxel_size * frame.metres:.3g} m" * bool(result.voxel_size)
        lines.append(f"  up {frame.up}, unit {unit}{resolution}")
        lines += [f"  {note}" for note in frame.notes]
        if frame.subject == "object" and result.segments == 1 and result.voxel_size:
            lines.append("  this is taken for one object: a --detail above 0 splits it")
    elif result.voxel_size:
        lines.append(f"  {result.voxels:,} voxels of size {result.voxel_size:.3g}")
    segments = f"{result.segments} segment{'s' * (result.segments != 1)}"
    lines.append(f"{outputs.result}: {segments}, holding {(labels >= 0).mean():.1%} of the {what}")
    if found := result.classes or result.kinds:
        lines.append("  " + ", ".join(f"{name}: {count}" for name, count in sorted(Counter(found).items())))
    if not result.segments:
        lines.append(
            "  the model found nothing that it would call a segment: is this a room or a table top? Try --detail 1"
        )
    return "\n".join(lines + ([] if scene is None else _scene_summary(*scene)))


def _scene_summary(mesh: "Cloud", scene: "SceneGraph") -> list[str]:
    from regrow.scene_graph import BUILT

    built, walls = mesh.face_fields[BUILT], [wall for storey in scene.storeys for wall in storey.walls]
    counts = Counter(opening.kind for wall in walls for opening in wall.openings)
    movable, area = sum(node.movable for node in scene.nodes if node), sum(storey.area for storey in scene.storeys)
    return [
        f"  a scene of {len(built):,} faces, of which {built.sum():,} were built and not scanned",
        f"  floor: {area:.1f} m², walls: {len(walls)}, doors: {counts['door']}, windows: {counts['window']}, "
        f"movable objects: {movable}",
    ]
