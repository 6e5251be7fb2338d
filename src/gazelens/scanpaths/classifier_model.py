"""The whole classifier: an encoder, a source of scanpaths, and the reader that follows them."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from gazelens.models.batching import by_budget, padded
from gazelens.progress import track
from gazelens.scanpaths import random_numbers
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.gru import ScanpathGru
from gazelens.scanpaths.network import padded_paths
from gazelens.scanpaths.sampling import for_training
from gazelens.scanpaths.tokens import Tokenised

ARMS = {
    "joint": "scanpaths from a generator that was trained along with it",
    "frozen": "scanpaths from a frozen generator",
    "untrained": "scanpaths from a generator that started untrained",
    "real": "recorded scanpaths",
    "left-to-right": "every word once, from first to last",
    "shuffled": "every word once, in a random order",
    "none": "the text alone",
}
GENERATED = ("joint", "frozen", "untrained")
CPU_BUDGET, GPU_BUDGET = 2048, 16_384
"""Padded tokens in one pass. With a base-size encoder, training then stays well under 8 GB."""


class ScanpathBatch(NamedTuple):
    owner: Tensor
    words: Tensor
    shares: Tensor | None = None


class ClassifierModel(nn.Module):
    """If `plain`, the encoder has a head of its own, and that alone makes the predictions."""

    def __init__(
        self,
        encoder: Any,
        tokenizer: Any,
        outputs: int,
        arm: str,
        n: int,
        plain: bool,
        core: GeneratorModel | None,
    ) -> None:
        super().__init__()
        self.encoder, self.tokenizer = encoder, tokenizer
        self.arm, self.n, self.plain, self.core = arm, n, plain, core
        self.n_in_training = n
        self.stand_in = "default"
        """The bundled generator that reads texts without recordings, for the arm `real`."""
        self.reader = None if arm == "none" else ScanpathGru(encoder.config.hidden_size, outputs)
        self.generator = core.network.requires_grad_(arm != "frozen") if core else None

    @property
    def budget(self) -> int:
        return CPU_BUDGET if self.encoder.device.type == "cpu" else GPU_BUDGET

    def forward(self, texts: Sequence[Tokenised], seed: int) -> list[tuple[Tensor, Tensor]]:
        """For training: each head's logits, with the text that each row is about."""
        output = self._encode(texts, states=self.reader is not None)
        own = torch.arange(len(texts), device=self.encoder.device)
        heads = [(output.logits.float(), own)] if self.plain else []
        if self.reader is not None:
            states = output.hidden_states[-1] if self.plain else output.last_hidden_state
            # Only the encoder runs in mixed precision. Long recurrences need the full one.
            with torch.autocast(states.device.type, enabled=False):
                paths = self._draw(texts, seed)
                heads.append((self._read(states.float(), texts, paths), paths.owner))
        return heads

    @torch.no_grad()
    def predict(self, texts: Sequence[Tokenised], seed: int) -> Tensor:
        self.eval()
        scanpaths = [] if self.plain else self.scanpaths(texts, seed)
        found: dict[int, Tensor] = {}
        for chosen in track(by_budget([len(text) for text in texts], self.budget), "Predicting"):
            batch = [texts[index] for index in chosen]
            output = self._encode(batch, states=False)
            if self.plain:
                logits = output.logits
            else:
                own = [scanpaths[index] for index in chosen]
                logits = self.read_along(output.last_hidden_state, batch, own)
            found.update(zip(chosen, logits.cpu(), strict=True))
        return torch.stack([found[index] for index in range(len(texts))])

    def read_along(
        self, states: Tensor, texts: Sequence[Tokenised], scanpaths: Sequence[Sequence[np.ndarray]]
    ) -> Tensor:
        """Each text's logits, averaged over its scanpaths."""
        logits = self._read(states, texts, self._stack(scanpaths))
        return torch.stack([own.mean(dim=0) for own in logits.split([len(s) for s in scanpaths])])

    def scanpaths(self, texts: Sequence[Tokenised], seed: int) -> list[list[np.ndarray]]:
        """Each text's scanpaths. They depend on the seed and on that text alone."""
        if self.arm == "left-to-right":
            return [[np.arange(len(text.words))] for text in texts]
        if self.arm == "shuffled":
            return [list(_orders(text, self.n, len(text.words), seed)) for text in texts]
        if self.arm != "real":
            return self._generated(texts, seed)
        stand_ins = iter(self._generated([text for text in texts if not text.recorded], seed))
        return [
            [text.recorded[i] for i in _orders(text, 1, len(text.recorded), seed)[0, : self.n]]
            or next(stand_ins)
            for text in texts
        ]

    def _generated(self, texts: Sequence[Tokenised], seed: int) -> list[list[np.ndarray]]:
        if not texts:
            return []
        if self.core is None:
            warnings.warn(
                "This classifier learnt from recorded scanpaths. Texts without any are read along "
                "synthetic ones from a bundled generator.",
                stacklevel=2,
            )
            self.core = GeneratorModel.load(self.stand_in, self.encoder.device)
        sampled = self.core.sample([(text.words, text.language) for text in texts], self.n, seed)
        return [[path.words for path in own] for own in sampled]

    def _draw(self, texts: Sequence[Tokenised], seed: int) -> ScanpathBatch:
        if self.core is None:
            return self._stack([own[: self.n_in_training] for own in self.scanpaths(texts, seed)])
        words = [text.words for text in texts]
        vectors = self.core.vectors(words, [text.language for text in texts])
        keys = random_numbers.keys_for(words, self.n_in_training, seed)
        paths, shares = for_training(self.core.network, vectors, keys, learns=self.arm != "frozen")
        owner = torch.arange(len(paths), device=paths.device) // self.n_in_training
        return ScanpathBatch(owner, paths, shares)

    def _encode(self, texts: Sequence[Tokenised], *, states: bool) -> Any:
        inputs = padded([text.inputs for text in texts], self.tokenizer.pad_token_id)
        inputs = {key: value.to(self.encoder.device) for key, value in inputs.items()}
        return self.encoder(**inputs, output_hidden_states=states and self.plain)

    def _stack(self, scanpaths: Sequence[Sequence[np.ndarray]]) -> ScanpathBatch:
        device = self.encoder.device
        owner = torch.tensor([row for row, own in enumerate(scanpaths) for _ in own], device=device)
        return ScanpathBatch(owner, padded_paths([p for own in scanpaths for p in own], device))

    def _read(self, states: Tensor, texts: Sequence[Tokenised], paths: ScanpathBatch) -> Tensor:
        assert self.reader is not None
        tokens = pad_sequence([torch.from_numpy(text.tokens) for text in texts], batch_first=True)
        logits: Tensor = self.reader(states, tokens.to(states.device), *paths)
        return logits


def _orders(text: Tokenised, n: int, size: int, seed: int) -> np.ndarray:
    """`n` random orders of `size` things."""
    return random_numbers.uniform(
        random_numbers.keys_for([text.words], n, seed), 0, np.arange(size)
    ).argsort()
