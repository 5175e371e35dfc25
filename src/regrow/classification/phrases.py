"""Words in the picture model's space. A classifier keeps those of its classes, so that it needs no text model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from regrow.scenes.vocabulary import OTHER, words_for

WIDTH = 768
# What else a room holds. A word that the user brings has to fit a picture better than these do.
BACKGROUND = """wall, floor, ceiling, pillar, pipe, cable, radiator, socket, light switch, stairs, railing, fireplace,
bottle, cup, bowl, plate, jar, pot, tray, basket, candle, clock, toy, ornament, telephone, printer, keyboard,
loudspeaker, computer, microwave, oven, dishwasher, washing machine, kettle, tap, soap, shoe, hat, fan, bench, food,
blanket"""


@dataclass(frozen=True, eq=False)
class Phrases:
    classes: dict[str, int]  # of each phrase: its row among the trained classes, or -1
    vectors: np.ndarray  # (P, WIDTH) float16, of unit length

    @classmethod
    def of(cls, classes: Sequence[str], embed: Callable[[list[str]], np.ndarray]) -> "Phrases":
        other = classes.index(OTHER) if OTHER in classes else -1
        rows = dict.fromkeys(map(str.strip, BACKGROUND.split(",")), other)
        rows |= {word: row for row, name in enumerate(classes) if name != OTHER for word in words_for(name)}
        return cls(rows, embed(list(rows)).astype(np.float16))

    def of_classes(self, classes: Sequence[str]) -> np.ndarray:
        """(C, WIDTH) the mean direction of each trained class's phrases."""
        sums = np.equal.outer(np.arange(len(classes)), list(self.classes.values())) @ self.vectors.astype(np.float32)
        return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)
