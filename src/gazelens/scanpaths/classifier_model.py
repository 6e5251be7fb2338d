"""The whole classifier: an encoder, a source of scanpaths, and the GRU that follows them."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from gazelens.models.batching import batches_by_length, padded
from gazelens.progress import track
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.gru import ScanpathGru
from gazelens.scanpaths.network import padded_paths
from gazelens.scanpaths.random_numbers import scanpath_keys, uniform
from gazelens.scanpaths.sampling import ScanpathBatch, sample_for_training
from gazelens.scanpaths.tokens import Tokenised, padded_word_tokens

ARMS = {
    "joint": "scanpaths from a generator that was trained along with it",
    "frozen": "scanpaths from a frozen generator",
    "untrained": "scanpaths from a generator that started untrained",
    "real": "recorded scanpaths",
    "left-to-right": "every word once, from first to last",
    "shuffled": "every word once, in a random order",
    "none": "the text alone",
}
"""The experimental conditions: where a classifier's scanpaths come from."""
GENERATOR_ARMS = ("joint", "frozen", "untrained")
CPU_BUDGET, GPU_BUDGET = 2048, 16_384
"""Padded tokens in one pass. With a base-size encoder, training then stays well under 8 GB."""


class HeadOutput(NamedTuple):
    logits: Tensor
    """A row for each text or for each scanpath."""
    text_index: Tensor
    """The text of each row."""


