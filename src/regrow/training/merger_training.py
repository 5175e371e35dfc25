"""Supervised training of the merger, as a Lightning module."""

import math
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import pytorch_lightning as pl
import torch

from regrow.errors import DivergedError, RegrowError, require_between, require_count
from regrow.networks.layers import FAST_BFLOAT16
from regrow.preprocessing.dataset import StoredPatches
from regrow.preprocessing.regions.merger import Merger
from regrow.preprocessing.regions.preprocessing import RegionPreprocessing
from regrow.training.merger_samples import MergerSample, collate, merge_for_samples, merger_loss, padded

SCENES_PER_EPOCH = 20
MEMORY = 1500  # samples kept, about ten for each scene
PATCH_MEMORY = 80  # of the first rounds, which are far larger
PAIRS_PER_REGION = 4  # in a batch


@dataclass(frozen=True)
class MergerSettings:
    """conf/merger/learn.yaml explains them. The defaults hold for runs of format 1."""

    total_steps: int
    updates: int
    batch_pairs: int
    learning_rate: float
    weight_decay: float
    agent_share: float
    dropout: float = 0.0
    muon: bool = False
    calibrate: bool = False

    def __post_init__(self) -> None:
        require_count("merger.total_steps", self.total_steps, 0)
        if not 0 <= self.agent_share < 1:
            raise RegrowError(f"merger.agent_share must be at least 0 and below 1, not {self.agent_share}")
        require_count("merger.updates", self.updates)
        require_count("merger.batch_pairs", self.batch_pairs, PAIRS_PER_REGION)
        require_between("merger.dropout", self.dropout, 0.0, 0.9)


class Round(TypedDict):
    """All that one round of merging depends on, and how many samples it gave."""

    weights: dict[str, torch.Tensor]
    seeds: list[int]
    guidance: float
    samples: int


Samples = list[tuple[bool, MergerSample]]


