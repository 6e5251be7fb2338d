"""The training loop: batches by length, early stopping, resumption, and several devices."""

import hashlib
import math
import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from gazelens.errors import GazelensError
from gazelens.models.batching import by_budget
from gazelens.models.loading import choose_device
from gazelens.progress import track
from gazelens.saving import check_new, check_writable, writing
from gazelens.training.checkpoint import Checkpoint, Progress

CHECKPOINT_SECONDS = 600
# This many batches are sorted by length together: little padding, and still mixed batches.
_POOL = 10
# All but cuDNN's, which compiles itself anew for batches of other lengths.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class TrainingSettings:
    epochs: int
    batch_size: int
    learning_rate: float
    patience: int
    seed: int
    decay: bool = False
    """Whether the learning rate falls to zero over the epochs."""

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "learning_rate", "patience"):
            if not 0 < getattr(self, name) < math.inf:
                raise GazelensError(f"{name} must be above 0, not {getattr(self, name)}.")
        if self.seed < 0:
            raise GazelensError(f"The seed must be 0 or more, not {self.seed}.")


class Job(nn.Module, ABC):
    """What is trained, and on what. Examples are named by their places in `lengths`."""

    lengths: Sequence[int]
    training_set: list[int]
    validation_set: list[int]
    stops_early = True
    """Otherwise each epoch counts as the best so far."""

    @abstractmethod
    def budget(self) -> int:
        """The padded length that one pass may hold. A larger batch is taken in parts."""

    @abstractmethod
    def forward(self, examples: list[int]) -> Tensor:
        """The loss, summed over the examples."""

    @abstractmethod
    def outputs(self, examples: list[int]) -> list[Any]:
        """What `evaluate` needs to know about each example."""

    @abstractmethod
    def evaluate(self, examples: list[int], outputs: list[Any]) -> dict[str, float]:
        """Figures on held-out examples: `loss` and, first, any that stopping should go by."""

    def parts(self, examples: list[int]) -> list[list[int]]:
        lengths = [self.lengths[example] for example in examples]
        return [[examples[i] for i in part] for part in by_budget(lengths, self.budget())]


