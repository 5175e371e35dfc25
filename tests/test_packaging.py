"""The package as people install it, used from outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from regrow.io import write_scene
from shapes import ball_room

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def install(source, target):
    python(
        "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "-t", target, source
    )


def missing(paths, target):
    installed = (path.replace("src/", "", 1) if path.startswith("src/") else f"regrow/{path}" for path in paths)
    return [path for path in installed if not (target / path).exists()]


def tracked():
    listing = subprocess.run(
        ["git", "ls-tree", "-r", "--name-only", "HEAD", "src", "conf"], cwd=ROOT, capture_output=True
    )
    if listing.returncode:
        pytest.skip("not a git checkout")
    return listing.stdout.decode().split()


def test_the_wheel_is_whole_and_trains_and_segments(tmp_path):
    site = tmp_path / "site"
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    install(next(tmp_path.glob("*.whl")), site)
    assert not missing([path for path in tracked() if (ROOT / path).exists()], site)

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert python("-c", "import regrow.conf; print(regrow.conf.__file__)", **outside).startswith(str(site))
    write_scene(tmp_path / "room.npz", ball_room(per_face=1000, ball_points=400))
    python(site / "bin" / "regrow", "train", "debug=smoke", "logger=csv", "hydra.run.dir=run", **outside)
    python(site / "bin" / "regrow", "segment", "room.npz", "-o", "out.npz", **outside)
    assert (tmp_path / "run" / "validation.png").exists() and np.load(tmp_path / "out.npz")["segment"].max() >= 4


def test_an_install_from_git_is_whole(tmp_path):
    paths = tracked()
    install(f"git+{ROOT.as_uri()}", tmp_path)
    assert len(paths) > 100 and not missing(paths, tmp_path)


def test_inference_imports_no_training_library():
    script = "import sys, regrow; regrow.segment, regrow.read; print(*sys.modules)"
    assert not {"hydra", "pytorch_lightning", "wandb", "matplotlib"} & set(python("-c", script).split())
