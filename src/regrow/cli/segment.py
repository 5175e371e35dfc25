"""`regrow segment`. Its imports wait until the cheaper checks have passed."""

import argparse
from functools import partial
from pathlib import Path

from regrow.cli.arguments import Parser
from regrow.cli.jobs import Labeller, add_outputs, run_jobs
from regrow.cli.settings import SCAN_FORMATS, add_segmenter, load_segmenter


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(prog="regrow segment", description="Split scans into objects, with one label per point or face.")
    parser.add_argument("scans", type=Path, nargs="+", metavar="SCAN", help=f"files or folders: {SCAN_FORMATS}")
    add_outputs(parser)
    add_segmenter(parser)
    return parser.parse(arguments)


def main(arguments: list[str]) -> None:
    options = parse(arguments)
    run_jobs(options, partial(_labeller, options), results=False)


def _labeller(options: argparse.Namespace) -> Labeller:
    segment = load_segmenter(options)
    return lambda cloud: (cloud, segment(cloud))
