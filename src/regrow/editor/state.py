"""A scan's labels and names after some edits. An edit makes a new state, and changes none."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regrow.cloud import KINDS, OBJECT
from regrow.io.palette import segment_colours
from regrow.result import Segmentation


class Segment(NamedTuple):
    kind: str = KINDS[OBJECT]
    name: str = ""  # without its number
    confidence: float = 1.0
    name_confidence: float | None = None  # of a name that was suggested, and None for the person's own
    checked: bool = True  # a person made it, or said that it is right


@dataclass(frozen=True, eq=False)
class State:
    labels: np.ndarray  # (V,) of the voxels. A segment keeps its number through all edits, so there are gaps
    segments: dict[int, Segment]
    clicks: tuple[int, ...] = ()  # voxels that a person has placed. Each stays a hint for the segment that it is in
    action: str = ""  # what led here, as it follows "Undo"

    def number_for(self, voxels: np.ndarray) -> int:
        """An unused number for a segment of these voxels, whose colour stands out from the one that they have."""
        numbers = max(self.segments, default=-1) + 1 + np.arange(3)
        before = segment_colours(np.array([np.bincount(self.labels[voxels] + 1).argmax() - 1]))
        return int(
            numbers[np.linalg.norm(segment_colours(numbers) - before.astype(int), axis=1).clip(max=130).argmax()]
        )

    def changed(self, number: int, **changes: object) -> "State":
        return replace(self, segments=self.segments | {number: self.segments[number]._replace(**changes)})  # type: ignore[arg-type]

    def moved(self, voxels: np.ndarray, number: int, new: Segment = Segment()) -> "State":  # noqa: B008
        """Give voxels to a segment, which is `new` if there is none of this number. Emptied segments end."""
        labels = self.labels.copy()
        labels[voxels] = number
        sizes = np.bincount(labels + 1, minlength=max([*self.segments, number]) + 2)[1:]
        segments = {own: segment for own, segment in ({number: new} | self.segments).items() if sizes[own]}
        return replace(self, labels=labels, segments=segments)

    def describing(self, result: Segmentation) -> Segmentation:
        """A result with these labels' numbers, with the kinds, names and confidences of this state."""
        segments = [self.segments.get(number, Segment()) for number in range(result.segments)]
        confidences = np.array([1.0 if each.checked else each.confidence for each in segments], np.float32)
        result = replace(result, kinds=[each.kind for each in segments], confidences=confidences)
        if not any(each.name for each in segments):
            return replace(result, classes=None, class_confidences=None)
        sure = [float(bool(each.name)) if each.name_confidence is None else each.name_confidence for each in segments]
        return replace(
            result,
            classes=[stem(each) for each in segments],
            class_confidences=np.where(np.array(result.kinds) == KINDS[OBJECT], sure, np.nan).astype(np.float32),
        )


def stem(segment: Segment) -> str:
    return segment.name or segment.kind
