"""Small classifiers on the states of a frozen encoder, which are computed once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.nn.utils.rnn import pad_sequence

from gazelens.models.batching import by_budget, padded
from gazelens.progress import track
from gazelens.scanpaths import random_numbers
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.gru import ScanpathGru
from gazelens.scanpaths.network import padded_paths
from gazelens.scanpaths.sampling import for_training
from gazelens.scanpaths.tokens import Tokenised

WIDTH = 64
EPOCHS, FEWEST_STEPS, BATCH = 6, 120, 32
_RATE, _GENERATOR_RATE, _DROPOUT = 4e-3, 4e-4, 0.2
_TOKENS_AT_ONCE = 2048


@dataclass
class Encoded:
    texts: Sequence[Tokenised]
    summaries: Tensor
    """(text, feature): the first token's state beside the mean of all."""
    words: list[Tensor]
    """For each text: its mean and then each word, along the `WIDTH` axes that vary most."""


@torch.no_grad()
def encode(encoder: Any, pad_token: int | None, texts: Sequence[Tokenised]) -> Encoded:
    """No label is used, so all folds can share the result."""
    summaries, words = {}, {}
    for chosen in track(by_budget([len(text) for text in texts], _TOKENS_AT_ONCE), "Encoding"):
        inputs = padded([texts[place].inputs for place in chosen], pad_token)
        output = encoder.eval()(**{key: own.to(encoder.device) for key, own in inputs.items()})
        for place, states in zip(chosen, output.last_hidden_state.float().cpu(), strict=True):
            mean = states[: len(texts[place])].mean(dim=0)
            summaries[place] = torch.cat([states[0], mean])
            own = [states[first : first + size].mean(dim=0) for first, size in texts[place].tokens]
            words[place] = torch.stack([mean, *own])
    listed = [words[place] for place in range(len(texts))]
    reduced = _principal(torch.cat(listed), WIDTH).split([len(own) for own in listed])
    whole = torch.stack([summaries[place] for place in range(len(texts))])
    # A view would take its whole storage along to another process.
    return Encoded(texts, _principal(whole, 4 * WIDTH), [of_text.clone() for of_text in reduced])


def _principal(rows: Tensor, width: int) -> Tensor:
    """The leading principal components, scaled together to a variance of 1."""
    rows = (rows - rows.mean(dim=0)) / (rows.std(dim=0, correction=0) + 1e-6)
    axes = torch.linalg.eigh((rows.T @ rows).double()).eigenvectors[:, -width:].float()
    found: Tensor = rows @ axes
    return found / found.std().clamp(min=1e-6)


class FrozenClassifier(nn.Module):
    """A linear model of the whole text and, except in the arm `none`, a GRU along scanpaths.

    A `core` is trained with it. The arms `real` and `frozen` read along the texts' `recorded`.
    """

    def __init__(
        self, data: Encoded, outputs: int, arm: str, n: int, core: GeneratorModel | None
    ) -> None:
        super().__init__()
        self._data, self._arm = data, arm
        self._n = 1 if arm == "left-to-right" else n
        self._core = core.copy(torch.device("cpu")) if core else None
        self.dropout = nn.Dropout(_DROPOUT)
        self.linear = nn.Linear(data.summaries.shape[1], outputs)
        nn.init.zeros_(self.linear.weight)
        self.reader = None if arm == "none" else ScanpathGru(data.words[0].shape[1], outputs)

    def forward(self, examples: Sequence[int], vectors: Sequence[Tensor], seed: int) -> Tensor:
        """Logits as (text, scanpath, output). `vectors` are the generator's, for all texts."""
        logits: Tensor = (
            self.linear(self.dropout(self._data.summaries[list(examples)]))[:, None] / 2
        )
        if self.reader is None:
            return logits
        states = pad_sequence([self._data.words[place] for place in examples], batch_first=True)
        places = torch.arange(1, states.shape[1]).expand(len(states), -1)
        tokens = torch.stack([places, torch.ones_like(places)], dim=-1)
        paths, shares = self._scanpaths(examples, vectors, seed)
        owner = torch.arange(len(paths)) // self._n
        read: Tensor = self.reader(states, tokens, owner, paths, shares)
        return logits + read.view(len(examples), self._n, -1)

    def _scanpaths(
        self, examples: Sequence[int], vectors: Sequence[Tensor], seed: int
    ) -> tuple[Tensor, Tensor | None]:
        texts = [self._data.texts[place] for place in examples]
        if self._core:
            keys = random_numbers.keys_for([text.words for text in texts], self._n, seed)
            learns = self.training
            return for_training(
                self._core.network, [vectors[i] for i in examples], keys, learns=learns
            )
        rng, paths = np.random.default_rng(seed), []
        for text in texts:
            if self._arm in ("real", "frozen"):
                order = rng.permutation(len(text.recorded))
                paths += [text.recorded[place] for place in np.resize(order, self._n)]
            elif self._arm == "shuffled":
                paths += [rng.permutation(len(text.words)) for _ in range(self._n)]
            else:
                paths.append(np.arange(len(text.words)))
        return padded_paths(paths, torch.device("cpu")), None

    def fit(
        self, examples: np.ndarray, targets: Tensor, vectors: Sequence[Tensor], seed: int
    ) -> None:
        """Every arm takes the same batches, for a fixed number of steps."""
        groups: list[dict[str, Any]] = [{"params": list(self.parameters()), "peak": _RATE}]
        if self._core:
            groups.append(
                {"params": list(self._core.network.parameters()), "peak": _GENERATOR_RATE}
            )
        optimiser = torch.optim.AdamW(groups, weight_decay=0.1, fused=True)
        rng, per_epoch = np.random.default_rng(seed), math.ceil(len(examples) / BATCH)
        epochs = max(EPOCHS, math.ceil(FEWEST_STEPS / per_epoch))
        batches = [
            own
            for _ in range(epochs)
            for own in np.array_split(rng.permutation(examples), per_epoch)
        ]
        self.train()
        for step, batch in enumerate(batches):
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * (1 - step / len(batches))
            logits = self(batch.tolist(), vectors, int(rng.integers(2**62)))
            wanted = targets[batch].repeat_interleave(logits.shape[1])
            logits = logits.flatten(0, 1)
            is_quantity = logits.shape[1] == 1
            loss = (
                mse_loss(logits[:, 0], wanted)
                if is_quantity
                else cross_entropy(logits, wanted.long())
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

    @torch.no_grad()
    def predict(self, examples: np.ndarray, vectors: Sequence[Tensor], seed: int) -> np.ndarray:
        self.eval()
        parts = np.array_split(examples, math.ceil(len(examples) / (8 * BATCH)))
        return torch.cat([self(own.tolist(), vectors, seed).mean(dim=1) for own in parts]).numpy()


@dataclass
class FrozenTask:
    """All that one fold of the screen needs, so that it can run in a process of its own."""

    inputs: dict[str, Encoded]
    """For each arm."""
    targets: Tensor
    outputs: int
    n: int
    generator: GeneratorModel | None
    vectors: Sequence[Tensor]

    def held_out_logits(self, tested: np.ndarray, seed: int) -> dict[str, np.ndarray]:
        """Train every arm on the texts that are not `tested`, and predict those that are."""
        logits = {}
        for arm, encoded in self.inputs.items():
            torch.manual_seed(seed)
            generator = self.generator if arm == "joint" else None
            model = FrozenClassifier(encoded, self.outputs, arm, self.n, generator)
            model.fit(np.flatnonzero(~tested), self.targets, self.vectors, seed)
            logits[arm] = model.predict(np.flatnonzero(tested), self.vectors, seed)
        return logits
