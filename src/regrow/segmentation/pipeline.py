"""A cloud or mesh in, one label per point and per face out."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from regrow.cloud import Cloud
from regrow.errors import RegrowError
from regrow.preprocessing.base import Nodes
from regrow.preprocessing.framing import ScanOptions
from regrow.preprocessing.regions.nodes import RegionNodes
from regrow.result import Segmentation
from regrow.segmentation.agent import Agent
from regrow.segmentation.arrays import as_cloud, as_direction
from regrow.segmentation.scan_points import ScanPoints
from regrow.segmentation.selection import select

if TYPE_CHECKING:
    from regrow.segmentation.correction import CorrectableScan, Hints
    from regrow.segmentation.naming import Namer

Naming = Callable[[Cloud, Segmentation], Segmentation]


def find_nodes(cloud: Cloud, agent: Agent, options: ScanOptions) -> Nodes:
    """The first three stages: frame, oversegment, merge."""
    preprocessing = agent.task.preprocessing
    scan = preprocessing.frame(cloud, options)
    parts = preprocessing.oversegment(scan, options)
    return preprocessing.merge(parts, options)


def segment_points(cloud: Cloud, agent: Agent, options: ScanOptions, name: Naming | None = None) -> Segmentation:
    """The method: frame, oversegment, merge, select, name."""
    nodes = find_nodes(cloud, agent, options)
    result = nodes.result(cloud, *select(agent, nodes))
    return result if name is None else name(cloud, result)


def segment(
    xyz: ArrayLike | Cloud,
    normals: ArrayLike | None = None,
    model: str | Path | Agent | None = None,
    *,
    rgb: ArrayLike | None = None,
    faces: ArrayLike | None = None,
    detail: float = 0.0,
    up: str | ArrayLike | None = None,
    unit: str | float | None = None,
    resolution: float | None = None,
    name: bool | str | Path = False,
    vision: bool | str | Path = False,
    classes: Sequence[str] | None = None,
    hints: "Hints | None" = None,
) -> Segmentation:
    """Split (N, 3) points, in any unit and at any offset, into segments. The same input gives the same labels.

    Args:
        xyz: The points, or what `regrow.read` returns, which brings its normals, colours, faces and textures.
        normals: Optional. Their length does not matter. They help most if they all face the free space.
        model: A run folder, a model file or a loaded `Agent`. None is the bundled model.
        rgb: Optional colours, which may run to 1, 255 or 65,535.
        faces: Optional (M, 3) triangles, which then get a label each.
        detail: From -1 for fewer and larger segments to 1 for more and smaller ones.
        up: The vertical, such as "z", "-y" or (0, -0.8, -0.6). Like the next two, it comes from the data if None.
        unit: m, cm, mm, in, ft, or the metres per unit.
        resolution: The voxel size in metres.
        name: True to name the objects with the bundled classifier, or the run folder or model file of another.
        vision: True to name them from pictures too, with a model that is downloaded once, or that model's folder.
        classes: The only names to give. Words that the classifier does not know need `vision`.
        hints: Pairs (row, thing). Rows with the same thing share a segment, and rows with different ones do not.
    """
    cloud = as_cloud(xyz, normals, rgb, faces)
    segmenter = Segmenter(
        model, detail=detail, up=up, unit=unit, resolution=resolution, name=name, vision=vision, classes=classes
    )
    return segmenter(cloud) if hints is None else segmenter.open(cloud).following(hints)


class Segmenter:
    """The settings of `segment`, checked and with their models loaded, for any number of scans."""

    def __init__(
        self,
        model: str | Path | Agent | None = None,
        *,
        detail: float = 0.0,
        up: str | ArrayLike | None = None,
        unit: str | float | None = None,
        resolution: float | None = None,
        name: bool | str | Path = False,
        vision: bool | str | Path = False,
        classes: Sequence[str] | None = None,
    ) -> None:
        self.options = ScanOptions(as_direction(up), unit, resolution, detail)
        self.agent = _bundled() if model is None else model if isinstance(model, Agent) else Agent.load(model)
        self.agent.task.preprocessing.check_options(self.options)
        self.namer = _namer(name, vision, classes)

    def __call__(self, cloud: Cloud) -> Segmentation:
        source = ScanPoints(cloud, self.agent.task.preprocessing.oversegmentation, self.options)
        result = segment_points(source.points, self.agent, source.options, naming_of(source, self.namer))
        return source.carry_back(result).without_empty()

    def open(self, cloud: Cloud) -> "CorrectableScan":
        """Segment a scan, and keep what is needed to correct the result."""
        from regrow.segmentation.correction import CorrectableScan  # a run without corrections does without SciPy

        source = ScanPoints(cloud, self.agent.task.preprocessing.oversegmentation, self.options)
        nodes = find_nodes(source.points, self.agent, source.options)
        if not isinstance(nodes, RegionNodes):
            raise RegrowError("corrections need a model with a merger: the bundled one, or one of env=regions")
        return CorrectableScan(source, nodes, select(self.agent, nodes)[0], naming_of(source, self.namer))


def naming_of(source: ScanPoints, namer: "Namer | None") -> Naming | None:
    """The namer for a scan's points, with the mesh that they were spread over."""
    surface = source.sample and (source.usable.points, source.sample.face)
    return namer and partial(namer, surface=surface)


def _namer(name: bool | str | Path, vision: bool | str | Path, classes: Sequence[str] | None) -> "Namer | None":
    """Any of the three asks for names."""
    if not (name or vision or classes is not None):
        return None
    from regrow.segmentation.naming import Namer  # a run without names does without this import

    return Namer(name if isinstance(name, str | Path) else None, vision, classes)


@cache
def _bundled() -> Agent:
    return Agent.load()
