"""Kill `regrow train` at random moments, start it again, and compare the result with that of an unbroken run.

python scripts/benchmarks/stress.py SCENES FOLDER [--kills 20] [--seed 0] [--jobs ppo regions grid search]

SCENES is a folder of a few labelled scenes. FOLDER must be new; it gets the runs and their logs.
It exits with status 1 at the first difference, unreadable table, leftover file or wrong exit status.
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

import pandas as pd

COMMON = ["logger=csv", "checkpoint_seconds=0", "validations=2", "env.num_envs=4", "algo.rollout_steps=8"]
SMALL_MERGER = ["merger.total_steps=80", "merger.updates=1", "merger.batch_pairs=300", "env.preprocessing.width=8"]
JOBS = {
    "ppo": ["algo.total_steps=640"],
    "regions": ["experiment=objects", *SMALL_MERGER, "env.preprocessing.layers=1", "algo.total_steps=96"],
    "grid": ["-m", "seed=0,1", "algo.total_steps=192"],
    "search": ["search=ppo", "hydra.sweeper.n_trials=3", "algo.total_steps=128"],
}
# The files whose appearance or change marks a moment, and how many seconds later the signal may come.
MOMENTS = {
    "start-up": (None, 5.0),
    "writing the cache": ("cache/*.partial", 0),
    "writing a checkpoint": ("run/{job}checkpoints/*.partial", 0),
    "writing a model or table": ("run/{job}*.partial", 0),
    "training": ("run/{job}checkpoints/last.ckpt", 0.3),
    "writing the merger's checkpoint": ("run/merger/checkpoints/*.partial", 0),
    "training the merger": ("run/merger/checkpoints/last.ckpt", 0.5),
}
SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM)
PRELOADED = ["regrow.training.run", "torch._dynamo", "matplotlib.backends.backend_agg"]


def command(words, log, begun):
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    sys.argv = ["regrow", "train", *words]
    from regrow.cli.main import main

    begun.set()
    main()


def start(job, scenes, folder, afresh=False):
    """Unless `afresh`, the process is forked from one that has done the imports."""
    folder.mkdir(parents=True, exist_ok=True)
    places = [f"scenes.path={scenes}", f"cache_dir={folder}/cache"]
    places += [f"hydra.{kind}.dir={folder}/run" for kind in ("run", "sweep")]
    words = [*JOBS[job], *COMMON, "scenes=folder", *places]
    context = multiprocessing.get_context("spawn" if afresh else "forkserver")
    begun = context.Event()
    process = context.Process(target=command, args=(words, folder / "log.txt", begun))
    process.start()
    while process.is_alive() and not begun.wait(0.1):
        pass
    return process


def finish(job, scenes, folder):
    process = start(job, scenes, folder)
    process.join()
    require(process.exitcode == 0, f"{folder}/log.txt: exit status {process.exitcode}")


def choose_moment(job, folder, rng):
    """The early stages are favoured, since a job that has passed them never returns."""
    if len(list(folder.glob("cache/*.npz"))) < 2 and rng.random() < 0.4:
        return "writing the cache"
    merging = job == "regions" and not (folder / "run" / "checkpoints").exists() and rng.random() < 0.8
    return rng.choice([moment for moment in MOMENTS if "cache" not in moment and ("merger" in moment) == merging])


def interrupt(job, scenes, folder, moment, sent, rng):
    """Return whether the signal stopped the job before it was done."""
    pattern, seconds = MOMENTS[moment]
    process = start(job, scenes, folder, afresh=pattern is None)
    if pattern is not None:
        pattern = pattern.format(job="*/" if job in ("grid", "search") else "")
        for _ in range(1 if "cache" in moment else rng.randint(1, 2)):
            before = inodes(folder, pattern)
            while process.is_alive() and inodes(folder, pattern) <= before:
                time.sleep(0.002)
    process.join(rng.uniform(0, seconds))
    if process.is_alive():
        os.kill(process.pid, sent)
    process.join()
    expected = (0, -sent, 128 + sent)
    require(process.exitcode in expected, f"{folder}/log.txt: exit status {process.exitcode} after {sent.name}")
    for table in folder.rglob("metrics.csv"):
        require(history(table)["step"].diff().dropna().gt(0).all(), f"{table}: a step repeats")
    return process.exitcode != 0


def inodes(folder, pattern):
    try:
        return {(path, path.stat().st_ino) for path in folder.glob(pattern)}
    except FileNotFoundError:
        return set()


def history(table):
    return pd.read_csv(table).drop(columns=["seconds", "train/steps_per_second"])


def compare(job, run, unbroken):
    require(not list(run.rglob("*.partial")), f"{run}: partial files are left")
    if job == "search":  # its settings are drawn anew each time
        folders = sorted(path.name for path in run.iterdir() if path.is_dir())
        require(folders == sorted(pd.read_csv(run / "trials.csv")["folder"]), f"{run}: a trial was abandoned")
        steps = history(next(unbroken.glob("*/metrics.csv")))["step"]
        require(len(folders) == 3, f"{run}: not three trials")
        require(all(history(run / name / "metrics.csv")["step"].equals(steps) for name in folders), f"{run}: rows")
        return
    for name in ("metrics.csv", "model.safetensors", "validation.csv"):
        for theirs in unbroken.rglob(name):
            ours = run / theirs.relative_to(unbroken)
            timed = name == "metrics.csv"
            same = history(ours).equals(history(theirs)) if timed else ours.read_bytes() == theirs.read_bytes()
            require(same, f"{ours} differs from {theirs}")


def require(holds, otherwise):
    if not holds:
        sys.exit(otherwise)


def stress(job, scenes, folder, kills, rng):
    finish(job, scenes, folder / "unbroken")
    landed = Counter()
    for attempt in count():
        broken = folder / f"broken_{attempt}"
        while landed.total() < kills:
            moment, sent = choose_moment(job, broken, rng), rng.choice(SIGNALS)
            if not interrupt(job, scenes, broken, moment, sent, rng):
                break
            landed[moment, sent.name] += 1
        else:
            finish(job, scenes, broken)
        compare(job, broken / "run", folder / "unbroken" / "run")
        if landed.total() >= kills:
            break
    print(f"{job}: {attempt + 1} runs, stopped {kills} times in all, ended as if unbroken")
    for (moment, name), times in sorted(landed.items()):
        print(f"  {times:3} {name:8} {moment}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=20, help="for each job")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    require(not arguments.folder.exists(), f"{arguments.folder} exists: name a new folder")
    multiprocessing.set_forkserver_preload(PRELOADED)
    rng = random.Random(arguments.seed)
    for job in arguments.jobs:
        stress(job, arguments.scenes, arguments.folder / job, arguments.kills, rng)


if __name__ == "__main__":
    main()
