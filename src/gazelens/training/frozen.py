"""Train the classifier on a frozen encoder's cached states: in memory, and in seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gazelens.scanpaths.arms import TimesArm
from gazelens.scanpaths.batches import collate
from gazelens.scanpaths.cached import CachedEncoder, CachedStates
from gazelens.scanpaths.generator import ScanpathGenerator
from gazelens.scanpaths.loss import scored
from gazelens.scanpaths.modules import ScanpathModel
from gazelens.scanpaths.random_numbers import SEED_LIMIT
from gazelens.scanpaths.tokens import Tokenised
from gazelens.scanpaths.word_times import WordTimes
from gazelens.training.loop import epoch_batches
from gazelens.training.options import FROZEN_EPOCHS, FROZEN_MIN_STEPS, FROZEN_RATE

BATCH_SIZE, PREDICTION_BATCH_SIZE = 32, 256
_GENERATOR_SLOWER = 10
_WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class FrozenTraining:
    """There is no validation: every arm takes a fixed number of steps."""

    epochs: int = FROZEN_EPOCHS
    """More epochs are run if these would give fewer than `FROZEN_MIN_STEPS` steps."""
    learning_rate: float = FROZEN_RATE
    quick: bool = False
    """Whether batches have texts of similar length, and generated scanpaths are cut off early.

    Both save time, since a step waits for its longest scanpath.
    """
    repeat_texts: bool = False
    """Whether each scanpath is an example of its own, which multiplies the steps."""
    supervision_only: bool = False
    """Whether the scanpaths only add a loss, and the linear model of the text predicts alone."""


def _few_fixations(n_words: Tensor) -> Tensor:
    return 3 * n_words // 2 + 10


@dataclass
class FrozenTask:
    """All that one arm needs, so that it can be trained in a process of its own."""

    arm: str
    cache: CachedStates
    texts: Sequence[Tokenised]
    labels: Tensor
    n_outputs: int
    n: int
    generator: ScanpathGenerator | None = None
    vectors: Sequence[Tensor] = ()
    """The generator's word vectors for each text."""
    times: TimesArm | None = None
    """The `texts` then have the times of its source, and its control is made for each fold."""
    training: FrozenTraining = field(default_factory=FrozenTraining)

    def held_out_logits(self, trained: np.ndarray, tested: np.ndarray, seed: int) -> np.ndarray:
        """Train on the texts with the indices `trained`, and predict those with `tested`."""
        if self.times is None:
            return self._logits(trained, tested, seed)
        times = WordTimes(self.times)
        times.fit([self.texts[index] for index in trained])
        return replace(self, texts=times(self.texts, seed))._logits(trained, tested, seed)

    def _logits(self, trained: np.ndarray, tested: np.ndarray, seed: int) -> np.ndarray:
        torch.manual_seed(seed)
        encoder = CachedEncoder(self.cache, self.n_outputs)
        if self.times:
            model = ScanpathModel(encoder, times_as=self.times.use, times=self.times.source)
        else:
            model = ScanpathModel(encoder, scanpaths=self.arm, generator=self.generator, n=self.n)
        if model.head:
            model.head.redraws = False  # Each step brings its own seed.
            model.head.n = 1 if self.training.repeat_texts else self.n
            if model.head.generator and self.training.quick:
                model.head.generator.max_fixations = _few_fixations
        self._fit(model, trained, seed)
        if model.head:
            model.head.n = self.n

        model.train(False)
        order = np.argsort([len(self.texts[index]) for index in tested], kind="stable")
        batches = np.array_split(tested[order], math.ceil(len(tested) / PREDICTION_BATCH_SIZE))
        with torch.no_grad():
            logits = [self._predict(model, self._batch(part, seed)) for part in batches]
        return torch.cat(logits)[order.argsort()].numpy()

    def _predict(self, model: ScanpathModel, inputs: dict[str, Any]) -> Tensor:
        if self.training.supervision_only:
            logits: Tensor = model.encoder(inputs["input_ids"])[1]
        else:
            logits = model(**inputs).logits
        return logits

    def _batches(self, examples: np.ndarray, rng: np.random.Generator) -> list[Any]:
        steps_per_epoch = math.ceil(len(examples) / BATCH_SIZE)
        passes = self.training.epochs * (self.n if self.training.repeat_texts else 1)
        lengths = [len(text) for text in self.texts]
        batches: list[Any] = []
        for _ in range(max(passes, math.ceil(FROZEN_MIN_STEPS / steps_per_epoch))):
            if self.training.quick:
                seed = [int(rng.integers(SEED_LIMIT))]
                batches += epoch_batches(examples.tolist(), lengths, BATCH_SIZE, seed)
            else:
                batches += np.array_split(rng.permutation(examples), steps_per_epoch)
        return batches

    def _fit(self, model: ScanpathModel, examples: np.ndarray, seed: int) -> None:
        """Every arm takes the same batches."""
        rng = np.random.default_rng(seed)
        batches, rate = self._batches(examples, rng), self.training.learning_rate
        groups: list[dict[str, Any]] = [
            {"params": [], "initial_lr": rate / slower} for slower in (1, _GENERATOR_SLOWER)
        ]
        for name, weight in model.named_parameters():
            groups[1 if name.startswith("head.generator.") else 0]["params"].append(weight)
        optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
        for step, batch in enumerate(batches):
            for group in optimiser.param_groups:
                group["lr"] = group["initial_lr"] * (1 - step / len(batches))
            inputs = self._batch(batch, int(rng.integers(SEED_LIMIT)))
            optimiser.zero_grad()
            labels = self.labels[batch]
            loss = model(**inputs, labels=labels).loss
            if self.training.supervision_only:
                loss = loss + scored(self._predict(model, inputs), labels).loss
            loss.backward()
            optimiser.step()

    def _batch(self, examples: np.ndarray, seed: int) -> dict[str, Any]:
        texts = [self.texts[index] for index in examples]
        vectors = [self.vectors[index] for index in examples] if self.vectors else []
        return collate(texts, None, seed, vectors)
