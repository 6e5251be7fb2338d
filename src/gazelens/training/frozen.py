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
from transformers import PreTrainedModel

from gazelens.models.batching import batches_by_length, padded
from gazelens.progress import track
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.gru import ScanpathGru
from gazelens.scanpaths.network import padded_paths
from gazelens.scanpaths.random_numbers import SEED_LIMIT, scanpath_keys
from gazelens.scanpaths.sampling import ScanpathBatch, sample_for_training
from gazelens.scanpaths.tokens import Tokenised

WORD_COMPONENTS, SUMMARY_COMPONENTS = 64, 256
"""How many principal components are kept of a word's state, and of a text's summary."""
EPOCHS, MIN_STEPS = 6, 120
BATCH_SIZE, PREDICTION_BATCH_SIZE = 32, 256
_LEARNING_RATE, _GENERATOR_LEARNING_RATE = 4e-3, 4e-4
_DROPOUT, _WEIGHT_DECAY = 0.2, 0.1
_TOKEN_BUDGET = 2048
_CPU = torch.device("cpu")


@dataclass
class FrozenStates:
    """An encoder's states, reduced to their principal components."""

    texts: Sequence[Tokenised]
    summaries: Tensor
    """(text, feature): from the first token's state beside the mean of all."""
    word_states: list[Tensor]
    """For each text, (1 + word, feature): the mean of all its tokens, and then of each word's."""


@torch.no_grad()
def encode(
    encoder: PreTrainedModel, pad_token: int | None, texts: Sequence[Tokenised]
) -> FrozenStates:
    """No label is used, so all folds can share the result."""
    encoder.eval()
    summary_of, word_states_of = {}, {}
    for indices in track(
        batches_by_length([len(text) for text in texts], _TOKEN_BUDGET), "Encoding"
    ):
        inputs = padded([texts[index].inputs for index in indices], pad_token)
        output = encoder(**{key: value.to(encoder.device) for key, value in inputs.items()})
        for index, states in zip(indices, output.last_hidden_state.float().cpu(), strict=True):
            text = texts[index]
            text_mean = states[: len(text)].mean(dim=0)
            word_means = [states[first : first + n].mean(dim=0) for first, n in text.word_tokens]
            summary_of[index] = torch.cat([states[0], text_mean])
            word_states_of[index] = torch.stack([text_mean, *word_means])

    summaries = torch.stack([summary_of[index] for index in range(len(texts))])
    word_states = [word_states_of[index] for index in range(len(texts))]
    reduced = _principal_components(torch.cat(word_states), WORD_COMPONENTS)
    # A view would take its whole storage along to another process.
    by_text = [view.clone() for view in reduced.split([len(states) for states in word_states])]
    return FrozenStates(texts, _principal_components(summaries, SUMMARY_COMPONENTS), by_text)


def _principal_components(rows: Tensor, n_components: int) -> Tensor:
    """The leading ones, scaled together to a variance of 1."""
    rows = (rows - rows.mean(dim=0)) / (rows.std(dim=0, correction=0) + 1e-6)
    axes = torch.linalg.eigh((rows.T @ rows).double()).eigenvectors[:, -n_components:].float()
    components: Tensor = rows @ axes
    return components / components.std().clamp(min=1e-6)


