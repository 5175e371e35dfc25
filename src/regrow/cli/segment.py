"""`regrow segment`. It takes ordinary flags, since real paths hold spaces, commas and `=`."""

import argparse
from pathlib import Path
from typing import NoReturn

from regrow.errors import RegrowError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RegrowError(f"{message} (see regrow segment --help)")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(prog="regrow segment", description="Split a scan into segments, with one label per input point.")
    parser.add_argument("scan", type=Path, metavar="SCAN", help="a PLY, PCD, NPZ, CSV, TXT or XYZ file")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="an NPZ or coloured PLY file")
    parser.add_argument("--model", type=Path, metavar="RUN", help="a run folder or model file (default: bundled)")
    parser.add_argument("--picture", type=Path, metavar="PNG", help="also draw the result, with z up")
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
    try:
        result = segment(cloud.xyz, cloud.normals, agent)
    except RegrowError as error:
        raise RegrowError(f"{options.scan}: {error}") from error
    io.write(options.output, cloud, result.labels)
    if options.picture is not None:
        from regrow.plots.picture import save_picture

        save_picture(options.picture, cloud.xyz, result.labels, options.scan.name)

    print(f"{options.scan}: {len(cloud):,} points")
    if result.invalid:
        print(f"  {result.invalid:,} are not finite, and are labelled -1")
    if result.nodes < len(cloud) - result.invalid:
        print(f"  worked on {result.nodes:,} voxels of size {result.voxel_size:.3g}")
    if not result.segments:
        print("  the model stopped before its first region: it is barely trained, or trained on other scenes")
    print(f"{options.output}: {result.segments} segments, holding {(result.labels >= 0).mean():.1%} of the points")
