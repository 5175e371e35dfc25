"""The names under which configs and model files know the built-in parts. A class may move, and its name stays."""

from collections.abc import Mapping
from typing import Any

BUILT_IN = {
    # Scenes
    "rooms": "regrow.scenes.generators.rooms.Rooms",
    "generated": "regrow.scenes.generators.dropped.Generated",
    "scans": "regrow.scenes.generators.scans.Scans",
    "object_scans": "regrow.scenes.generators.object_scans.ObjectScans",
    "folder": "regrow.scenes.datasets.folder.Folder",
    "s3dis": "regrow.scenes.datasets.s3dis.S3DIS",
    "scannet": "regrow.scenes.datasets.scannet.ScanNet",
    "nyu": "regrow.scenes.datasets.nyu.NYU",
    "mix": "regrow.scenes.datasets.mix.Mix",
    # Preprocessing
    "point_graph": "regrow.preprocessing.points.PointPreprocessing",
    "region_graph": "regrow.preprocessing.regions.preprocessing.RegionPreprocessing",
    # Growers
    "smooth": "regrow.env.growers.smooth.SmoothGrower",
    "plane": "regrow.env.growers.regional.PlaneGrower",
    "proximity": "regrow.env.growers.regional.ProximityGrower",
    "affinity": "regrow.env.growers.regional.AffinityGrower",
    "proposal": "regrow.env.growers.regional.ProposalGrower",
    "choice": "regrow.env.growers.choice.GrowerChoice",
    # Observations
    "free_points": "regrow.env.observations.free_points.FreePoints",
    "paper_points": "regrow.env.observations.paper_points.PaperPoints",
    "voxels": "regrow.env.observations.voxels.Voxels",
    "candidate_regions": "regrow.env.observations.candidate_regions.CandidateRegions",
    "proposals": "regrow.env.observations.proposals.Proposals",
    # Actions and their heads
    "pointer": "regrow.env.actions.Pointer",
    "position": "regrow.env.actions.Position",
    "pointer_head": "regrow.networks.heads.PointerHead",
    "gaussian_head": "regrow.networks.heads.GaussianHead",
    # Rewards
    "global": "regrow.env.rewards.matching.GlobalReward",
    "wall_split": "regrow.env.rewards.matching.WallSplitReward",
    "objects": "regrow.env.rewards.objects.ObjectReward",
    # Networks
    "pointnet": "regrow.networks.pointnet.PointNet",
    "ldgcnn": "regrow.networks.ldgcnn.LDGCNN",
    "point_transformer": "regrow.networks.point_transformer.PointTransformer",
    "voxel3d": "regrow.networks.voxel3d.Voxel3D",
    # Descriptors
    "spin": "regrow.classification.descriptors.spin.SpinImage",
    "3dsc": "regrow.classification.descriptors.shape_context.ShapeContext",
    "usc": "regrow.classification.descriptors.shape_context.UniqueShapeContext",
    "pfh": "regrow.classification.descriptors.pfh.PFH",
    "fpfh": "regrow.classification.descriptors.fpfh.FPFH",
    "shot": "regrow.classification.descriptors.shot.SHOT",
    "size": "regrow.classification.descriptors.summaries.Size",
    "height_profile": "regrow.classification.descriptors.summaries.HeightProfile",
    "point_pairs": "regrow.classification.descriptors.summaries.PointPairs",
    "occupancy": "regrow.classification.descriptors.grids.Occupancy",
    "normal_grid": "regrow.classification.descriptors.grids.NormalGrid",
    "depth_views": "regrow.classification.descriptors.views.DepthViews",
    "furniture": "regrow.classification.descriptors.furniture.Furniture",
    "context": "regrow.classification.descriptors.context.Context",
    "class_head": "regrow.classification.descriptors.context.ClassHead",
    "picture": "regrow.classification.descriptors.pictures.Picture",
    # Baselines
    "planes_dbscan": "regrow.evaluation.baselines.PlanesDbscan",
    "region_growing": "regrow.evaluation.baselines.RegionGrowing",
    # Training
    "ppo": "regrow.training.algorithms.ppo.PPO",
    "a2c": "regrow.training.algorithms.a2c.A2C",
    "grpo": "regrow.training.algorithms.grpo.GRPO",
    "merger_training": "regrow.training.merger_training.MergerSettings",
}

# Version 1 of models and configs named each part by its module path. These have moved since.
MOVED = {
    "regrow.training.ppo.PPOSettings": "ppo",
    "regrow.env.preprocessing.Preprocessing": "point_graph",
    "regrow.env.region_preprocessing.RegionPreprocessing": "region_graph",
    "regrow.env.growers.choice.Choice": "choice",
    "regrow.env.observations.promising_regions.PromisingRegions": "candidate_regions",
    "regrow.scenes.rooms.Rooms": "rooms",
    "regrow.scenes.generated.Generated": "generated",
    "regrow.scenes.scans.Scans": "scans",
    "regrow.scenes.portraits.Portraits": "object_scans",
    "regrow.scenes.folder.Folder": "folder",
    "regrow.scenes.s3dis.S3DIS": "s3dis",
    "regrow.scenes.scannet.ScanNet": "scannet",
}

_NAMES = {path: name for name, path in BUILT_IN.items()} | MOVED


def stable_name(target: str) -> str:
    """The name of the built-in part that is, or was, at this module path. Any other target is its own name."""
    return _NAMES.get(target, target)


def with_stable_names(settings: Any) -> Any:
    """A copy of nested settings, in which each `_target_` is a stable name."""
    if not isinstance(settings, Mapping):
        return settings
    return {
        key: stable_name(str(value)) if key == "_target_" else with_stable_names(value)
        for key, value in settings.items()
    }
