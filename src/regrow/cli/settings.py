"""The settings that `segment`, `edit` and `export` share, and the models that they load."""

import argparse
import gc
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regrow.cli.arguments import Parser

if TYPE_CHECKING:
    from regrow.segmentation.pipeline import Segmenter

SCAN_FORMATS = (
    "clouds (PLY, PCD, LAS, LAZ, E57, PTS, PTX, XYZ, ASC, TXT, CSV, NPZ, NPY, COLMAP's points3D), meshes (OBJ, "
    "GLB, glTF, USDZ, FBX, OFF, STL), splats (PLY, SPZ, SOG, SPLAT, GLB), depth (PNG, TIFF, NPY), or a ZIP of one"
)


def add_naming(parser: Parser) -> None:
    add = parser.add_argument_group("names").add_argument
    add("--name", action="store_true", help="name the objects: chair_01, table_01, ...")
    add("--classifier", type=Path, metavar="RUN", help="name the objects with this one, not the bundled one")
    add("--vision", action="store_true", help="name them from pictures too; downloads a model of 1.5 GB once")
    add("--vision-model", type=Path, metavar="FOLDER", help="--vision, with that model in this folder")
    words = 'the only names to give, such as chair,guitar,"fire extinguisher"; new words need --vision'
    add("--classes", metavar="A,B,C", help=words)


def naming(options: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `regrow.segment` that the options of `add_naming` stand for."""
    name, vision = options.classifier or options.name, options.vision_model or options.vision
    return {"name": name, "vision": vision, "classes": options.classes}


def add_frame(parser: Parser) -> None:
    add = parser.add_argument_group("vertical and unit").add_argument
    add("--up", metavar="AXIS", help="z, y, -y, ... or a direction a,b,c (default: from the data)")
    add("--unit", help="m, cm, mm, in, ft, or the metres per unit (default: from the data)")


def add_segmenter(parser: Parser) -> None:
    """All that `load_segmenter` reads."""
    add_naming(parser)
    add_frame(parser)
    add = parser.add_argument_group("segments").add_argument
    add("--detail", type=float, default=0.0, metavar="D", help="from -1 (coarse) to 1 (fine); default 0")
    add("--resolution", type=float, metavar="METRES", help="the voxel size (default: from the data)")
    model = "a segmenter's run folder or model file, or zoo/NAME (default: bundled)"
    add("--model", type=Path, metavar="RUN", help=model)
    parser.add_imports()


def load_segmenter(options: argparse.Namespace) -> "Segmenter":
    gc.disable()  # importing torch makes very many lasting objects, which the collector would visit again and again
    from regrow.segmentation.pipeline import Segmenter

    gc.freeze()
    gc.enable()
    settings = {name: getattr(options, name) for name in ("model", "detail", "up", "unit", "resolution")}
    return Segmenter(**settings, **naming(options))
