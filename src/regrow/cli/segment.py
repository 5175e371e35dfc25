"""`regrow segment`. It takes ordinary flags, since real paths hold spaces, commas and `=`."""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from regrow.errors import RegrowError, naming

if TYPE_CHECKING:
    from regrow.cloud import Cloud
    from regrow.result import Segmentation


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RegrowError(f"{message} (see regrow segment --help)")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(prog="regrow segment", description="Split a scan into segments, with one label per input point.")
    parser.add_argument("scan", type=Path, metavar="SCAN", help="a PLY, PCD, NPZ, CSV, TXT or XYZ file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="an NPZ or coloured PLY file")
    parser.add_argument("--model", type=Path, metavar="RUN", help="a run folder or model file (default: bundled)")
    parser.add_argument(
        "--detail", type=float, default=0.0, metavar="D", help="from -1 (coarse) to 1 (fine); default 0"
    )
    parser.add_argument("--up", metavar="AXIS", help="z, y, -y, ... or a direction a,b,c (default: from the data)")
    parser.add_argument("--unit", help="m, cm, mm, in or ft (default: from the data)")
    parser.add_argument("--resolution", type=float, metavar="METRES", help="the voxel size (default: from the data)")
    parser.add_argument("--picture", type=Path, metavar="PNG", help="also draw the result")
    # argparse would take the value in `--up -y` for another option.
    if "--up" in arguments[:-1]:
        at = arguments.index("--up")
        arguments = [*arguments[:at], f"--up={arguments[at + 1]}", *arguments[at + 2 :]]
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> None:
    options = parse(arguments)
    from regrow import io  # each import waits until the cheaper checks have passed

    io.check_writable(options.output)
    if options.output.exists() and options.scan.exists() and options.output.samefile(options.scan):
        raise RegrowError(f"{options.output}: the output would overwrite the scan")
    if options.picture is not None and options.picture.suffix.lower() != ".png":
        raise RegrowError(f"{options.picture}: the picture's name must end in .png")
    cloud = io.read(options.scan)

    from regrow.segmentation.agent import Agent
    from regrow.segmentation.segment import segment

    agent = Agent.load(options.model)
    settings = {name: getattr(options, name) for name in ("detail", "up", "unit", "resolution")}
    with naming(options.scan, "segmented"):
        result = segment(cloud.xyz, cloud.normals, agent, rgb=cloud.rgb, **settings)
    io.write(options.output, _with_kinds(cloud, result), result.labels)
    if options.picture is not None:
        from regrow.plots.picture import save_picture

        upright = cloud.xyz if result.frame is None else cloud.xyz @ result.frame.rotation.T
        save_picture(options.picture, upright, result.labels, options.scan.name)
    _report(options, result)


def _with_kinds(cloud: "Cloud", result: "Segmentation") -> "Cloud":
    """Add each point's segment's kind and confidence. Points in no segment get -1 and 0."""
    import numpy as np

    from regrow.cloud import KINDS, NONE

    if result.kinds is None or result.confidences is None:
        return cloud
    kinds = np.array([*map(KINDS.index, result.kinds), NONE], np.int8)
    confidences = np.append(result.confidences, np.float32(0))
    added = {"segment_kind": kinds[result.labels], "segment_confidence": confidences[result.labels]}
    return replace(cloud, fields=cloud.fields | added)


def _report(options: argparse.Namespace, result: "Segmentation") -> None:
    print(f"{options.scan}: {len(result.labels):,} points")
    if result.invalid:
        print(f"  {result.invalid:,} are not finite, and are labelled -1")
    if (frame := result.frame) is not None:
        print(f"  up {frame.up}, unit {frame.unit}, resolution {result.voxel_size * frame.metres:.3g} m")
    elif result.voxel_size:
        print(f"  {result.voxels:,} voxels of size {result.voxel_size:.3g}")
    print(f"{options.output}: {result.segments} segments, holding {(result.labels >= 0).mean():.1%} of the points")
    if result.kinds:
        print("  " + ", ".join(f"{kind}: {count}" for kind, count in sorted(Counter(result.kinds).items())))
    if not result.segments:
        print("  the model found nothing that it would call a segment: is this a room or a table top?")
