"""Where quality is won and lost: perfect merging of the patches, one threshold for all, the rule, and each agent.

    python scripts/benchmarks/ablation.py SCENES [SCENES ...] [--models RUN ...]

Prints reward / object PQ, and the first model's lead in PQ with its paired 95% interval. That model's merger serves the
threshold and the rules.
"""

import argparse
from pathlib import Path

from real_scans import scenes_in

from regrow.evaluation.bootstrap import difference_interval
from regrow.evaluation.players import RulePlayer
from regrow.evaluation.scoring import Outcome, play_scenes, score_table
from regrow.evaluation.without_agent import cut_at_threshold, merge_perfectly
from regrow.preprocessing.dataset import prepare
from regrow.segmentation.agent import Agent


def outcomes(scene, agents):
    first, *others = agents
    prepared = prepare(scene, agents[first].task.preprocessing)
    yield "perfect merging", Outcome(scene, merge_perfectly(scene, prepared.nodes.partition))
    yield "fixed threshold", Outcome(scene, cut_at_threshold(prepared.nodes))
    yield "rule", next(play_scenes(RulePlayer(agents[first].task), [prepared]))
    yield "rule, stopping at 0.5", next(play_scenes(RulePlayer(agents[first].task, 0.5), [prepared]))
    yield first, next(play_scenes(agents[first], [prepared]))
    for name in others:
        yield name, next(play_scenes(agents[name], [prepare(scene, agents[name].task.preprocessing)]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", default=["bundled"])
    options = parser.parse_args()
    agents = {name: Agent.load(name) for name in options.models}
    for path in options.scenes:
        scenes = [dict(outcomes(scene, agents)) for scene in scenes_in(path)]
        tables = {name: score_table((scene[name] for scene in scenes), clustering=False) for name in scenes[0]}
        print(path)
        for name, table in tables.items():
            row = table.mean()
            lead = difference_interval(*(each[["object_pq"]] for each in (tables[options.models[0]], table)))
            print(
                f"  {name:24} {row['reward']:.3f} / {row['object_pq']:.3f}, lead {lead.mean:+.3f} [{lead.low:+.3f}, "
                f"{lead.high:+.3f}], {row['segments']:.1f} segments of {row['true_segments']:.1f}",
                flush=True,
            )
