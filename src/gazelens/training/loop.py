"""The training loop: batches by length, early stopping, resumption, and several devices."""

import hashlib
import logging
import math
import os
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import msgspec
import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from gazelens.errors import GazelensError
from gazelens.models.batching import batches_by_length
from gazelens.models.loading import choose_device
from gazelens.options import spell
from gazelens.progress import track
from gazelens.saving import check_new, check_writable, writing
from gazelens.training.checkpoint import Checkpoint, Progress

CHECKPOINT_SECONDS = 600
_MAX_GRADIENT_NORM = 1.0
# This many batches are sorted by length together: little padding, and still mixed batches.
_BATCHES_PER_POOL = 10
# All but cuDNN's, which compiles itself anew for batches of other lengths.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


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
                raise GazelensError(f"{spell(name)} must be above 0, not {getattr(self, name)}.")
        if self.seed < 0:
            raise GazelensError(f"The seed must be 0 or more, not {self.seed}.")


class TrainingSummary(TypedDict):
    """What a model's folder records of its training: the `TrainingSettings`, and the results."""

    epochs: int
    batch_size: int
    learning_rate: float
    patience: int
    seed: int
    decay: bool
    steps_per_epoch: int
    best_epoch: int
    validation: dict[str, float]
    history: list[dict[str, float]]


class Job(nn.Module, ABC):
    """What is trained, and on what. Examples are named by their indices in `lengths`."""

    lengths: Sequence[int]
    training_set: list[int]
    validation_set: list[int]
    stops_early = True
    """Otherwise each epoch counts as the best so far."""

    @abstractmethod
    def budget(self) -> int:
        """The padded length that one forward pass may hold. A larger batch is taken in `parts`."""

    @abstractmethod
    def forward(self, examples: list[int]) -> Tensor:
        """The loss, summed over the examples."""

    @abstractmethod
    def outputs(self, examples: list[int]) -> list[Any]:
        """What `evaluate` needs to know about each example."""

    @abstractmethod
    def evaluate(self, examples: list[int], outputs: list[Any]) -> dict[str, float]:
        """Metrics on held-out examples: `loss` and, first, any that stopping should go by."""

    def weights(self) -> dict[str, nn.Parameter]:
        """Those that are trained. A checkpoint relies on their names and on their order."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def parts(self, examples: list[int]) -> list[list[int]]:
        """Micro-batches that each fit the `budget`."""
        lengths = [self.lengths[example] for example in examples]
        return [[examples[i] for i in part] for part in batches_by_length(lengths, self.budget())]


class Trainer:
    """One run, from a new or half-finished output folder to a finished one."""

    def __init__(self, out: Path, settings: TrainingSettings, device: str | None) -> None:
        check_new(out)
        check_writable(out.resolve().parent)  # The checkpoint goes beside it.
        self.out = out
        self.settings = settings
        self.device = choose_device(device)
        distributed = int(os.environ.get("WORLD_SIZE", 1)) > 1
        self._accelerator = Accelerator(
            cpu=distributed and self.device.type == "cpu",
            device_placement=False,
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        if distributed and self.device.type != "cpu":
            self.device = self._accelerator.device
        self._autocast_dtype = mixed_precision(self.device)
        torch.manual_seed(settings.seed)

    def fit(self, job: Job, identity: object) -> TrainingSummary:
        """Train the job, and leave it with its best epoch's weights.

        `identity` is whatever, beside the settings, must be equal for a checkpoint to be resumed.
        """
        settings = self.settings
        self.prepare(job)
        out = self.out.resolve()
        weights = job.weights()
        self._checkpoint = checkpoint = Checkpoint(
            path=out.with_name(f"{out.name}.checkpoint"),
            identity=hashlib.sha256(msgspec.json.encode([settings, identity])).hexdigest(),
            weights=weights,
            optimiser=self._optimiser,
        )
        if checkpoint.resume():
            step = checkpoint.progress.step
            self.say(f"Resuming from step {step:,}, as saved in {checkpoint.path}.")

        progress = checkpoint.progress
        steps_per_epoch = math.ceil(len(job.training_set) / settings.batch_size)
        while len(progress.history) < min(settings.epochs, progress.best_epoch + settings.patience):
            self._train_epoch(job, len(progress.history), steps_per_epoch)
            self._finish_epoch(job)

        for name, weight in weights.items():
            weight.data.copy_(checkpoint.best_weights[name])
        return _summary(settings, steps_per_epoch, progress)

    def prepare(self, job: Job) -> None:
        self._job = job
        self._model = self._accelerator.prepare(job.to(self.device))
        weights = job.weights().values()
        self._optimiser = torch.optim.AdamW(weights, self.settings.learning_rate, fused=True)
        scales_loss = self._autocast_dtype == torch.float16
        self._scaler = torch.GradScaler(self.device.type, enabled=scales_loss)

    def step(self, batch: list[int]) -> float:
        """One optimiser step; returns the summed loss. Processes share the batch out."""
        shard = self._shard(batch)
        if shard:
            # Gradients are averaged over the processes, so this makes a mean over the batch.
            loss_weight = self._accelerator.num_processes / len(batch)
            loss = self._accumulate_gradients(shard, loss_weight)
        else:
            # A process without examples must still take part in averaging the gradients.
            self._accumulate_gradients(batch[:1], loss_weight=0.0)
            loss = 0.0
        total_loss: float = sum(gather_object([loss]))
        if not math.isfinite(total_loss):
            raise GazelensError(
                "Training stopped because the loss became infinite or NaN. Try a lower learning "
                "rate."
            )
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(self._job.parameters(), _MAX_GRADIENT_NORM)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        return total_loss

    @torch.no_grad()
    def outputs(self, job: Job, examples: list[int]) -> list[Any]:
        """The job's `outputs`, gathered from all processes."""
        job.eval()
        shard = self._shard(examples)
        outputs = job.outputs(shard) if shard else []
        output_of = dict(gather_object(list(zip(shard, outputs, strict=True))))
        return [output_of[example] for example in examples]

    def finish(self, save: Callable[[Path], None]) -> None:
        """Have `save` write the output folder, whole or not at all, and drop the checkpoint."""
        self.save(save)
        if self._accelerator.is_main_process:
            self._checkpoint.remove()
        which = "the best" if self._job.stops_early else "the last"
        epoch = self._checkpoint.progress.best_epoch
        self.say(f"Saved the model from epoch {epoch}, {which} one, to {self.out}")

    def save(self, save: Callable[[Path], None]) -> None:
        if self._accelerator.is_main_process:
            with writing(self.out) as scratch:
                save(scratch)
        self._accelerator.wait_for_everyone()

    def say(self, message: str) -> None:
        if self._accelerator.is_main_process:
            logging.getLogger(__name__).info(message)

    def warn(self, message: str) -> None:
        if self._accelerator.is_main_process:
            warnings.warn(message, stacklevel=4)

    def _shard(self, examples: list[int]) -> list[int]:
        """This process's share."""
        return examples[self._accelerator.process_index :: self._accelerator.num_processes]

    def _accumulate_gradients(self, examples: list[int], loss_weight: float) -> float:
        """Returns the summed loss. Processes exchange gradients only after the last micro-batch."""
        dtype = self._autocast_dtype
        parts = self._job.parts(examples)
        total_loss = 0.0
        for part in parts:
            with nullcontext() if part is parts[-1] else self._accelerator.no_sync(self._model):
                with (
                    torch.autocast(self.device.type, dtype, enabled=dtype is not None),
                    sdpa_kernel(_ATTENTION_KERNELS),
                ):
                    loss = self._model(part)
                self._scaler.scale(loss * loss_weight).backward()
            total_loss += loss.item()
        return total_loss

    def _train_epoch(self, job: Job, epoch: int, steps_per_epoch: int) -> None:
        settings, progress = self.settings, self._checkpoint.progress
        steps_done = progress.step - epoch * steps_per_epoch  # Not 0 if the run was resumed.
        seed = [settings.seed, epoch]
        batches = epoch_batches(job.training_set, job.lengths, settings.batch_size, seed)
        batches = batches[steps_done:]
        show_progress = self._accelerator.is_main_process
        job.train()
        last_saved = time.monotonic()
        for batch in track(batches, f"Epoch {epoch + 1}") if show_progress else batches:
            # Random draws depend on the step alone, so a resumed run equals an unbroken one.
            entropy = [settings.seed, progress.step, self._accelerator.process_index]
            torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
            learning_rate = settings.learning_rate
            if settings.decay:
                learning_rate *= 1 - progress.step / (settings.epochs * steps_per_epoch)
            self._optimiser.param_groups[0]["lr"] = learning_rate
            progress.loss += self.step(batch)
            progress.step += 1
            if time.monotonic() - last_saved > CHECKPOINT_SECONDS:
                self._save_checkpoint()
                last_saved = time.monotonic()

    def _finish_epoch(self, job: Job) -> None:
        """Validate, keep the weights if they are the best so far, and save a checkpoint."""
        checkpoint = self._checkpoint
        progress = checkpoint.progress
        metrics = job.evaluate(job.validation_set, self.outputs(job, job.validation_set))
        epoch = len(progress.history) + 1
        training_loss = progress.loss / len(job.training_set)
        progress.history.append({"epoch": epoch, "training_loss": training_loss, **metrics})
        progress.loss = 0.0

        standing = _standing(metrics)
        if standing > progress.best_standing or not job.stops_early:
            progress.best_epoch = epoch
            progress.best_standing = standing
            checkpoint.best_weights = {
                name: weight.detach().to("cpu", copy=True)
                for name, weight in checkpoint.weights.items()
            }
        self._save_checkpoint()
        listed = ", ".join(f"{name} {value:.3f}" for name, value in metrics.items())
        self.say(f"Epoch {epoch}: training loss {training_loss:.3f}; validation {listed}")

    def _save_checkpoint(self) -> None:
        if self._accelerator.is_main_process:
            self._checkpoint.save()


