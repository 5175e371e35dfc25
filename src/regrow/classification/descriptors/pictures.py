"""A picture of the object in its room, as an image and text model describes it."""

from collections.abc import Sequence

import numpy as np

from regrow.classification.descriptors.base import Descriptor
from regrow.classification.phrases import WIDTH, Phrases
from regrow.classification.shape import Shape
from regrow.errors import require_between

SHARPNESS = 60.0  # from cosines to logits


class Picture(Descriptor):
    """`rank` counts the eyes from the best, `margin` is the picture's side in the object's, and `fade` pales the rest.

    The vector is that of `PictureModel.describe`.
    """

    needs = "pictures"
    size = 3 * WIDTH

    def __init__(self, rank: int = 0, margin: float = 1.7, fade: float = 0.0) -> None:
        require_between("rank", rank, 0, 100)
        require_between("margin", margin, 1.0, 10.0)
        require_between("fade", fade, 0.0, 1.0)
        self.view = rank, margin, fade

    def applies(self, shape: Shape) -> bool:
        return shape.place is not None and shape.place.room.photographer is not None

    def __call__(self, shape: Shape) -> np.ndarray:
        place = shape.place
        assert place is not None and place.room.photographer is not None
        taken = pictures_of(shape)
        if self.view not in taken:
            photographer = place.room.photographer
            taken[self.view] = photographer.model.describe(photographer.picture(place, *self.view))
        return taken[self.view]

    def untrained(self, classes: Sequence[str], phrases: Phrases | None) -> np.ndarray | None:
        if phrases is None:
            return None
        return SHARPNESS * np.vstack([phrases.of_classes(classes).T, np.zeros((2 * WIDTH, len(classes)), np.float32)])


def pictures_of(shape: Shape) -> dict[tuple, np.ndarray]:
    """The vectors of the pictures that have been taken of an object."""
    return shape.shared("pictures", dict)