class MergerTraining(pl.LightningModule):
    """One thread merges scenes with a copy of the network, while another learns from a memory of such merges.

    So the network is trained on the regions that its own mistakes produce. A `fresh` one starts with help from
    the true answers, which fades over the first fiftieth of the run.
    The memory is too large for a checkpoint, which holds the few rounds of merging that make it again.
    """

    def __init__(
        self,
        preprocessing: RegionPreprocessing,
        scenes: Sequence[StoredPatches],
        settings: MergerSettings,
        seed: int,
        fresh: bool,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.merger, self.merging = preprocessing.merger, preprocessing.merging
        self.scenes, self.settings, self.seed, self.fresh = scenes, settings, seed, fresh
        self.odds = np.array([scene.weight for scene in scenes]) / sum(scene.weight for scene in scenes)
        self.memory: deque[MergerSample] = deque(maxlen=MEMORY)
        self.patch_memory: deque[MergerSample] = deque(maxlen=PATCH_MEMORY)
        self.rounds: list[Round] = []  # those that still have samples in the memory
        self.steps = 0
        self.metrics: dict[str, float] = {}

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        """Muon (Jordan et al. 2024) takes the hidden layers' matrices, and AdamW the rest."""
        decay, hidden, others = self.settings.weight_decay, list[torch.Tensor](), list[torch.Tensor]()
        for name, weights in self.named_parameters():
            is_output = name.endswith(("attention.weight", "pair_output.weight", "region_output.2.weight"))
            (hidden if self.settings.muon and weights.ndim == 2 and not is_output else others).append(weights)
        muon = [torch.optim.Muon(hidden, 0.0, decay, adjust_lr_fn="match_rms_adamw")] if hidden else []
        return [torch.optim.AdamW(others, 0.0, weight_decay=decay, fused=True), *muon]

    def train_dataloader(self) -> Iterable[int]:
        return range(1)

    def on_train_start(self) -> None:
        self.trainer.should_stop = self.steps >= self.settings.total_steps
        self.threads = torch.get_num_threads()
        torch.set_num_threads(max(1, self.threads // 2))  # each of the two threads gets its share
        for past in self.rounds:
            merger = deepcopy(self.merger)
            merger.load_state_dict(past["weights"])
            self._store(self._merge_scenes(merger, past["seeds"], past["guidance"])[1])

    def on_train_end(self) -> None:
        torch.set_num_threads(self.threads)

    def training_step(self, _: int) -> None:
        settings, started = self.settings, time.perf_counter()
        rng, progress = np.random.default_rng([self.seed, self.steps]), self.steps / settings.total_steps
        count = min(SCENES_PER_EPOCH, settings.total_steps - self.steps)
        guidance = max(0, 1 - 50 * progress) * self.fresh
        if not self.memory:
            self._begin(_seeds(rng, count), guidance)

        warm = min(1, (self.steps + count) / (0.01 * settings.total_steps))
        rate = settings.learning_rate * warm * min(1, 1.3 * (1 - progress))
        for optimizer in self.trainer.optimizers:
            optimizer.param_groups[0]["lr"] = rate
        losses = []
        with ThreadPoolExecutor(1) as pool, torch.random.fork_rng(devices=[]):
            torch.manual_seed(_seeds(rng, 1)[0])  # for the dropout
            merged = pool.submit(self._merge_scenes, deepcopy(self.merger), _seeds(rng, count), guidance)
            for _ in range(count):
                losses += [self.update(self.merger, self._draw_batch(rng)) for _ in range(settings.updates)]
                if self.patch_memory:
                    batch = self.patch_memory[rng.integers(len(self.patch_memory))]
                    self.update(self.merger.network(across_gaps=False), padded(batch, 2048, 1024))
        self._remember(*merged.result())

        self.steps += count
        self.trainer.should_stop |= self.steps >= settings.total_steps
        speed = count / (time.perf_counter() - started)
        self.metrics = {
            "train/loss": float(np.mean(losses)),
            "train/learning_rate": rate,
            "train/steps_per_second": speed,
        }

    def update(self, network: Merger, batch: MergerSample) -> float:
        batch = MergerSample(*(tensor.to(self.device) for tensor in batch))
        dropout = self.settings.dropout * (1 if network is self.merger else 0.3)
        with torch.autocast("cpu", enabled=FAST_BFLOAT16 and self.device.type == "cpu", cache_enabled=False):
            loss = merger_loss(network, batch, dropout)
        if not math.isfinite(loss.item()):
            raise DivergedError("training has diverged: try a lower merger.learning_rate")
        self.zero_grad()
        self.manual_backward(loss)
        torch.nn.utils.clip_grad_norm_(self.parameters(), 1.0, foreach=True)
        optimizers: Any = self.optimizers()
        for optimizer in optimizers if isinstance(optimizers, list) else [optimizers]:
            optimizer.step()
        return loss.item()

    def _begin(self, seeds: list[int], guidance: float) -> None:
        """Fill the memory. A fresh network measures its inputs on that."""
        self._remember(*self._merge_scenes(deepcopy(self.merger), seeds, guidance))
        if not self.memory:
            raise RegrowError("the merger has nothing to learn from: no two labelled regions lie near each other")
        if self.fresh and not self.steps:
            for network, memory in ((self.merger, self.memory), (self.merger.patches, self.patch_memory)):
                if network is not None and memory:
                    everything = collate(memory)
                    network.region_scale.measure(everything.regions.to(self.device))
                    network.pair_scale.measure(everything.pair_features.to(self.device))

    def _merge_scenes(self, merger: Merger, seeds: list[int], guidance: float) -> tuple[Round, Samples]:
        samples = Samples()
        for rng in map(np.random.default_rng, seeds):
            scene = self.scenes[rng.choice(len(self.scenes), p=self.odds)].load()
            samples += merge_for_samples(merger, self.merging, scene, guidance, rng)
        count = sum(not of_patches for of_patches, _ in samples)
        return Round(weights=merger.state_dict(), seeds=seeds, guidance=guidance, samples=count), samples

    def _store(self, samples: Samples) -> None:
        for of_patches, sample in samples:
            (self.patch_memory if of_patches else self.memory).append(sample)

    def _remember(self, latest: Round, samples: Samples) -> None:
        self._store(samples)
        self.rounds.append(latest)
        while sum(past["samples"] for past in self.rounds[1:]) >= MEMORY and (
            not self.patch_memory or sum(len(past["seeds"]) for past in self.rounds[1:]) >= PATCH_MEMORY
        ):
            del self.rounds[0]

    def _draw_batch(self, rng: np.random.Generator) -> MergerSample:
        """The first levels are large and easy. Draw them less often, so that most of the work goes to whole parts."""
        sizes = np.array([(len(sample.same), len(sample.regions) * PAIRS_PER_REGION) for sample in self.memory])
        odds, room = 1 / np.maximum(sizes[:, 0], 500), self.settings.batch_pairs
        first, *others = rng.choice(len(sizes), 48, p=odds / odds.sum())
        drawn, used = [first], sizes[first]
        for index in others:
            if (used + sizes[index] < room).all():
                drawn, used = [*drawn, index], used + sizes[index]
        return padded(collate([self.memory[index] for index in drawn]), room, room // PAIRS_PER_REGION)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["regrow"] = {"steps": self.steps}
        if self.steps < self.settings.total_steps:
            checkpoint["regrow"]["rounds"] = self.rounds

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.steps, self.rounds = checkpoint["regrow"]["steps"], checkpoint["regrow"].get("rounds", [])


def _seeds(rng: np.random.Generator, count: int) -> list[int]:
    return list(map(int, rng.integers(2**31, size=count)))
