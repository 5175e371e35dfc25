"""We replace or remove only what we wrote and nobody has changed. Anything else needs --overwrite."""

import os
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import regrow
from commands import refusal, succeed
from regrow.cli import segment as command
from regrow.cloud import Cloud
from regrow.io.atomic import atomic_write
from regrow.io.ownership import RECORD
from regrow.result import Segmentation

XYZ = np.arange(36.0).reshape(12, 3)
RAW = "ply\nformat ascii 1.0\nelement vertex 2\n" + "".join(f"property float {axis}\n" for axis in "xyz")
RAW += "end_header\n1 2 3\n4 5 6\n"
FORMATS = ["ply", "pcd", "las", "laz", "npz", "csv", "glb"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A folder with one scan, and a segmenter that only counts rows: the rule does not depend on the labels."""

    def by_row(cloud):
        return Segmentation(np.arange(len(cloud)) % 2, kinds=["object"] * 2, classes=["bed", "chair"])

    monkeypatch.setattr(command, "load_segmenter", lambda options: by_row)
    monkeypatch.chdir(tmp_path)
    np.save("scan.npy", XYZ)


def raw(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(RAW)


def contents(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != RECORD}


def refused(line):
    before = contents()
    assert "--overwrite" in refusal(*line.split())
    assert contents() == before


def test_scans_that_a_table_lists_are_not_ours():
    raw("scans/a.ply", "scans/b.ply")
    Path("scans/objects.csv").write_text("file,class,confidence,new\na.ply,bed,1,0\nb.ply,bed,1,0\n")
    refused("segment scan.npy -o out.ply --objects scans")
    succeed("segment", "scan.npy", "-o", "out.ply", "--objects", "scans", "--overwrite")
    assert Path("scans/a.ply").read_text() == Path("scans/b.ply").read_text() == RAW


def test_an_edited_object_stays_and_only_unchanged_ones_go():
    succeed("segment", "scan.npy", "-o", "out.ply", "--objects", "parts")
    raw("parts/bed_01.ply")
    refused("segment scan.npy -o out.ply --objects parts")
    succeed("segment", "scan.npy", "-o", "out.npz", "--objects", "parts", "--overwrite")
    assert sorted(contents("parts")) == [
        f"parts/{name}" for name in ("bed_01.npz", "bed_01.ply", "chair_01.npz", "objects.csv")
    ]
    assert Path("parts/bed_01.ply").read_text() == RAW


def test_objects_never_remove_a_result():
    succeed("segment", "scan.npy", "-o", "out/a.ply")
    refused("segment scan.npy -o b.ply --objects out")
    succeed("segment", "scan.npy", "-o", "b.ply", "--objects", "out", "--overwrite")
    assert Path("out/a.ply").exists()


@pytest.mark.parametrize("line", ["site/room.npy -o site", "p -o p/day2", "-o p/room.ply p/day2/room.ply"])
def test_a_raw_scan_is_replaced_only_on_request(line):
    raw("site/room.ply", "p/room.ply", "p/day2/room.ply")
    np.save("site/room.npy", XYZ)
    refused(f"segment {line}")
    succeed("segment", *line.split(), "--overwrite")
    assert list(contents().values()).count(RAW.encode()) == 2


def test_a_scan_becomes_its_own_result_only_on_request():
    raw("room.ply")
    assert "overwrite a scan" in refusal("segment", "room.ply", "-o", "room.ply")
    succeed("segment", "room.ply", "-o", "room.ply", "--overwrite")
    assert regrow.read("room.ply").fields["scalar_segment"].tolist() == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "output", [*(f"-o a.{suffix}" for suffix in FORMATS), "--table a.csv", "--picture a.png", "--viewer a.html"]
)
def test_each_output_replaces_itself_until_it_is_changed(output):
    line = f"segment scan.npy {output}" + " -o b.npz" * (not output.startswith("-o"))
    succeed(*line.split())
    np.save("scan.npy", XYZ[:10])
    succeed(*line.split())
    with Path(output.split()[1]).open("ab") as file:
        file.write(b"\n")
    refused(line)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_scans_own_labels_outlast_any_number_of_runs(suffix):
    own = np.arange(12, dtype=np.int32) + 50
    np.savez("0.npz", xyz=XYZ, segment=own)
    names = ["0.npz", *(f"{step}.{suffix}" for step in (1, 2, 3))]
    for scan, output in pairwise(names):
        succeed("segment", scan, "-o", output)
    assert sorted(regrow.read(names[-1]).fields["previous_3_segment"]) == own.tolist()


@pytest.mark.parametrize(
    "write",
    [
        lambda: succeed("segment", "scan.npy", "-o", "link.ply", "--overwrite"),
        lambda: succeed("segment", "scan.npy", "-o", "store/a.ply", "--overwrite"),
        lambda: regrow.write("link.ply", Cloud(XYZ), np.zeros(12, int)),
    ],
)
def test_the_mode_stays_and_a_link_is_followed(write):
    raw("store/a.ply")
    Path("store/a.ply").chmod(0o600)
    Path("link.ply").symlink_to("store/a.ply")
    write()
    assert Path("link.ply").is_symlink() and len(regrow.read("store/a.ply")) == 12
    assert Path("store/a.ply").stat().st_mode & 0o777 == 0o600


def test_the_next_run_clears_what_a_killed_one_left_but_not_what_a_living_one_writes():
    program = (
        "import os, pathlib; from regrow.io.atomic import atomic_write, staging; here = pathlib.Path()\n"
        "with atomic_write(here / 'a.ply'), staging(here, here): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert len(list(Path().glob(".*.partial"))) == 2
    with atomic_write(Path("living.txt")) as file:
        succeed("segment", "scan.npy", "-o", "a.ply")
        file.write(b"whole")
    assert sorted(path.name for path in Path().iterdir()) == [RECORD, "a.ply", "living.txt", "scan.npy"]


def test_a_hang_up_leaves_nothing(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGHUP))
    usual = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit, match="130"):
            succeed("segment", "scan.npy", "-o", "a.ply")
    finally:
        signal.signal(signal.SIGHUP, usual)
    assert list(Path().iterdir()) == [Path("scan.npy")]


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("suffix", FORMATS)
def test_earlier_results_are_passed_over(suffix, recorded, capsys):
    succeed("segment", ".", "-o", "out", "--format", suffix, "--objects", "parts", "--table", "out")
    for record in [] if recorded else Path().rglob(RECORD):  # as when they were moved, or are of version 0.1.0
        record.unlink()
    succeed("segment", ".", "-o", "out2")
    assert list(contents("out2")) == ["out2/scan.ply"] and "passed over 3 earlier results" in capsys.readouterr().err
    succeed("segment", "out", "-o", "again")
    assert len(contents("again")) == 1
