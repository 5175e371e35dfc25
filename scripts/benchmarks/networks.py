"""Time each network against its plain version, on observations from random episodes.

python scripts/benchmarks/networks.py SCENES [--networks NAME ...] [--repeats N]
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import torch
from rich.console import Console
from rich.table import Table

from regrow.env.actions import Pointer
from regrow.env.observations.base import Observation
from regrow.env.registered import make_vector_env
from regrow.env.task import Task
from regrow.errors import RegrowError
from regrow.parts import build

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
from plain.networks import preset, twins

# The minibatch, and whether the head points. At 64 the two largest plain networks need tens of gigabytes or seconds.
CASES = {
    "pointnet": (128, True),
    "ldgcnn": (128, True),
    "voxel3d": (128, True),
    "pointnet_paper": (64, False),
    "ldgcnn_paper": (8, False),
    "voxel3d_paper": (8, False),
}
ROLLOUT_BATCH = 8
STEPS = 15  # of an episode, as in the paper


def random_observations(scenes: Path, name: str, batch: int) -> dict[str, torch.Tensor]:
    """One observation from each of `batch` episodes, at steps spread evenly over an episode."""
    task = Task(observation=build(preset(name)[1], Observation), action=Pointer(), max_steps=STEPS)
    env = make_vector_env(scenes, task, num_envs=batch)
    env.action_space.seed(0)
    kept = {entry: torch.tensor(array) for entry, array in env.reset(seed=0)[0].items()}
    due = torch.arange(batch) * STEPS // batch
    for step in range(1, STEPS):
        for entry, array in env.step(env.action_space.sample())[0].items():
            kept[entry][due == step] = torch.tensor(array)[due == step]
    return kept


def train_step(network, observations, candidates: bool) -> None:
    network.zero_grad()
    sum(output.square().mean() for output in network(observations, candidates) if output is not None).backward()


@torch.no_grad()
def rollout_step(network, observations, candidates: bool) -> None:
    network(observations, candidates)


def samples_per_second(step, networks, observations, candidates: bool, repeats: int) -> list[float]:
    """The median for each network, after a round to warm up. They take turns, so that they share any disturbance."""
    seconds = [[] for _ in networks]
    for _ in range(repeats + 1):
        for network, times in zip(networks, seconds, strict=True):
            start = time.perf_counter()
            step(network, observations, candidates)
            times.append(time.perf_counter() - start)
    return [len(next(iter(observations.values()))) / statistics.median(times[1:]) for times in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", type=Path, help="a folder of labelled scenes")
    parser.add_argument("--networks", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, choices=range(1, 101), default=5, metavar="N")
    arguments = parser.parse_args()

    title = f"Samples per second in float32, threads: {torch.get_num_threads()}"
    table = Table("Network", "Pass", "Batch", "Plain", "Fast", "Ratio", title=title)
    for name in arguments.networks:
        batch, candidates = CASES[name]
        minibatch = random_observations(arguments.scenes, name, batch)
        rollout = {entry: values[:: batch // ROLLOUT_BATCH].clone() for entry, values in minibatch.items()}
        torch.manual_seed(0)
        networks = twins(name, minibatch)
        for label, step, observations in (
            ("forward + backward", train_step, minibatch),
            ("forward", rollout_step, rollout),
        ):
            fast, plain = samples_per_second(step, networks, observations, candidates, arguments.repeats)
            size = batch if step is train_step else ROLLOUT_BATCH
            table.add_row(name, label, str(size), f"{plain:,.1f}", f"{fast:,.1f}", f"{fast / plain:.1f}")
    Console().print(table)


if __name__ == "__main__":
    try:
        main()
    except RegrowError as error:
        sys.exit(str(error))