class Trainer:
    """One run, from a new or half-finished output folder to a finished one."""

    def __init__(self, out: Path, settings: TrainingSettings, device: str | None) -> None:
        check_new(out)
        check_writable(out.resolve().parent)  # The checkpoint goes beside it.
        self.out, self.settings = out, settings
        self.device = choose_device(device)
        several = int(os.environ.get("WORLD_SIZE", 1)) > 1
        self._accelerator = Accelerator(
            cpu=several and self.device.type == "cpu",
            device_placement=False,
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        if several and self.device.type != "cpu":
            self.device = self._accelerator.device
        self._mixed = mixed_precision(self.device)
        torch.manual_seed(settings.seed)

    def fit(self, job: Job, identity: object) -> dict[str, Any]:
        """Leave the job with its best epoch's weights, and return an account of the run.

        `identity` is whatever, beside the settings, must be equal for a checkpoint to be taken up.
        """
        settings = self.settings
        self.prepare(job)
        weights = {name: p for name, p in job.named_parameters() if p.requires_grad}
        self._checkpoint = saved = Checkpoint(
            self.out.resolve().with_name(self.out.resolve().name + ".checkpoint"),
            hashlib.sha256(msgspec.json.encode([settings, identity])).hexdigest(),
            weights,
            self._optimiser,
        )
        per_epoch = math.ceil(len(job.training_set) / settings.batch_size)
        if saved.resume():
            self.say(f"Going on from step {saved.progress.step:,}, as saved in {saved.path}.")

        progress = saved.progress
        while (epoch := len(progress.history)) < min(
            settings.epochs, progress.best_epoch + settings.patience
        ):
            self._epoch(job, epoch, per_epoch)
            figures = job.evaluate(job.validation_set, self.outputs(job, job.validation_set))
            loss = progress.loss / len(job.training_set)
            progress.history.append({"epoch": epoch + 1, "training_loss": loss} | figures)
            progress.loss = 0.0
            if (standing := _standing(figures)) > progress.best_standing or not job.stops_early:
                progress.best_epoch, progress.best_standing = epoch + 1, standing
                saved.best = {name: w.detach().to("cpu", copy=True) for name, w in weights.items()}
            self._save()
            listed = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
            self.say(f"Epoch {epoch + 1}: training loss {loss:.3f}; validation {listed}")

        for name, weight in weights.items():
            weight.data.copy_(saved.best[name])
        return _account(settings, per_epoch, progress)

    def prepare(self, job: Job) -> None:
        self._job, self._model = job, self._accelerator.prepare(job.to(self.device))
        weights = [weight for weight in job.parameters() if weight.requires_grad]
        self._optimiser = torch.optim.AdamW(weights, self.settings.learning_rate, fused=True)
        self._scaler = torch.GradScaler(self.device.type, enabled=self._mixed == torch.float16)

    def step(self, batch: list[int]) -> float:
        """One optimiser step; returns the summed loss. Processes share the batch out."""
        accelerator, job = self._accelerator, self._job
        own = batch[accelerator.process_index :: accelerator.num_processes]
        # A process without examples must still take part in averaging the gradients.
        parts, total = job.parts(own or batch[:1]), 0.0
        weight = accelerator.num_processes / len(batch) * bool(own)
        for part in parts:
            with nullcontext() if part is parts[-1] else accelerator.no_sync(self._model):
                with (
                    torch.autocast(self.device.type, self._mixed, self._mixed is not None),
                    sdpa_kernel(_ATTENTION),
                ):
                    loss = self._model(part)
                self._scaler.scale(loss * weight).backward()
            total += loss.item() * bool(own)
        total = sum(gather_object([total]))
        if not math.isfinite(total):
            raise GazelensError("The loss is no longer finite. Try a lower learning rate.")
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(job.parameters(), 1.0)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        return total

    @torch.no_grad()
    def outputs(self, job: Job, examples: list[int]) -> list[Any]:
        job.eval()
        own = examples[self._accelerator.process_index :: self._accelerator.num_processes]
        found = dict(gather_object(list(zip(own, job.outputs(own) if own else [], strict=True))))
        return [found[example] for example in examples]

    def finish(self, save: Callable[[Path], None]) -> None:
        """Have `save` write the output folder, whole or not at all, and drop the checkpoint."""
        self.save(save)
        if self._accelerator.is_main_process:
            self._checkpoint.remove()
        which = "the best" if self._job.stops_early else "the last"
        self.say(f"Saved epoch {self._checkpoint.progress.best_epoch}, {which}, to {self.out}")

    def save(self, save: Callable[[Path], None]) -> None:
        if self._accelerator.is_main_process:
            with writing(self.out) as scratch:
                save(scratch)
        self._accelerator.wait_for_everyone()

    def say(self, message: str) -> None:
        if self._accelerator.is_main_process:
            print(message, file=sys.stderr, flush=True)

    def _epoch(self, job: Job, epoch: int, per_epoch: int) -> None:
        settings, progress = self.settings, self._checkpoint.progress
        batches = epoch_batches(job, settings.batch_size, [settings.seed, epoch])
        batches = batches[progress.step - epoch * per_epoch :]
        shown = self._accelerator.is_main_process
        job.train()
        latest = time.monotonic()
        for batch in track(batches, f"Epoch {epoch + 1}") if shown else batches:
            # Chance depends on the step alone, so a resumed run equals an unbroken one.
            lots = [settings.seed, progress.step, self._accelerator.process_index]
            torch.manual_seed(int(np.random.SeedSequence(lots).generate_state(1)[0]))
            left = 1 - settings.decay * progress.step / (settings.epochs * per_epoch)
            self._optimiser.param_groups[0]["lr"] = settings.learning_rate * left
            progress.loss += self.step(batch)
            progress.step += 1
            if time.monotonic() - latest > CHECKPOINT_SECONDS:
                self._save()
                latest = time.monotonic()

    def _save(self) -> None:
        if self._accelerator.is_main_process:
            self._checkpoint.save()


def mixed_precision(device: torch.device) -> torch.dtype | None:
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16


def epoch_batches(job: Job, size: int, seed: list[int]) -> list[list[int]]:
    """Every training example once, in batches of similar length and in a random order."""
    rng = np.random.default_rng(seed)
    order, batches = rng.permutation(job.training_set).tolist(), []
    for first in range(0, len(order), size * _POOL):
        pool = sorted(order[first : first + size * _POOL], key=job.lengths.__getitem__)
        batches += [pool[start : start + size] for start in range(0, len(pool), size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def _standing(figures: dict[str, float]) -> list[float]:
    """Higher is better: the leading figure, and among equals the lower loss."""
    name, value = next(iter(figures.items()))
    return [-figures["loss"]] if name == "loss" else [value, -figures["loss"]]


def _account(settings: TrainingSettings, per_epoch: int, progress: Progress) -> dict[str, Any]:
    best = progress.history[progress.best_epoch - 1]
    return asdict(settings) | {
        "steps_per_epoch": per_epoch,
        "best_epoch": progress.best_epoch,
        "validation": {k: v for k, v in best.items() if k not in ("epoch", "training_loss")},
        "history": progress.history,
    }
