"""One training run of a classifier, from its config to its folder."""

import time
from importlib import resources
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf
from rich.console import Console

from regrow.classification.classifier import Classifier
from regrow.classification.examples import Example, find_examples, load_example
from regrow.classification.fitting import train
from regrow.classification.settings import DESIGN, check_design, check_extends
from regrow.errors import RegrowError
from regrow.evaluation.classification import class_scores
from regrow.io.model_file import provenance
from regrow.io.object_table import write_table
from regrow.parts import import_modules
from regrow.training.run_folder import RunFolder
from regrow.training.settings import Config, absolute
from regrow.training.terminal import progress_bar
from regrow.training.wandb_run import log_model, wandb_run


def compose_design(*overrides: str) -> dict[str, Any]:
    """The design that `regrow train-classifier` would give `regrow.classification.fitting.train`."""
    with initialize_config_dir(str(resources.files("regrow.conf") / "classifier"), version_base="1.3"):
        config = compose("train", ["data.path=.", *overrides])
    config.data = None  # it is no part of the design
    return _design(OmegaConf.to_container(config, resolve=True))  # type: ignore[arg-type]


def _design(config: Config) -> dict[str, Any]:
    design: dict[str, Any] = {key: config.get(key) for key in DESIGN}
    check_design(design)
    if config["measure_costs"]:
        design["stage_costs"] = dict.fromkeys(design["stage_costs"])
        design["descriptors"] = {name: spec | {"cost": None} for name, spec in design["descriptors"].items()}
    return design


def read_examples(data: Config, settings: Config, console: Console) -> list[Example]:
    """The objects that the `data` group names. A file that is no object is reported and left out."""
    found = find_examples(str(data["path"]), data["max_objects"])
    if len(found) == data["max_objects"]:
        console.print(f"Taking {len(found):,} objects, evenly: data.max_objects is the limit")
    with progress_bar(console) as bar:
        loaded = [
            load_example(example, settings, lambda error: console.print(f"Left out: {error}"))
            for example in bar.track(found, description="reading")
        ]
    return [example for example in loaded if example is not None]


def train_classifier(config: Config, run: RunFolder, console: Console) -> float:
    """Return the agent's accuracy on the training objects, each scored by SVMs that have not seen it."""
    if run.model.exists() or run.checkpoint.exists():
        raise RegrowError(f"{run.path} holds a model already: use a new folder")
    import_modules(config["imports"])
    start = None if config["init"] is None else Classifier.load(str(config["init"]))
    design = _design(config)
    if start is not None:
        check_extends(design, start.design)
    config = {**config, "data": config["data"] | {"path": (folder := config["data"]["path"]) and absolute(folder)}}
    if config["init"] not in (None, "bundled"):
        config["init"] = absolute(config["init"])
    started, rows, alone = time.monotonic(), [], {}
    rooms = None
    if config["data"].get("scenes"):
        from regrow.training.room_examples import RoomExamples

        rooms = RoomExamples(config["data"], design)
    elif not folder:
        raise RegrowError("data.path is needed: add data.path=...")
    examples = read_examples(config["data"], design["shape"], console) if folder else []
    examples += rooms.read(console) if rooms else []
    console.print(f"Training in {run.path}: {len(examples):,} objects of {len({e.label for e in examples})} classes")

    embed = rooms.pictures.embed if rooms and rooms.pictures else None

    with wandb_run(run.path, config, "train-classifier") as logger:

        def on_descriptor(name: str, accuracy: float) -> None:
            alone[f"val/accuracy_{name}"] = accuracy
            console.print(f"  {name:16} alone {accuracy:6.1%}")

        def on_progress(metrics: dict[str, float]) -> None:
            rows.append({"step": metrics["step"], "seconds": round(time.monotonic() - started, 2), **metrics, **alone})
            if logger is not None:
                logger.log(rows[-1])

        classifier = train(examples, design, start, on_descriptor, on_progress, embed)
        scores = class_scores(classifier)
        run.write_config({**config, **classifier.design})
        data = classifier.provenance["data"] | ({"folder": Path(config["data"]["path"]).name} if folder else {})
        if rooms is not None:
            data |= {"scenes": list(rooms.sources), "segmenter": rooms.digest}
            if credits := rooms.credits():
                write_table(run.path / "credits.csv", {key: [row[key] for row in credits] for key in credits[0]})
        classifier.provenance = provenance(run.commands(), data)
        write_table(run.metrics, {key: [row[key] for row in rows] for key in rows[0]})
        write_table(run.validation, scores.to_dict("list"))
        classifier.save(run.model)
        if logger is not None:
            import wandb

            logger.log({"val/classes": wandb.Table(dataframe=scores)})
            log_model(logger, run.model)

    if few := [name for name, count in classifier.trained.items() if count < design["folds"]]:
        console.print(f"These classes have few objects, so expect little of them: {', '.join(few)}")
    last = rows[-1]
    console.print(
        f"Accuracy out of fold {last['val/accuracy']:.1%}, with {last['val/descriptors']:.1f} descriptors "
        f"and {last['val/milliseconds']:.1f} ms an object by the cost model\nModel: {run.model}"
    )
    return last["val/accuracy"]
