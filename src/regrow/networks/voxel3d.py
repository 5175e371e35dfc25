"""The 3-D convolutional network of Tiator et al. 2020 (Table 3)."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from regrow.errors import RegrowError
from regrow.networks.base import Encoding, Network, Observations, Shapes
from regrow.networks.layers import mlp, with_context
from regrow.networks.sparse_conv import ConvPool


class Voxel3D(Network):
    """Stages of convolution and max-pool, whose last output is flattened into the scene vector.

    Args:
        resolution: Voxels along each side of the observed grid.
        stages: For each, the convolution's `channels`, `size` and `padding`, and the pool's size `pool` and `stride`.
        candidate_width: A layer on the scene vector and on each convolution's features at the candidate's voxel.
            Only a pointer head uses it.
    """

    nearest_cells: Tensor

    def __init__(
        self, shapes: Shapes, resolution: int, stages: Sequence[Mapping[str, int]], candidate_width: int
    ) -> None:
        super().__init__()
        self.resolution = resolution
        built: list[ConvPool] = []
        side, channels = resolution, shapes["voxels"][-1]
        for number, sizes in enumerate(stages, 1):
            stage = ConvPool(side, channels, **sizes)
            side, channels = stage.pooled_side, sizes["channels"]
            if side < 1:
                raise RegrowError(f"a resolution of {resolution} leaves no voxel after the network's stage {number}")
            if not 0 <= stage.padding < stage.size:
                raise RegrowError(f"the voxel network's stage {number} needs a padding from 0 to {stage.size - 1}")
            built.append(stage)
        self.stages = nn.ModuleList(built)
        self.scene_width, self.candidate_width = channels * side**3, candidate_width
        self.candidate_layer = nn.Linear(sum(sizes["channels"] for sizes in stages) + self.scene_width, candidate_width)
        self.register_buffer("nearest_cells", _nearest_cells(built), persistent=False)

    def forward(self, observations: Observations, candidates: bool = True) -> Encoding:
        cells = observations["cells"]
        if cells.is_cpu and (cells >= self.resolution**3).any():  # the compiled kernels check no bounds
            raise RegrowError(f"the observed voxel grid is finer than the network's resolution of {self.resolution}")
        probes = self.nearest_cells[:, observations["candidate_cells"]] if candidates else [None] * len(self.stages)
        first, *others = self.stages
        grid, features = first.from_voxels(cells, observations["voxels"], probes[0])
        probed = [features]
        for stage, stage_probes in zip(others, probes[1:], strict=True):
            grid, features = stage(grid, stage_probes)
            probed.append(features)
        scene = grid.flatten(1)
        if not candidates:
            return Encoding(scene, None)
        return Encoding(scene, mlp(torch.cat(probed, 2), [with_context(self.candidate_layer, scene)]))


def _nearest_cells(stages: Sequence[ConvPool]) -> Tensor:
    """For each convolution and voxel, the flat output cell whose receptive field is centred nearest: (stages, R³)."""
    position = torch.arange(stages[0].side, dtype=torch.float64)
    tables = []
    for stage in stages:
        position = position + stage.padding - (stage.size - 1) / 2
        index = (position + 0.5).floor().clamp(0, stage.conv_side - 1).long()
        tables.append(((index[:, None, None] * stage.conv_side + index[:, None]) * stage.conv_side + index).flatten())
        position = (position - (stage.pool - 1) / 2) / stage.stride
    return torch.stack(tables)