def mixed_precision(device: torch.device) -> torch.dtype | None:
    if device.type != "cuda":
        return None
    has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if has_bfloat16 else torch.float16


def epoch_batches(
    examples: Sequence[int], lengths: Sequence[int], batch_size: int, seed: list[int]
) -> list[list[int]]:
    """Every example once, in batches of similar length and in a random order."""
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(examples).tolist()
    pool_size = batch_size * _BATCHES_PER_POOL
    batches = []
    for first in range(0, len(shuffled), pool_size):
        pool = sorted(shuffled[first : first + pool_size], key=lambda index: lengths[index])
        batches += [pool[start : start + batch_size] for start in range(0, len(pool), batch_size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def _standing(metrics: dict[str, float]) -> list[float]:
    """What epochs are compared by: the first metric, and among equals the lower loss."""
    name, value = next(iter(metrics.items()))
    return [-metrics["loss"]] if name == "loss" else [value, -metrics["loss"]]


def _summary(
    settings: TrainingSettings, steps_per_epoch: int, progress: Progress
) -> TrainingSummary:
    validation = dict(progress.history[progress.best_epoch - 1])
    del validation["epoch"], validation["training_loss"]
    return TrainingSummary(
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        patience=settings.patience,
        seed=settings.seed,
        decay=settings.decay,
        steps_per_epoch=steps_per_epoch,
        best_epoch=progress.best_epoch,
        validation=validation,
        history=progress.history,
    )
