"""Vary a scene that is already in patches: its scale, its colour, and how much of it was scanned."""

import numpy as np

from regrow.preprocessing.dataset import LabelledPatches
from regrow.preprocessing.regions import attributes as more
from regrow.preprocessing.regions import statistics as column
from regrow.preprocessing.regions.oversegmentation import Patches
from regrow.preprocessing.regions.statistics import Regions, crop
from regrow.preprocessing.truth import crop_truth

COLOURLESS = 0.12  # the share of passes in which a scene loses its colour
STRETCH = 0.18  # the deviation of the logarithm of its random scale
CROPPED, LEAST_KEPT = 0.5, 0.35  # the share of passes that keep one side of an upright plane, and of its patches


def augmented(scene: LabelledPatches, rng: np.random.Generator) -> LabelledPatches:
    if rng.random() < CROPPED and len(scene.points) > 100:
        sums = scene.patches.regions.sums
        along = sums[:, column.POSITION : column.POSITION + 2] @ rng.normal(size=2) / sums[:, column.POINTS]
        scene = cropped(scene, along <= np.quantile(along, rng.uniform(LEAST_KEPT, 1)))
    scale = float(np.exp(rng.normal(0, STRETCH)))
    return scene._replace(patches=varied(scene.patches, scale, rng.random() > COLOURLESS))


def cropped(scene: LabelledPatches, kept: np.ndarray) -> LabelledPatches:
    """Only the patches where `kept` is true."""
    patches = scene.patches._replace(regions=crop(scene.patches.regions, kept))
    return scene._replace(patches=patches, truth=crop_truth(scene.truth, kept), points=scene.points[kept])


def varied(patches: Patches, scale: float = 1.0, colour: bool = True) -> Patches:
    """The same scene `scale` times as large, perhaps without its colour, and in double precision again."""
    regions = patches.regions
    sums, contacts = np.ones(column.REGION_SUMS), np.ones(column.CONTACT_SUMS)
    sums[column.POSITION : column.PRODUCTS] = scale
    sums[column.PRODUCTS : column.NORMAL_PRODUCTS] = sums[column.AREA] = scale**2
    contacts[column.PLACE : column.PLACE_SQUARES] = contacts[column.LENGTH] = scale
    contacts[column.PLACE_SQUARES :] = scale**2
    sums[column.COLOUR_SQUARES : column.POSITION] = contacts[column.COLOUR_STEP] = colour

    attributes, borders = np.ones(more.ATTRIBUTES), np.ones(more.BORDERS, np.float32)
    attributes[[more.OUTWARD, more.UPWARD_HEIGHT]] = scale
    attributes[[more.FRONT, more.FRONT + 2, more.FRONT + 4, more.BACK]] = np.sqrt(scale)
    attributes[more.LIGHT :] = borders[more.LIGHT_STEP : more.FOLD] = colour
    borders[more.LIGHT_EDGE : more.RISE] = borders[more.SHADE :] = colour
    changed = Regions(
        regions.sums * sums,
        regions.low * scale,
        regions.high * scale,
        regions.pairs,
        regions.contacts * contacts,
        regions.gaps * scale,
        regions.attributes * attributes,
        regions.borders * borders,
    )
    return Patches(changed, patches.bounds * scale, patches.floors * scale)