class FrozenClassifier(nn.Module):
    """A linear model of the whole text and, except in the arm `none`, a GRU along scanpaths.

    A copy of `generator` is trained with it. The arms `real` and `frozen` read along the texts'
    `recorded` scanpaths.
    """

    def __init__(
        self, data: FrozenStates, n_outputs: int, arm: str, n: int, generator: GeneratorModel | None
    ) -> None:
        super().__init__()
        self._data = data
        self._arm = arm
        self._n = 1 if arm == "left-to-right" else n
        self._generator = generator.copy(_CPU) if generator else None
        self.dropout = nn.Dropout(_DROPOUT)
        self.linear = nn.Linear(data.summaries.shape[1], n_outputs)
        nn.init.zeros_(self.linear.weight)
        hidden_size = data.word_states[0].shape[1]
        self.gru = None if arm == "none" else ScanpathGru(hidden_size, n_outputs)

    def forward(self, examples: Sequence[int], vectors: Sequence[Tensor], seed: int) -> Tensor:
        """Logits as (text, scanpath, output). `vectors` are the generator's, for all texts."""
        summaries = self.dropout(self._data.summaries[list(examples)])
        linear_logits: Tensor = self.linear(summaries)[:, None] / 2
        if self.gru is None:
            return linear_logits
        word_states = [self._data.word_states[index] for index in examples]
        states = pad_sequence(word_states, batch_first=True)
        # To the GRU, each word is one token, and the text's mean is the token before them.
        first_token = torch.arange(1, states.shape[1]).expand(len(states), -1)
        word_tokens = torch.stack([first_token, torch.ones_like(first_token)], dim=-1)
        scanpaths = self._scanpaths(examples, vectors, seed)
        gru_logits: Tensor = self.gru(states, word_tokens, *scanpaths)
        return linear_logits + gru_logits.view(len(examples), self._n, -1)

    def fit(
        self, examples: np.ndarray, targets: Tensor, vectors: Sequence[Tensor], seed: int
    ) -> None:
        """Every arm takes the same batches, for a fixed number of steps."""
        optimiser = self._optimiser()
        rng = np.random.default_rng(seed)
        steps_per_epoch = math.ceil(len(examples) / BATCH_SIZE)
        batches = []
        for _ in range(max(EPOCHS, math.ceil(MIN_STEPS / steps_per_epoch))):
            batches += np.array_split(rng.permutation(examples), steps_per_epoch)

        self.train()
        for step, batch in enumerate(batches):
            for group in optimiser.param_groups:
                group["lr"] = group["initial_lr"] * (1 - step / len(batches))
            logits = self(batch.tolist(), vectors, int(rng.integers(SEED_LIMIT)))
            loss = _loss(logits, targets[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

    @torch.no_grad()
    def predict(self, examples: np.ndarray, vectors: Sequence[Tensor], seed: int) -> np.ndarray:
        """Logits as (text, output), averaged over the scanpaths."""
        self.eval()
        batches = np.array_split(examples, math.ceil(len(examples) / PREDICTION_BATCH_SIZE))
        logits = [self(batch.tolist(), vectors, seed).mean(dim=1) for batch in batches]
        return torch.cat(logits).numpy()

    def _optimiser(self) -> torch.optim.Optimizer:
        groups: list[dict[str, Any]] = [
            {"params": list(self.parameters()), "initial_lr": _LEARNING_RATE}
        ]
        if self._generator:
            parameters = list(self._generator.network.parameters())
            groups.append({"params": parameters, "initial_lr": _GENERATOR_LEARNING_RATE})
        return torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)

    def _scanpaths(
        self, examples: Sequence[int], vectors: Sequence[Tensor], seed: int
    ) -> ScanpathBatch:
        texts = [self._data.texts[index] for index in examples]
        if self._generator:
            noise_keys = scanpath_keys([text.words for text in texts], self._n, seed)
            batch_vectors = [vectors[index] for index in examples]
            return sample_for_training(
                self._generator.network, batch_vectors, noise_keys, relax=self.training
            )
        rng = np.random.default_rng(seed)
        paths = []
        for text in texts:
            if self._arm in ("real", "frozen"):
                # With fewer recordings than `n`, they repeat.
                order = np.resize(rng.permutation(len(text.recorded)), self._n)
                paths += [text.recorded[index] for index in order]
            elif self._arm == "shuffled":
                paths += [rng.permutation(len(text.words)) for _ in range(self._n)]
            else:
                paths.append(np.arange(len(text.words)))
        return ScanpathBatch(torch.arange(len(paths)) // self._n, padded_paths(paths, _CPU))


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The mean over all scanpaths, from (text, scanpath, output) and (text,)."""
    _, n_scanpaths, n_outputs = logits.shape
    targets = targets.repeat_interleave(n_scanpaths)
    logits = logits.flatten(0, 1)
    if n_outputs == 1:
        return mse_loss(logits[:, 0], targets)
    return cross_entropy(logits, targets.long())


@dataclass
class FrozenTask:
    """All that one fold of the screen needs, so that it can run in a process of its own."""

    inputs: dict[str, FrozenStates]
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
