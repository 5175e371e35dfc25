"""What segmenting gives, and what the writers and the viewer take."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Frame:
    """`metres * xyz @ rotation.T` is the scan in metres, with z up and x along its main wall."""

    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))  # proper; rows: the scene's x, y and up
    metres: float = 1.0  # per input unit
    unit: str = "m"  # m, cm, mm, in, ft, or `metres` as text
    up: str = "+z"  # an axis, or "a,b,c" when tilted
    stretch: np.ndarray | None = None  # (3,) multiplies `xyz` first, where the axes differ in unit, as with degrees
    subject: str = "room"  # or "table top", "object" or "landscape"
    notes: tuple[str, ...] = ()  # what is in doubt, each with the option that settles it
    # (H, 4): a point with `bounds[h, :3] @ point > bounds[h, 3]` is of the subject's surroundings, and labelled -1.
    bounds: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))


@dataclass(frozen=True, eq=False)
class Segmentation:
    """N points and M faces in S segments. All but `labels` may be absent, as when the labels are the caller's own."""

    labels: np.ndarray  # (N,) int32 in input order: 0, 1, ... in the order grown, and -1 for none
    face_labels: np.ndarray | None = None  # (M,) int32, for a mesh
    kinds: list[str] | None = None  # of each segment: object, floor, ceiling or wall
    confidences: np.ndarray | None = None  # (S,) from 0 to 1: each segment's expected IoU with the true one
    classes: list[str] | None = None  # of each segment, once named: chair, ..., or else its kind
    class_confidences: np.ndarray | None = None  # (S,) from 0 to 1, and NaN for structure
    class_evidence: dict[str, np.ndarray] | None = None  # the segmenter's own (S,) probabilities of each class
    vocabulary: list[str] | None = None  # all the names that could have been given, in the order that files number them
    seeds: np.ndarray | None = None  # (S, 3) where the agent started each segment, in the input's frame
    frame: Frame | None = None  # the vertical and the unit that were used
    voxel_size: float = 0.0  # what the cloud was thinned to, in its own unit; 0 if the model does not thin
    voxels: int = 0
    invalid: int = 0  # rows that are not finite, all labelled -1
    missing: int = 0  # rows piled up at 0 0 0, which scanners write for no return; all labelled -1
    left_out: dict[str, int] = field(default_factory=dict)  # other rows that do not count, by reason; all labelled -1
    surroundings: int = 0  # points, or a mesh's faces, beyond `frame.bounds`; all labelled -1

    @property
    def segments(self) -> int:
        for values in (self.kinds, self.seeds):
            if values is not None:
                return len(values)
        return 1 + max(int(labels.max(initial=-1)) for labels in (self.labels, self.face_labels) if labels is not None)

    @property
    def names(self) -> list[str]:
        """A different one for each segment: chair_01, chair_02, wall_01, ..."""
        seen: Counter[str] = Counter()
        names = []
        for stem in self.classes or self.kinds or ["object"] * self.segments:
            seen[stem] += 1
            names.append(f"{stem}_{seen[stem]:02}")
        return names

    def without_empty(self) -> "Segmentation":
        """A sliver may lose its last point or face to its neighbours."""
        used = np.zeros(self.segments + 1, bool)
        for labels in (self.labels, self.face_labels):
            if labels is not None:
                used[labels] = True
        return self if used[:-1].all() else self.only(np.flatnonzero(used[:-1]))

    def only(self, segments: np.ndarray) -> "Segmentation":
        """These segments, numbered from 0 in this order. The points and faces of the others are in none."""
        number = np.full(self.segments + 1, -1, np.int32)
        number[segments] = np.arange(len(segments))
        changes: dict[str, Any] = {}
        for name in ("labels", "face_labels"):
            if (labels := getattr(self, name)) is not None:
                changes[name] = number[labels]
        for name in ("kinds", "confidences", "classes", "class_confidences", "seeds"):
            if (values := getattr(self, name)) is not None:
                changes[name] = [values[row] for row in segments] if isinstance(values, list) else values[segments]
        if self.class_evidence is not None:
            changes["class_evidence"] = {name: values[segments] for name, values in self.class_evidence.items()}
        return replace(self, **changes)
