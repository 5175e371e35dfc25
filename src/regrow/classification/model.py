"""All that a trained classifier consists of, and its file."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from regrow.classification.agent.costs import STAGES, Costs
from regrow.classification.agent.episodes import Rules, Worth
from regrow.classification.agent.naming_rule import NamingRule
from regrow.classification.agent.q_training import QTraining
from regrow.classification.agent.qtable import QTable
from regrow.classification.memory import Memory
from regrow.classification.network.model import NetworkModel
from regrow.classification.objects import PROPERTIES
from regrow.classification.phrases import WIDTH, Phrases
from regrow.classification.settings import build_descriptor, check_design
from regrow.classification.shape import Shape
from regrow.classification.svm.descriptor_model import DescriptorModel
from regrow.classification.svm.known import Known
from regrow.errors import RegrowError, naming
from regrow.io.model_file import MODEL_NAME, ModelFormat
from regrow.parts import Spec
from regrow.scenes.vocabulary import OTHER

BUNDLED_MODEL = Path(__file__).with_name("bundled.safetensors")
FORMAT = ModelFormat("classifier", 3, BUNDLED_MODEL)
HALVED = ("linear", "hidden")  # the large arrays of a network, which a file holds as float16


@dataclass(eq=False)
class ClassifierModel:
    design: dict[str, Any]  # the settings of conf/classifier/train.yaml, with every cost filled in
    trained: dict[str, int]  # each class's number of training objects, in the order of the SVMs
    digest: str  # of the training objects
    descriptor_models: list[DescriptorModel]  # in the order of design["descriptors"]
    needs: np.ndarray  # as in `Costs`
    weights: np.ndarray  # (2 ** D, D) float32, of `regrow.classification.svm.fusion`
    losses: np.ndarray  # (2 ** D,) each set's log loss on the known objects
    known: Known
    table: QTable
    memory: Memory
    founded: int = 0  # new classes so far, so that a number is never given twice
    provenance: dict[str, Any] = field(default_factory=dict)  # how it was made; empty for a model of format 1
    phrases: Phrases | None = None  # if it has descriptors of pictures

    def __post_init__(self) -> None:
        self.descriptors: list[str] = list(self.design["descriptors"])
        self.rules, self.naming = Rules(**self.design["agent"]), NamingRule(**self.design["naming"])
        self.class_starts = np.cumsum([0, *self.trained.values()])[:-1]
        rates = [self.design["stage_costs"][stage] for stage in STAGES]
        rates += [spec["cost"] for spec in self.design["descriptors"].values()]
        self.costs = Costs(np.array(rates, np.float64), self.needs)
        self._opened: tuple[Path, tuple[int, int]] | None = None

    @cached_property
    def q_training(self) -> QTraining:
        needs = sorted({model.descriptor.needs for model in self.descriptor_models} - {""})
        optional = tuple(sum(1 << index for index in self.needing(need)) for need in needs)
        return QTraining(self.rules, self.weights, self.costs, self.known, self.worth, optional)

    @property
    def worth(self) -> Worth | None:
        """What the agent's answers are judged by, if by the names that they lead to."""
        if not self.naming.rewarded or OTHER not in self.trained:
            return None
        return partial(self.naming.worth, other=list(self.trained).index(OTHER))

    def needing(self, need: str) -> list[int]:
        """The descriptors with these `needs`."""
        return [index for index, model in enumerate(self.descriptor_models) if model.descriptor.needs == need]

    def missing(self, shape: Shape) -> int:
        """The set of descriptors that do not apply to an object."""
        return sum(1 << at for at, model in enumerate(self.descriptor_models) if not model.descriptor.applies(shape))

    def writable_path(self, model: str | Path | None = None) -> Path:
        """Where `save` would write, or its refusal."""
        if model is None and self._opened is None:
            raise RegrowError("this classifier has no file yet: name one to save it in")
        path = Path(model) if model is not None else self._opened[0]  # type: ignore[index]
        path = (path / MODEL_NAME if path.is_dir() else path).resolve()
        if path == BUNDLED_MODEL.resolve():
            raise RegrowError(
                "the bundled classifier is never altered: save a copy, as `classify --learn --save FILE` does"
            )
        if self._opened is not None and path == self._opened[0]:
            if path.exists() and _stamp(path) != self._opened[1]:
                raise RegrowError(f"{path}: changed since it was opened, and saving would undo that: try again")
        elif path.suffix != ".safetensors":
            raise RegrowError(f"{path}: a model's name must end in .safetensors, or be that of a folder")
        return path

    def save(self, model: str | Path | None = None) -> Path:
        """Write to a file or into a folder, whole or not at all. The default is where the model came from."""
        path = self.writable_path(model)
        arrays = {"needs": self.needs, "weights": self.weights.astype(np.float16), "losses": self.losses}
        arrays |= _arrays("known", self.known) | _arrays("table", self.table)
        for index, fitted in enumerate(self.descriptor_models):
            arrays |= _arrays(f"channel{index}", fitted) | {f"memory{index}": self.memory.vectors[index]}
        arrays |= {f"points{row}": xyz for row, xyz in enumerate(self.memory.points)}
        header = {name: getattr(self, name) for name in ("design", "trained", "digest", "founded", "provenance")}
        if self.phrases is not None:
            header["phrases"], arrays["phrases"] = self.phrases.classes, self.phrases.vectors
        with ExitStack() as held:
            # Of two processes that save over the file that both opened, let one through and refuse the other.
            if self._opened is not None and path == self._opened[0]:
                from filelock import FileLock

                with naming(path, "written"):
                    held.enter_context(FileLock(path.with_name(f".{path.name}.lock")))
                self.writable_path(path)
            FORMAT.write(path, header | {"learned": self.memory.labels, "sources": self.memory.sources}, arrays)
            self._opened = path, _stamp(path)
        return path

    @classmethod
    def load(cls, model: str | Path | None = None) -> Self:
        """Open a model file or a run folder. None and "bundled" name the bundled model. No code from the file runs."""
        path = FORMAT.locate(model)
        stamp = _stamp(path)
        with FORMAT.read(path) as (header, arrays):
            if header["version"] < 3:  # every descriptor applied to every object, and one rule gave the names
                header["design"]["naming"] = asdict(NamingRule())
                arrays["known.missing"] = np.zeros(len(arrays["known.labels"]), np.int64)
            check_design(header["design"])
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("an array is not finite")
            specs = header["design"]["descriptors"].values()
            loaded = cls(
                header["design"],
                header["trained"],
                header["digest"],
                [_descriptor_model(spec, _group(f"channel{at}", arrays)) for at, spec in enumerate(specs)],
                arrays["needs"],
                arrays["weights"].astype(np.float32),
                arrays["losses"],
                Known(**_group("known", arrays)),
                QTable(**_group("table", arrays)),
                Memory(
                    header["learned"],
                    header["sources"],
                    [arrays[f"points{row}"] for row in range(len(header["learned"]))],
                    [arrays[f"memory{at}"] for at in range(len(specs))],
                ),
                header["founded"],
                header.get("provenance", {}),
                Phrases(header["phrases"], arrays["phrases"]) if "phrases" in header else None,
            )
            loaded._check_shapes()
        loaded._opened = path.resolve(), stamp
        return loaded

    def _check_shapes(self) -> None:
        count, classes, exemplars = len(self.descriptor_models), len(self.trained), sum(self.trained.values())
        known, states = len(self.known.labels), len(self.table.states)
        expected = [
            (self.weights, (2**count, count)),
            (self.needs, (count, len(STAGES) + count)),
            (self.losses, (2**count,)),
            (self.known.points, (known,)),
            (self.known.missing, (known,)),
            (self.known.properties, (known, PROPERTIES)),
            *((array, (known, count, classes)) for array in (self.known.margins, self.known.distances)),
            *((array, (states, 1 + count)) for array in (self.table.values, self.table.visits)),
        ]
        for fitted, learned in zip(self.descriptor_models, self.memory.vectors, strict=True):
            size, kept, inputs = fitted.encode.size, exemplars, exemplars
            if isinstance(fitted, NetworkModel):
                kept, inputs = len(fitted.exemplars) // classes * classes, len(fitted.offsets)
                expected += [(fitted.linear, (size, classes)), (fitted.hidden, (size, inputs))]
            expected += [
                (fitted.words, (len(fitted.words), fitted.descriptor.size)),
                (fitted.exemplars, (kept, size)),
                (fitted.levels, (2, size)),
                (fitted.coefficients, (inputs, classes)),
                (fitted.intercepts, (classes,)),
                (learned, (len(learned), size)),
            ]
        if self.phrases is not None:
            expected.append((self.phrases.vectors, (len(self.phrases.classes), WIDTH)))
        if any(array.shape != shape for array, shape in expected):
            raise ValueError("an array has the wrong shape")
        if not 0 <= self.known.labels.min() <= self.known.labels.max() < classes:
            raise ValueError("a known object has no class")


def _descriptor_model(spec: Spec, arrays: dict[str, np.ndarray]) -> DescriptorModel:
    if spec.get("network") is None:
        return DescriptorModel(build_descriptor(spec), **arrays)
    return NetworkModel(build_descriptor(spec), **arrays | {name: arrays[name].astype(np.float32) for name in HALVED})


def _arrays(prefix: str, part: Any) -> dict[str, np.ndarray]:
    values = {each.name: getattr(part, each.name) for each in fields(part)}
    return {
        f"{prefix}.{name}": value.astype(np.float16) if name in HALVED else value
        for name, value in values.items()
        if isinstance(value, np.ndarray)
    }


def _group(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
