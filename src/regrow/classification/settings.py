"""A classifier's design, the plain data that conf/classifier/train.yaml resolves to, and its checks."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from regrow.classification.agent.episodes import Rules
from regrow.classification.agent.naming_rule import NamingRule
from regrow.classification.descriptors.base import Descriptor, LocalDescriptor
from regrow.classification.objects import make_shape, probe_shape
from regrow.classification.svm.fusion import MAX_DESCRIPTORS
from regrow.errors import RegrowError, is_number, require_between, require_count, require_positive
from regrow.parts import Spec, build

DESIGN = ("seed", "folds", "shape", "descriptors", "svm", "stage_costs", "agent", "novelty", "naming")


@dataclass(frozen=True)
class SVMSettings:
    words: int
    penalty: float  # the SVMs' C
    width: float  # of the kernel, in median squared distances between training objects
    balanced: bool  # weigh a class and the rest alike

    def __post_init__(self) -> None:
        require_count("svm.words", self.words, 2)
        require_positive("svm.penalty", self.penalty)
        require_positive("svm.width", self.width)


@dataclass(frozen=True)
class NetworkSettings:
    """A descriptor's group `network`, which puts one in the place of its SVMs."""

    epochs: int = 0  # with 0, the descriptor's own word on the classes stands
    hidden: int = 0  # units of each member; with 0, the network is linear
    members: int = 1  # of an ensemble
    learning_rate: float = 0.003
    decay: float = 0.1
    noise: float = 0.0  # on the inputs, in standard deviations
    dropout: float = 0.0
    exemplars: int = 0  # of each class, by which novelty and learned classes are judged
    shared: str | None = None  # descriptors with the same name here learn one network together

    def __post_init__(self) -> None:
        for name in ("epochs", "hidden", "members", "exemplars"):
            require_between(f"network.{name}", getattr(self, name), int(name == "members"), 10_000)
        require_positive("network.learning_rate", self.learning_rate)
        for name, most in (("decay", 1000.0), ("noise", 100.0), ("dropout", 0.99)):
            require_between(f"network.{name}", getattr(self, name), 0.0, most)


def network_settings(spec: Spec) -> NetworkSettings | None:
    try:
        return None if spec.get("network") is None else NetworkSettings(**spec["network"])
    except TypeError as error:
        raise RegrowError(f"wrong settings for a descriptor's network: {error}") from error


def build_descriptor(spec: Spec) -> Descriptor:
    return build({key: value for key, value in spec.items() if key not in ("cost", "network")}, Descriptor)


def from_settings(kind: type, group: str, settings: Mapping[str, Any]) -> Any:
    """Build the dataclass `kind` from a group of the config."""
    if odd := set(settings) ^ {field.name for field in fields(kind)}:
        raise RegrowError(f"{group} has unknown or missing settings: {', '.join(sorted(odd))}")
    return kind(**settings)


def check_design(design: Mapping[str, Any]) -> None:
    """Refuse wrong settings before any work is done."""
    for group in ("shape", "descriptors", "svm", "stage_costs", "agent", "novelty", "naming"):
        if not isinstance(design[group], Mapping):
            raise RegrowError(f"{group} must be a group of settings, and not empty")
    require_count("seed", design["seed"], 0)
    require_count("folds", design["folds"], 2)
    from_settings(SVMSettings, "svm", design["svm"])
    from_settings(Rules, "agent", design["agent"])
    from_settings(NamingRule, "naming", design["naming"])
    try:
        make_shape(probe_shape().xyz, design["shape"])
    except TypeError as error:
        raise RegrowError(f"wrong settings for shape: {error}") from error
    for name in ("doubt", "threshold"):
        require_positive(f"novelty.{name}", design["novelty"][name], most=1)
    if not isinstance(design["novelty"]["second_check"], list | tuple):
        raise RegrowError("novelty.second_check must be a list of descriptors, such as [pfh,shot]")
    specs = design["descriptors"]
    if not 1 <= len(specs) <= MAX_DESCRIPTORS:
        raise RegrowError(f"a classifier has from 1 to {MAX_DESCRIPTORS} descriptors, not {len(specs)}")
    for name, spec in specs.items():
        if not isinstance(spec, Mapping):
            raise RegrowError(f"descriptors.{name} must be a group of settings: choose with descriptors=[NAME,...]")
        if build_descriptor(spec).needs and not (network_settings(spec) and spec.get("cost")):
            raise RegrowError(f"descriptors.{name} needs a room, and so a network and a cost in its settings")
        if network_settings(spec) and isinstance(build_descriptor(spec), LocalDescriptor):
            raise RegrowError(f"descriptors.{name} is local, and a network takes a global descriptor")
    for name, cost in ({name: spec.get("cost") for name, spec in specs.items()} | design["stage_costs"]).items():
        pair = isinstance(cost, list | tuple) and len(cost) == 2
        if cost is not None and not (pair and all(is_number(rate) and 0 <= rate < 1e9 for rate in cost)):
            raise RegrowError(f"the cost of {name} must be null or [ms per object, ms per 1,000 points], not {cost!r}")


def check_extends(design: Mapping[str, Any], before: Mapping[str, Any]) -> None:
    """Refuse a design under which what was learned with the one `before` would lose its meaning."""
    pairs = {key: (design[key], before[key]) for key in ("seed", "folds", "shape")}
    for key in ("evidence", "time_limit", "property_bins", "confidence_bins"):
        pairs[f"agent.{key}"] = design["agent"][key], before["agent"][key]
    for name, spec in before["descriptors"].items():
        if name not in design["descriptors"]:
            raise RegrowError(f"init: that classifier has the descriptor {name}, which must stay")
        pairs[f"descriptors.{name}"] = design["descriptors"][name] | {"cost": spec["cost"]}, spec
    for key, (now, then) in pairs.items():
        if now != then:
            raise RegrowError(f"init: that classifier has {key}={then}, not {now}")
