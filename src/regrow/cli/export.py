"""`regrow export`."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from regrow.cli.arguments import Parser
from regrow.cli.jobs import Labeller, add_outputs, run_jobs
from regrow.cli.settings import add_frame, add_naming, naming

if TYPE_CHECKING:
    from regrow.cloud import Cloud
    from regrow.result import Segmentation


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(prog="regrow export", description="Turn labelled clouds or meshes into any output of segment.")
    labelled = "files or folders with a label per point or face, such as a result that was corrected in CloudCompare"
    parser.add_argument("scans", type=Path, nargs="+", metavar="LABELLED", help=labelled)
    field = "the field that holds the labels (default: segment, instance, label, ...)"
    parser.add_argument("--field", metavar="NAME", help=field)
    add_outputs(parser)
    add_naming(parser)
    add_frame(parser)
    parser.add_imports()
    return parser.parse(arguments)


def main(arguments: list[str]) -> None:
    options = parse(arguments)
    run_jobs(options, partial(_labeller, options), results=True)


def _labeller(options: argparse.Namespace) -> Labeller:
    from regrow.geometry.frame.options import parse_frame
    from regrow.segmentation.labelled import labelled_result, named

    parse_frame(options.up, options.unit)
    namer = None
    if any((asked := naming(options)).values()) or options.classes is not None:
        from regrow.segmentation.naming import Namer

        namer = Namer(options.classifier, asked["vision"], asked["classes"])

    def label(cloud: "Cloud") -> tuple["Cloud", "Segmentation"]:
        cloud, result = labelled_result(cloud, options.field, options.up, options.unit)
        return cloud, result if namer is None else named(cloud, result, namer)

    return label
