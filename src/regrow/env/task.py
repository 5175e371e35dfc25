"""The rules of an episode: all that an agent must carry to behave on a new scan as it did in training."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regrow.env.actions import Action, Pointer
from regrow.env.episodes import MAX_REGIONS
from regrow.env.growers.base import Grower
from regrow.env.growers.regional import ProposalGrower
from regrow.env.growers.smooth import SmoothGrower
from regrow.env.observations.base import Observation
from regrow.env.observations.free_points import FreePoints
from regrow.env.observations.proposals import Proposals
from regrow.errors import RegrowError, require_count
from regrow.preprocessing.base import Preprocessor
from regrow.preprocessing.graph import Graph
from regrow.preprocessing.points import PointPreprocessing


@dataclass(frozen=True)
class Task:
    preprocessing: Preprocessor[Any] = field(default_factory=PointPreprocessing)
    grower: Grower = field(default_factory=SmoothGrower)
    observation: Observation = field(default_factory=FreePoints)
    action: Action = field(default_factory=Pointer)
    max_steps: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.grower, SmoothGrower):
            self.preprocessing.check_neighbours(self.grower.ranges[0].max())
        if isinstance(self.grower, ProposalGrower) and not isinstance(self.observation, Proposals):
            raise RegrowError("grower=proposal takes what observation=proposals shows: use the two together")
        self.observation.adapt(self.preprocessing)
        if self.max_steps is not None:
            require_count("max_steps", self.max_steps)
            if self.max_steps > MAX_REGIONS:
                raise RegrowError(f"max_steps must be at most {MAX_REGIONS}, not {self.max_steps}")

    def step_limits(self, graph: Graph) -> np.ndarray:
        """The most regions in each scene: `max_steps` or, without one, as many as it may need.

        That is half the square root of its nodes if they are points, and else one for each node.
        """
        if self.max_steps is not None:
            return np.full(len(graph.bounds), self.max_steps)
        nodes = np.diff(graph.node_start)
        return np.minimum(nodes, MAX_REGIONS) if len(graph.points) else np.ceil(np.sqrt(nodes) / 2).astype(int)
