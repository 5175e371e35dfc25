"""Where quality is won and lost: perfect merging of the patches, one threshold for all, and each agent.

    python scripts/benchmarks/ablation.py SCENES [SCENES ...] [--models RUN ...] [--tune DIR]

Prints reward / object PQ. The first model's merger serves the threshold, which --tune first picks on other scenes.
"""

import argparse
from itertools import product

from regrow.env.dataset import prepare
from regrow.env.merging import SURE_ROUNDS, THRESHOLDS
from regrow.evaluation.merge_cuts import cut_at_threshold, merge_perfectly
from regrow.evaluation.scoring import Outcome, play_scenes, score_table
from regrow.scenes.folder import Folder
from regrow.segmentation.agent import Agent


def cut_scenes(path, preprocessing):
    scenes = (entry.load() for entry in Folder(path).entries("test"))
    return [(scene, preprocessing.cutter(scene.cloud), prepare(scene, preprocessing).nodes) for scene in scenes]


def means(outcomes):
    return score_table(outcomes, clustering=False).mean()


def at_threshold(cuts, setting):
    return means(Outcome(scene, cut_at_threshold(nodes, *setting)) for scene, _, nodes in cuts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+")
    parser.add_argument("--models", nargs="+", default=["bundled"])
    parser.add_argument("--tune")
    options = parser.parse_args()
    agents = {name: Agent.load(name) for name in options.models}
    preprocessing, setting = next(iter(agents.values())).task.preprocessing, ()
    if options.tune:
        cuts, grid = cut_scenes(options.tune, preprocessing), product(THRESHOLDS[SURE_ROUNDS + 1 :], (15, 30, 60))
        setting = max(grid, key=lambda setting: at_threshold(cuts, setting)["object_pq"])
        print("best threshold and smallest region:", setting)
    for path in options.scenes:
        cuts = cut_scenes(path, preprocessing)
        rows = {
            "perfect merging": means(Outcome(scene, merge_perfectly(scene, cut)) for scene, cut, _ in cuts),
            "fixed threshold": at_threshold(cuts, setting),
        }
        for name, agent in agents.items():
            rows[name] = means(play_scenes(agent, (prepare(scene, agent.task.preprocessing) for scene, *_ in cuts)))
        print(path)
        for name, row in rows.items():
            counts = f"{row['segments']:.1f} segments of {row['true_segments']:.1f}"
            print(f"  {name:24} {row['reward']:.3f} / {row['object_pq']:.3f}   {counts}", flush=True)
