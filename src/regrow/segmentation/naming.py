"""Give each object of a result its class: `regrow segment --name`."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from regrow.classification.agent.naming_rule import NamingRule
from regrow.classification.classifier import Classification, Classifier
from regrow.classification.objects import make_shape
from regrow.classification.shape import Shape
from regrow.classification.words import Words
from regrow.cloud import KINDS, OBJECT, Cloud
from regrow.errors import RegrowError
from regrow.io.columns import warn
from regrow.progress import progress
from regrow.result import Segmentation
from regrow.segmentation.rooms import ScannedRoom

if TYPE_CHECKING:
    from regrow.classification.vision.picture_model import PictureModel

UNNAMED = KINDS[OBJECT]
NAMEABLE = 0.1  # structure is looked at if the segmenter gives named classes so much probability


def name_segments(
    xyz: ArrayLike | Cloud,
    result: Segmentation,
    model: Classifier | str | Path | None = None,
    *,
    vision: "bool | str | Path | PictureModel" = False,
    classes: str | Sequence[str] | None = None,
    time_limit: float = math.inf,
) -> Segmentation:
    """Fill in `classes` and `class_confidences` for the (N, 3) points or the `Cloud` that `result.labels` label.

    What is tiny, new to the model or in doubt is an `object`. `vision` and `classes` are those of `regrow.segment`.
    `time_limit` is in seconds of the real clock for each object. Without one, the same input gives the same names.
    """
    cloud = xyz if isinstance(xyz, Cloud) else Cloud(np.asarray(xyz))
    if cloud.xyz.shape != (len(result.labels), 3):
        raise RegrowError(
            f"xyz must have the shape ({len(result.labels)}, 3) of the labelled points, not {cloud.xyz.shape}"
        )
    return Namer(model, vision, classes, time_limit)(cloud, result)


class Namer:
    """The settings of `name_segments`, checked and with their models loaded, for any number of scans."""

    def __init__(
        self,
        model: Classifier | str | Path | None = None,
        vision: "bool | str | Path | PictureModel" = False,
        classes: str | Sequence[str] | None = None,
        time_limit: float = math.inf,
    ) -> None:
        self.classifier = model if isinstance(model, Classifier) else Classifier.load(model)
        self.words, self.time_limit = None if classes is None else Words(classes, self.classifier), time_limit
        if vision and self.classifier.phrases is None:
            raise RegrowError("--vision needs a classifier that has learned from pictures, as the bundled one has")
        self.pictures = _picture_model(vision) if vision else None
        self.first: list[int] = []
        if self.words is not None and self.pictures is None:
            self.words.refuse_unknown()
        elif self.words is not None and self.pictures is not None and self.words.unknown:
            self.words.embed(self.pictures)
            self.first = self.classifier.needing("pictures")[:1]  # the agent cannot know which object is such a one

    @property
    def vocabulary(self) -> list[str]:
        """The classifier's classes and then the user's words, in the order that files number them."""
        own = [known.name for known in self.classifier.classes()]
        return list(dict.fromkeys(own + (self.words.words if self.words else [])))

    def __call__(
        self,
        cloud: Cloud,
        result: Segmentation,
        surface: tuple[Cloud, np.ndarray] | None = None,
        only: Collection[int] | None = None,
    ) -> Segmentation:
        """`surface` is that of `ScannedRoom`. With `only`, all other segments keep their kind as their class."""
        progress("naming the objects")
        rule, kinds = self.classifier.naming, list(result.kinds or [UNNAMED] * result.segments)
        classes, confidences = list(kinds), np.array([0 if kind == UNNAMED else np.nan for kind in kinds], np.float32)
        room = ScannedRoom(cloud, result, self.pictures, surface)
        segments = [segment for segment in nameable(result, rule.structure < 1) if only is None or segment in only]
        if self.pictures is not None and not room.coloured:
            warn("the scan has no colour, so --vision sees only shaded surfaces")
        for done, segment in enumerate(segments):
            if self.pictures is not None:
                progress(f"naming object {done + 1} of {len(segments)}")
            name, confidence = self._name(placed_shape(room, segment, self.classifier.design["shape"]))
            if kinds[segment] == UNNAMED or (name != UNNAMED and confidence > rule.structure):
                kinds[segment], classes[segment], confidences[segment] = UNNAMED, name, confidence
        return replace(
            result,
            kinds=result.kinds and kinds,
            classes=classes,
            class_confidences=confidences,
            vocabulary=self.vocabulary,
        )

    def _name(self, shape: Shape | None) -> tuple[str, float]:
        if shape is None:
            return UNNAMED, 0.0
        try:
            found = self.classifier.classify(shape, self.time_limit, self.first)
        except RegrowError:  # the points all coincide, or nearly
            return UNNAMED, 0.0
        return name_of(found if self.words is None else self.words.apply(found, shape), self.classifier.naming)


def nameable(result: Segmentation, structure: bool) -> list[int]:
    """The objects, and with `structure` the walls and floors that may well be doors, windows or rugs."""
    chosen = np.array([kind == UNNAMED for kind in result.kinds or [UNNAMED] * result.segments], bool)
    if structure and result.class_evidence:
        chosen |= sum(values for name, values in result.class_evidence.items() if name not in KINDS) > NAMEABLE
    return np.flatnonzero(chosen).tolist()


def placed_shape(room: ScannedRoom, segment: int, settings: dict) -> Shape | None:
    """A segment as a classifier takes it, or None if it has too few distinct points."""
    if (placed := room.placed(segment)) is None:
        return None
    try:
        shape = make_shape(placed[0], settings)
    except RegrowError:
        return None
    shape.place = placed[1]
    return shape


def name_of(found: Classification, rule: NamingRule | None = None) -> tuple[str, float]:
    """The name to give, and the probability that the model gives that name."""
    rule, label, confidence = rule or NamingRule(), found.label, found.confidence
    named = dict(found.probabilities)
    unnamed = named.pop(UNNAMED, 0.0)
    if label == UNNAMED and rule.odds < 1 and named:
        label, confidence = max(named.items(), key=lambda item: item[1])
    rival = unnamed if label in found.probabilities else 0.0  # a learned class has no probability to compare
    if found.new or confidence < max(rule.sure, rule.odds * rival):
        return UNNAMED, unnamed
    return label, confidence


def _picture_model(vision: "bool | str | Path | PictureModel") -> "PictureModel":
    from regrow.classification.vision.picture_model import PictureModel

    if isinstance(vision, PictureModel):
        return vision
    return PictureModel(vision if isinstance(vision, str | Path) else None)
