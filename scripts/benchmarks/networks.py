"""Time each network against its plain version, on observations from random episodes.

python scripts/benchmarks/networks.py SCENES [--networks NAME ...] [--short]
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


def side_by_side(scenes: Path, name: str, training: bool = True, short: bool = False) -> tuple[float, float]:
    """Seconds per sample, of a minibatch's two passes or else of a rollout's forward pass: ours, then the plain one's.

    Each is a median, after a round to warm up. The networks take turns, so that they share any disturbance.
    """
    batch, candidates = CASES[name]
    step, size = (train_step, batch) if training else (rollout_step, ROLLOUT_BATCH)
    observations = random_observations(scenes, name, size)
    torch.manual_seed(0)
    networks, seconds = twins(name, observations), ([], [])
    for _ in range(2 if short else 6):
        for network, times in zip(networks, seconds, strict=True):
            start = time.perf_counter()
            step(network, observations, candidates)
            times.append((time.perf_counter() - start) / size)
    fast, plain = (statistics.median(times[1:]) for times in seconds)
    return fast, plain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", type=Path, help="a folder of labelled scenes")
    parser.add_argument("--networks", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--short", action="store_true")
    arguments = parser.parse_args()

    title = f"Samples per second in float32, threads: {torch.get_num_threads()}"
    table = Table("Network", "Pass", "Batch", "Plain", "Fast", "Ratio", title=title)
    for name in arguments.networks:
        for training, label, size in (True, "forward + backward", CASES[name][0]), (False, "forward", ROLLOUT_BATCH):
            fast, plain = side_by_side(arguments.scenes, name, training, arguments.short)
            table.add_row(name, label, str(size), f"{1 / plain:,.1f}", f"{1 / fast:,.1f}", f"{plain / fast:.1f}")
    Console().print(table)


if __name__ == "__main__":
    try:
        main()
    except RegrowError as error:
        sys.exit(str(error))
