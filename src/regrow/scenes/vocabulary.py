"""The classes of `Scene.classes`, and the other words that data sets and libraries have for them."""

import re

OTHER = "object"  # the class of everything that has no other
STRUCTURE_CLASSES = ("floor", "ceiling", "wall")

# A part, such as a headboard, has the class of its whole.
_SYNONYMS = {
    "air conditioner": "air conditioning internal unit",
    "bag": "backpack, purse, handbag, suitcase",
    "ball": "basketball",
    "bathtub": "bath",
    "bed": "headboard, mattress, crib",
    "bin": "trash can, dustbin",
    "blinds": "blind",
    "book": "books, magazine",
    "box": "crate",
    "cabinet": "dresser, night stand, nightstand, wardrobe, sideboard, cupboard, drawer, tv stand",
    "chair": "armchair, stool",
    "clothes": "clothing, jacket, suit",
    "counter": "countertop, worktop",
    "curtain": "curtains",
    "door": "door knob",
    "lamp": "light, chandelier",
    "mirror": "",
    "paper": "",
    "person": "",
    "picture": "poster, painting, photo",
    "pillow": "cushion",
    "plant": "plant pot, flower pot, flower, cactus",
    "range hood": "hood",
    "refrigerator": "refridgerator, fridge",
    "rug": "floor mat, doormat, carpet",
    "screen": "television, tv, monitor, laptop",
    "shelf": "shelves, bookshelf, bookcase",
    "sink": "",
    "sofa": "couch",
    "table": "desk",
    "toilet": "",
    "towel": "",
    "vase": "",
    "whiteboard": "white board, blackboard",
    "window": "",
}
CLASSES = (OTHER, *STRUCTURE_CLASSES, *_SYNONYMS)  # the first four are `cloud.KINDS`

_CLASS_OF = {word: name for name in CLASSES for word in (name, *_SYNONYMS.get(name, "").split(", ")) if word}
# Those of the other words that stand for the whole class.
_EQUALS = {"bath", "trash can", "dustbin", "blind", "clothing", "countertop", "worktop", "cushion", "fridge", "carpet"}
_EQUALS |= {"shelves", "couch"}


def same_class(word: str) -> str:
    """The class that a word means, no more and no less, in the singular or plural; or else empty text."""
    word = " ".join(word.lower().replace("_", " ").split())
    forms = word, word.removesuffix("s"), word.removesuffix("es")
    return next((_CLASS_OF[form] for form in forms if form in CLASSES or form in _EQUALS), "")


def words_for(name: str) -> list[str]:
    """A class's name, and the other words for it or for some of its members."""
    return [name, *(word for word in _SYNONYMS.get(name, "").split(", ") if word)]


def class_named(name: str) -> str:
    """The class of the whole name, or else of its last word: `coffee table` is a table."""
    words = re.findall(r"[a-z]+", name.lower())
    return _CLASS_OF.get(" ".join(words)) or _CLASS_OF.get("".join(words[-1:]), OTHER)
