"""Steps per second of the environment against the tests' plain NumPy version: random actions, observations included.

python scripts/benchmarks/environment.py SCENES
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

from regrow.env.registered import make_vector_env
from regrow.env.task import Task
from regrow.parallel import thread_count
from regrow.scenes.folder import Folder

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from plain.environment import PlainEnvironment

TASK = Task(max_steps=15)


def plain_rate(scenes, seconds):
    rng = np.random.default_rng(0)
    environments = [PlainEnvironment(scene, rng) for scene in scenes]
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        for environment in environments:
            environment.reset()
            done = False
            while not done:
                done = environment.step(rng.integers(129), *TASK.grower.parameters(rng.uniform(-1, 1, 3)))[2]
                steps += 1
    return steps / (time.perf_counter() - started)


def compiled_rate(scenes, seconds, num_envs):
    env, rng = make_vector_env(scenes, TASK, num_envs=num_envs), np.random.default_rng(0)

    def step():
        env.step({"seed": rng.integers(129, size=num_envs), "parameters": rng.uniform(-1, 1, (num_envs, 3))})

    env.reset(seed=0)
    step()  # compiles
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        step()
        steps += num_envs
    return steps / (time.perf_counter() - started)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", help="a folder of labelled scenes with normals")
    parser.add_argument("--seconds", type=float, default=4)
    options = parser.parse_args()
    scenes = [entry.load() for entry in Folder(options.scenes).entries("test")]
    plain = plain_rate(scenes, options.seconds)
    print(f"{thread_count()} threads\n{'plain NumPy':24}{plain:9,.0f} steps/s")
    for num_envs in (1, 64, 256):
        rate = compiled_rate(scenes, options.seconds, num_envs)
        print(f"{f'regrow, {num_envs} environments':24}{rate:9,.0f} steps/s {rate / plain:6.0f} times")
