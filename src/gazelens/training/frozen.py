"""Train the classifier on a frozen encoder's cached states: in memory, and in seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gazelens.scanpaths.arms import TimesArm
from gazelens.scanpaths.batches import collate
from gazelens.scanpaths.cached import CachedEncoder, CachedStates
from gazelens.scanpaths.generator import ScanpathGenerator
from gazelens.scanpaths.modules import ScanpathModel
from gazelens.scanpaths.random_numbers import SEED_LIMIT
from gazelens.scanpaths.tokens import Tokenised
from gazelens.scanpaths.word_times import WordTimes

EPOCHS, MIN_STEPS = 6, 120
BATCH_SIZE, PREDICTION_BATCH_SIZE = 32, 256
_LEARNING_RATE, _GENERATOR_LEARNING_RATE = 4e-3, 4e-4
_WEIGHT_DECAY = 0.1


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
    """The generator's, for each text."""
    times: TimesArm | None = None
    """The `texts` then have the times of its source, and its control is made for each fold."""

    def held_out_logits(self, trained: np.ndarray, tested: np.ndarray, seed: int) -> np.ndarray:
        """Train on the texts with some indices, and predict those with others."""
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
        self._fit(model, trained, seed)

        model.train(False)
        n_batches = math.ceil(len(tested) / PREDICTION_BATCH_SIZE)
        with torch.no_grad():
            batches = np.array_split(tested, n_batches)
            return torch.cat([model(**self._batch(part, seed)).logits for part in batches]).numpy()

    def _fit(self, model: ScanpathModel, examples: np.ndarray, seed: int) -> None:
        """Every arm takes the same batches, for a fixed number of steps."""
        rng = np.random.default_rng(seed)
        steps_per_epoch = math.ceil(len(examples) / BATCH_SIZE)
        batches = []
        for _ in range(max(EPOCHS, math.ceil(MIN_STEPS / steps_per_epoch))):
            batches += np.array_split(rng.permutation(examples), steps_per_epoch)

        groups: list[dict[str, Any]] = [
            {"params": [], "initial_lr": rate}
            for rate in (_LEARNING_RATE, _GENERATOR_LEARNING_RATE)
        ]
        for name, weight in model.named_parameters():
            groups[1 if name.startswith("head.generator.") else 0]["params"].append(weight)
        optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
        for step, batch in enumerate(batches):
            for group in optimiser.param_groups:
                group["lr"] = group["initial_lr"] * (1 - step / len(batches))
            inputs = self._batch(batch, int(rng.integers(SEED_LIMIT)))
            optimiser.zero_grad()
            model(**inputs, labels=self.labels[batch]).loss.backward()
            optimiser.step()

    def _batch(self, examples: np.ndarray, seed: int) -> dict[str, Any]:
        texts = [self.texts[index] for index in examples]
        vectors = [self.vectors[index] for index in examples] if self.vectors else []
        return collate(texts, None, seed, vectors)