class ClassifierModel(nn.Module):
    """A text classifier in one of the `ARMS`.

    Attributes:
        n: Scanpaths for each text.
        plain: Whether the encoder has a classification head, which alone makes the predictions.
        reader: The GRU that reads along scanpaths. Its name is a key in saved checkpoints.
        generator: The network of `generator_model`, as a submodule so that it can be trained.
        fallback_generator: The bundled one that reads texts without recordings, in the arm `real`.
    """

    def __init__(
        self,
        encoder: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        n_outputs: int,
        *,
        arm: str,
        n: int,
        plain: bool,
        generator: GeneratorModel | None,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.tokenizer = tokenizer
        self.arm = arm
        self.n = self.n_in_training = n
        self.plain = plain
        self.generator_model = generator
        self.fallback_generator = "default"
        self.reader = None if arm == "none" else ScanpathGru(encoder.config.hidden_size, n_outputs)
        self.generator = generator.network.requires_grad_(arm != "frozen") if generator else None

    @property
    def token_budget(self) -> int:
        return CPU_BUDGET if self.encoder.device.type == "cpu" else GPU_BUDGET

    def forward(self, texts: Sequence[Tokenised], seed: int) -> list[HeadOutput]:
        """For training: the output of the encoder's head, of the GRU, or of both."""
        output = self._encode(texts, output_hidden_states=self.plain and self.reader is not None)
        heads = []
        if self.plain:
            text_index = torch.arange(len(texts), device=self.encoder.device)
            heads.append(HeadOutput(output.logits.float(), text_index))
        if self.reader is not None:
            encoder_states = output.hidden_states[-1] if self.plain else output.last_hidden_state
            # Only the encoder runs in mixed precision. Long recurrences need the full one.
            with torch.autocast(encoder_states.device.type, enabled=False):
                scanpaths = self._training_scanpaths(texts, seed)
                logits = self._gru_logits(encoder_states.float(), texts, scanpaths)
            heads.append(HeadOutput(logits, scanpaths.text_index))
        return heads

    @torch.no_grad()
    def predict(self, texts: Sequence[Tokenised], seed: int) -> Tensor:
        """Logits as (text, output)."""
        self.eval()
        scanpaths = [] if self.plain else self.scanpaths(texts, seed)
        batches = batches_by_length([len(text) for text in texts], self.token_budget)
        logits_of: dict[int, Tensor] = {}
        for indices in track(batches, "Predicting"):
            batch = [texts[index] for index in indices]
            output = self._encode(batch, output_hidden_states=False)
            if self.plain:
                logits = output.logits
            else:
                batch_scanpaths = [scanpaths[index] for index in indices]
                logits = self.read_along(output.last_hidden_state, batch, batch_scanpaths)
            logits_of.update(zip(indices, logits.cpu(), strict=True))
        return torch.stack([logits_of[index] for index in range(len(texts))])

    def read_along(
        self, states: Tensor, texts: Sequence[Tokenised], scanpaths: Sequence[Sequence[np.ndarray]]
    ) -> Tensor:
        """Each text's logits from the encoder's `states`, averaged over its scanpaths."""
        logits = self._gru_logits(states, texts, self._as_batch(scanpaths))
        by_text = logits.split([len(paths) for paths in scanpaths])
        return torch.stack([text_logits.mean(dim=0) for text_logits in by_text])

    def scanpaths(self, texts: Sequence[Tokenised], seed: int) -> list[list[np.ndarray]]:
        """Each text's scanpaths. They depend on the seed and on that text alone."""
        if self.arm == "left-to-right":
            return [[np.arange(len(text.words))] for text in texts]
        if self.arm == "shuffled":
            return [list(_permutations(text, self.n, len(text.words), seed)) for text in texts]
        if self.arm == "real":
            return self._recorded_scanpaths(texts, seed)
        return self._generated_scanpaths(texts, seed)

    def _recorded_scanpaths(self, texts: Sequence[Tokenised], seed: int) -> list[list[np.ndarray]]:
        """Up to `n` of each text's recordings, or generated scanpaths if it has none."""
        unrecorded = [text for text in texts if not text.recorded]
        generated = iter(self._generated_scanpaths(unrecorded, seed))
        scanpaths = []
        for text in texts:
            if text.recorded:
                (order,) = _permutations(text, 1, len(text.recorded), seed)
                scanpaths.append([text.recorded[index] for index in order[: self.n]])
            else:
                scanpaths.append(next(generated))
        return scanpaths

    def _generated_scanpaths(self, texts: Sequence[Tokenised], seed: int) -> list[list[np.ndarray]]:
        if not texts:
            return []
        if self.generator_model is None:
            warnings.warn(
                "This classifier learnt from recorded scanpaths. Texts without any are read along "
                "synthetic ones from a bundled generator.",
                stacklevel=2,
            )
            self.generator_model = GeneratorModel.load(self.fallback_generator, self.encoder.device)
        words_and_languages = [(text.words, text.language) for text in texts]
        sampled = self.generator_model.sample(words_and_languages, self.n, seed)
        return [[path.words for path in paths] for paths in sampled]

    def _training_scanpaths(self, texts: Sequence[Tokenised], seed: int) -> ScanpathBatch:
        generator, n = self.generator_model, self.n_in_training
        if generator is None:
            return self._as_batch([paths[:n] for paths in self.scanpaths(texts, seed)])
        words = [text.words for text in texts]
        vectors = generator.vectors(words, [text.language for text in texts])
        noise_keys = scanpath_keys(words, n, seed)
        relax = self.arm != "frozen"
        return sample_for_training(generator.network, vectors, noise_keys, relax=relax)

    def _encode(self, texts: Sequence[Tokenised], *, output_hidden_states: bool) -> Any:
        inputs = padded([text.inputs for text in texts], self.tokenizer.pad_token_id)
        inputs = {key: value.to(self.encoder.device) for key, value in inputs.items()}
        return self.encoder(**inputs, output_hidden_states=output_hidden_states)

    def _as_batch(self, scanpaths: Sequence[Sequence[np.ndarray]]) -> ScanpathBatch:
        device = self.encoder.device
        text_index = [index for index, paths in enumerate(scanpaths) for _ in paths]
        all_paths = [path for paths in scanpaths for path in paths]
        return ScanpathBatch(
            torch.tensor(text_index, device=device), padded_paths(all_paths, device)
        )

    def _gru_logits(
        self, encoder_states: Tensor, texts: Sequence[Tokenised], scanpaths: ScanpathBatch
    ) -> Tensor:
        assert self.reader is not None
        word_tokens = padded_word_tokens(texts).to(encoder_states.device)
        logits: Tensor = self.reader(encoder_states, word_tokens, *scanpaths)
        return logits


def _permutations(text: Tokenised, n: int, size: int, seed: int) -> np.ndarray:
    """`n` random permutations of `range(size)`, which depend on the text and the seed alone."""
    return uniform(scanpath_keys([text.words], n, seed), 0, np.arange(size)).argsort()
