"""The plain points that stand for a user's cloud or mesh, and the way back from their labels."""

from dataclasses import replace

from regrow.cloud import Cloud
from regrow.io.usable import usable_points
from regrow.preprocessing.framing import ScanOptions
from regrow.preprocessing.regions.oversegmentation import Oversegmentation
from regrow.progress import progress
from regrow.result import Segmentation
from regrow.segmentation.faces import label_mesh, sample_mesh


class ScanPoints:
    """`points` are to be segmented with `options`, which for a mesh hold the frame that it was sampled in."""

    def __init__(self, cloud: Cloud, oversegmentation: Oversegmentation, options: ScanOptions) -> None:
        self.usable = usable_points(cloud, own_unit=options.unit is not None)
        self.points, self.options, self.sample = self.usable.points, options, None
        if self.points.faces is not None:
            progress(f"sampling {len(self.points.faces):,} faces")
            self.sample = sample_mesh(self.points, oversegmentation, options)
            self.points, self.options = self.sample.points, self.sample.options

    def carry_back(self, result: Segmentation) -> Segmentation:
        if self.sample is not None:
            progress("labelling the faces")
            result = label_mesh(self.usable.points, self.sample, replace(result, missing=0))  # of the sampled points
        return self.usable.carry_back(result)
