"""The table of the zoo's models: scores, size and speed. With --ship, first put a sweep's models in the zoo.

regrow train -m experiment=zoo network=pointnet,ldgcnn,voxel3d,point_transformer hydra.sweep.dir=SWEEP
python scripts/benchmarks/zoo.py SCENES [--ship SWEEP]
"""

import argparse
import shutil
import time

from hydra import compose, initialize_config_module
from omegaconf import OmegaConf

from regrow.evaluation.scoring import play_scenes, score_table
from regrow.io.object_table import write_table
from regrow.parts import build
from regrow.plots.runs import find_runs
from regrow.preprocessing.dataset import prepare
from regrow.scenes.datasets.folder import Folder
from regrow.scenes.sources import SceneSource
from regrow.segmentation.agent import BUNDLED_MODEL, Agent

ZOO = BUNDLED_MODEL.with_name("zoo")


def zoo_scenes():
    with initialize_config_module("regrow.conf", version_base="1.3"):
        return build(OmegaConf.to_container(compose("train", ["experiment=zoo"]).scenes), SceneSource)


def ship(sweep):
    ZOO.mkdir(exist_ok=True)
    for run in find_runs(sweep, {"experiment": "zoo"}):
        shutil.copyfile(run.folder / "model.safetensors", ZOO / f"{run.settings['names.network']}.safetensors")
    credits = sorted(tuple(credit.items()) for credit in zoo_scenes().credits("train"))
    write_table(ZOO / "credits.csv", {key: [dict(credit)[key] for credit in credits] for key, _ in credits[0]})


def row(path, sets):
    """Speed is the CPU time of the agent's episode on a scene of the first set, without its preprocessing."""
    agent, cells, seconds = Agent.load(path), [], []
    for scenes in sets:
        prepared = [prepare(scene, agent.task.preprocessing) for scene in scenes]
        for _ in range(2):  # the first may compile
            started = time.process_time()
            outcomes = list(play_scenes(agent, prepared))
        seconds.append((time.process_time() - started) / len(scenes))
        cells.append("{reward:.3f} / {object_pq:.3f}".format(**score_table(outcomes, clustering=False).mean()))
    weights = sum(weight.numel() for weight in agent.policy.parameters())
    sizes = [f"{weights:,}", f"{path.stat().st_size / 1000:.0f} kB", f"{1000 * seconds[0]:.0f} ms"]
    return " | ".join([f"| `zoo/{path.stem}`", *cells, *sizes]) + " |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", help="a folder of labelled scenes")
    parser.add_argument("--ship", metavar="SWEEP")
    options = parser.parse_args()
    if options.ship:
        ship(options.ship)
    sets = [[entry.load() for entry in source.entries("test")] for source in (Folder(options.scenes), zoo_scenes())]
    print("| Model | Your scenes | Generated test rooms | Weights | File | Episode |\n|---|---|---|---|---|---|")
    for path in sorted(ZOO.glob("*.safetensors")):
        print(row(path, sets))
