"""From a classifier's probabilities to those of the user's own words: `--classes`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from regrow.classification.classifier import Classification, Classifier
from regrow.classification.descriptors.pictures import pictures_of
from regrow.classification.phrases import WIDTH
from regrow.classification.shape import Shape
from regrow.classification.svm.fusion import softmax
from regrow.cloud import KINDS
from regrow.errors import RegrowError
from regrow.scenes.vocabulary import OTHER, class_named, same_class

if TYPE_CHECKING:
    from regrow.classification.vision.picture_model import PictureModel

MAX_WORDS = 500
ALIKE = 0.95  # the cosine from which two phrases mean one thing
# The log odds of a new word: its lead in cosines over all other phrases, the log probability of `object`, a constant.
SHARPNESS, STRANGENESS, BIAS = 100.0, 0.5, 1.0


def parse_words(classes: str | Sequence[str]) -> list[str]:
    """From a list, or from text with commas. Structure is named anyway."""
    given = classes.split(",") if isinstance(classes, str) else classes
    if not isinstance(given, Sequence | set | frozenset | np.ndarray) or not all(
        isinstance(word, str) for word in given
    ):
        raise RegrowError(f"--classes must be a list of words, not {classes!r}")
    words = {word.lower(): word for word in sorted((" ".join(word.split()) for word in given), reverse=True) if word}
    if not 0 < len(words) <= MAX_WORDS or not all(word.isprintable() and len(word) <= 80 for word in words):
        raise RegrowError(
            f"--classes takes 1 to {MAX_WORDS} words of up to 80 printable characters, such as chair,table"
        )
    return [words[word] for word in sorted(words) if word not in KINDS]


class Words:
    """A word is one of the classifier's classes, a part of one (a stool), or new. Only pictures tell the last two."""

    def __init__(self, classes: str | Sequence[str], classifier: Classifier) -> None:
        self.words, self.classifier = parse_words(classes), classifier
        self.own = {info.name.lower(): info.name for info in classifier.classes()}
        self.same: dict[str, str] = {}  # the word for each class that has one
        for word in sorted(self.words, key=lambda word: word.lower() not in self.own):
            if name := self.own.get(word.lower()) or self.own.get(same_class(word)):
                self.same.setdefault(name, word)
        self.unknown = [word for word in self.words if word not in self.same.values()]

    def refuse_unknown(self) -> None:
        if self.unknown:
            wider = [
                f"{word} ({name} is known)" if (name := class_named(word)) in self.own and name != OTHER else word
                for word in self.unknown
            ]
            advice = "pass --vision" if self.classifier.phrases else "the bundled one can, with --vision"
            raise RegrowError(
                f"the classifier cannot tell {', '.join(wider)} by itself: {advice}. `regrow classes` lists its words"
            )

    def embed(self, pictures: "PictureModel") -> None:
        """Find each unknown word's direction, and the class that it is a part of, if any."""
        phrases, names = self.classifier.phrases, list(self.classifier.trained)
        assert phrases is not None
        known = dict(zip(phrases.classes, phrases.vectors.astype(np.float32), strict=True))
        if new := [word.lower() for word in self.unknown if word.lower() not in known]:
            known |= zip(new, pictures.embed(new), strict=True)
        self.vectors = np.array([known[word.lower()] for word in self.unknown]).reshape(-1, WIDTH)
        cosines = self.vectors @ phrases.vectors.T
        self.rivals = phrases.vectors[cosines.max(axis=0, initial=0) < ALIKE].astype(np.float32)
        of_phrase = np.array([*names, OTHER])[list(phrases.classes.values())]
        alike = np.where(cosines.max(axis=1) >= ALIKE, of_phrase[cosines.argmax(axis=1)], OTHER)
        wider = [name if (name := class_named(word)) in names else OTHER for word in self.unknown]
        self.wider = np.where(np.equal(wider, OTHER), alike, wider)
        # A class's own word is its first phrase.
        self.plain = {
            name: phrases.vectors[np.argmax(of_phrase == name)] for name in set(self.wider.tolist()) - {OTHER}
        }

    def apply(self, found: Classification, shape: Shape) -> Classification:
        """With the words in the place of the classes. What is of no listed class is an `object`."""
        if found.label not in found.probabilities:  # a learned class
            return replace(found, label=self.same.get(found.label, OTHER))
        probabilities = dict(found.probabilities)
        words: dict[str, float] = {}
        if self.unknown and (taken := pictures_of(shape)):
            seen = np.mean([vector[:WIDTH] for vector in taken.values()], axis=0)
            probabilities, words = self._share_out(probabilities, SHARPNESS * seen / np.linalg.norm(seen))
        words |= {word: probabilities.pop(name, 0.0) for name, word in self.same.items()}
        best = max(words, key=words.__getitem__, default=OTHER)
        other = probabilities.pop(OTHER, 0.0)
        if best == OTHER or words[best] < max(probabilities.values(), default=0):
            return replace(
                found, label=OTHER, confidence=(rest := 1 - sum(words.values())), probabilities={OTHER: rest}
            )
        new = found.new and best not in self.unknown
        return replace(found, label=best, confidence=words[best], probabilities=words | {OTHER: other}, new=new)

    def _share_out(self, classes: dict[str, float], seen: np.ndarray) -> tuple[dict[str, float], dict[str, float]]:
        """Return what is left to the classes, and the probabilities of the unknown words."""
        logits, shares = self.vectors @ seen, np.zeros(len(self.unknown))
        for name, plain in self.plain.items():
            # Unless the user has the class's own word too, theirs need only come near it.
            lenience = 0 if name in self.same else BIAS
            parts = classes[name] * softmax(np.append(logits[self.wider == name] + lenience, plain @ seen))
            shares[self.wider == name], classes[name] = parts[:-1], float(parts[-1])
        fresh = self.wider == OTHER
        bar = np.logaddexp.reduce(self.rivals @ seen) - STRANGENESS * np.log(classes.get(OTHER, 1) + 1e-3) - BIAS
        parts = softmax(np.append(logits[fresh], bar))
        shares *= parts[-1]
        shares[fresh] = parts[:-1]
        left = {name: float(probability * parts[-1]) for name, probability in classes.items()}
        return left, dict(zip(self.unknown, shares.tolist(), strict=True))
