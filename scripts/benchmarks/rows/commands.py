"""Every command as a whole process, and starting up."""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from measure import Cost, peak_megabytes, run_command

from rows import savers
from rows.reading import FACES, POINTS, mesh_file, point_file
from rows.row import Missing, Outcome, Rival, Row, counted, open3d
from rows.samples import scratch, solids_folder

TITLE = "Commands"
NOTE = """\
A command's memory is that of its largest process. Open3D's recipe also runs as a process, from PLY to labelled PLY.
The scan's colours and normals follow its objects, so these rows say nothing of quality.
A first run has an empty `NUMBA_CACHE_DIR`; the others follow a run that has filled the cache."""

REGROW = (Path(sys.executable).with_name("regrow"),)
ROUNDS, MOST_SECONDS = 5, 8.0
OBJECTS = counted("objects", 40, 400)


def run(*commands, rounds=ROUNDS):
    """Each command's least cost, from runs in turns. Outputs with a relative path go to a new folder each time."""
    costs = [[] for _ in commands]
    while len(costs[0]) < rounds and sum(cost.seconds for own in costs for cost in own) < MOST_SECONDS:
        for command, own in zip(commands, costs, strict=True):
            own.append(run_once(command)[0])
    return [min(own) for own in costs]


def run_once(command, **variables):
    """The cost, and what was said on standard error."""
    with tempfile.TemporaryDirectory(dir=scratch("")) as folder, tempfile.TemporaryFile("w+") as said:
        try:
            cost = run_command(command, cwd=folder, stderr=said, env=os.environ | variables)
        except subprocess.CalledProcessError:
            said.seek(0)
            raise RuntimeError(said.read()) from None
        said.seek(0)
        return cost, said.read()


@cache
def warm(*arguments):
    run_once([*REGROW, *arguments])


def command(name, sizes, arguments, detail=""):
    """A row without a peer. `arguments(size)` follow the command's name."""

    def measure(size):
        warm(name, *arguments(next(iter(sizes.values()))))
        return Outcome(*run([*REGROW, name, *arguments(size)], rounds=1))

    return Row(f"`regrow {name}`{detail}", sizes, measure, (f"regrow {name}",))


def segment_arguments(points, *options):
    return [point_file("binary.ply", savers.ply, points), "-o", "out.ply", *options]


def help_text(_):
    (cost,) = run([*REGROW, "--help"])
    return Outcome(cost, limits=(("≤ 0.3 s", cost.seconds <= 0.3),))


def start_up(points):
    warm("segment", *segment_arguments(points))
    imports = [sys.executable, "-c", "import torch, torch_geometric.nn"]
    ours, theirs = run([*REGROW, "segment", *segment_arguments(points)], imports)
    return Outcome(ours, (Rival("importing PyG", theirs, 1 / 1.5),))


def first_run(*options):
    def measure(points):
        with tempfile.TemporaryDirectory() as empty:
            cost, said = run_once([*REGROW, "segment", *segment_arguments(points, *options)], NUMBA_CACHE_DIR=empty)
        return Outcome(cost, limits=(("≤ 30 s", cost.seconds <= 30), ("says so", "compil" in said.lower())))

    return Row(f"`{' '.join(['regrow segment', *options])}`, compiling", counted("points", 10_000), measure)


def segment(points):
    warm("segment", *segment_arguments(10_000))
    scan, _, output = arguments = segment_arguments(points)
    try:
        recipe = ["env", f"PYTHONPATH={Path(open3d().__file__).parents[1]}", sys.executable, "-P"]
        recipe += [Path(__file__).with_name("recipe.py"), scan, output]
        ours, theirs = run([*REGROW, "segment", *arguments], recipe)
        outcome = Outcome(ours, (Rival("Open3D", theirs),))
    except Missing as missing:
        outcome = Outcome(*run([*REGROW, "segment", *arguments]), absent=(str(missing),))
    return outcome._replace(limits=(("≤ 1.5 GB", outcome.cost.megabytes <= 1500),))


def editor_start(points):
    """Until the page has arrived. editor.py times the clicks."""
    warm("segment", *segment_arguments(10_000))
    command = [*REGROW, "edit", *segment_arguments(points), "--no-browser"]
    with tempfile.TemporaryDirectory(dir=scratch("")) as folder:
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                build_opener(ProxyHandler({})).open(server.stdout.readline().split()[-1]).read()
                return Outcome(Cost(time.perf_counter() - started, peak_megabytes(server.pid)))
            finally:
                server.kill()


@cache
def solids_classifier():
    warm("train-classifier", f"data.path='{solids_folder(40)}'", f"hydra.run.dir='{scratch('classifier')}'")
    return scratch("classifier")


@cache
def labelled_mesh(faces):
    path = scratch(f"labelled_{faces}.ply")
    warm("segment", mesh_file("mesh.obj", savers.textured_mesh, faces), "-o", path)
    return path


@cache
def sweep(runs):
    folder, seeds = scratch(f"sweep_{runs}"), f"seed=range({runs // 2})"
    warm("train", "-m", "algo=ppo,a2c", seeds, "debug=smoke", "logger=csv", f"hydra.sweep.dir='{folder}'")
    return folder


ROWS = [
    Row("`regrow --help`", {"": None}, help_text, ("regrow --help",)),
    Row("`regrow segment`, start-up", counted("points", 10_000), start_up),
    first_run(),
    first_run("--name"),
    Row("`regrow segment`, PLY to PLY", counted("points", 10_000, 10_000_000), segment, ("regrow segment",)),
    command("segment", POINTS, lambda points: segment_arguments(points, "--name"), " `--name`"),
    command(
        "segment",
        FACES,
        lambda faces: [mesh_file("mesh.obj", savers.textured_mesh, faces), "-o", "out.glb"],
        ", textured OBJ to GLB",
    ),
    Row("`regrow edit`, until the page is there", POINTS, editor_start, ("regrow edit",)),
    command("export", FACES, lambda faces: [labelled_mesh(faces), "-o", "out.glb"]),
    command("export", FACES, lambda faces: [labelled_mesh(faces), "-o", "out.glb", "--scene"], " `--scene`"),
    command("classify", OBJECTS, lambda objects: [solids_folder(objects), "-o", "out.csv"]),
    command("classes", {"bundled": None}, lambda _: []),
    command(
        "train",
        {"2,048 steps": 2048, "20,480 steps": 20_480},
        lambda steps: [f"algo.total_steps={steps}", "max_scenes=16", "validations=1", "cache_dir=null"],
        ", 16 rooms",
    ),
    command("evaluate", counted("rooms", 2, 20), lambda rooms: [f"scenes.test={rooms}"]),
    command("compare", counted("runs", 2, 20), lambda runs: [sweep(runs), "-o", "comparison"]),
    command("generate", counted("rooms", 2, 20), lambda rooms: [f"count={rooms}", "output=rooms"]),
    command("train-classifier", OBJECTS, lambda objects: [f"data.path='{solids_folder(objects)}'"]),
    command(
        "evaluate-classifier",
        OBJECTS,
        lambda objects: [
            f"model='{solids_classifier()}'",
            f"data.path='{solids_folder(objects, first_seed=1000)}'",
            "time_limits=[0.02]",
        ],
        ", one time limit",
    ),
]
