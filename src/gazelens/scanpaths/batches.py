"""Tokenised texts as the arguments of a `ScanpathModel`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gazelens.models.batching import padded
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.random_numbers import text_keys
from gazelens.scanpaths.tokens import Tokenised

CPU_BUDGET, GPU_BUDGET = 2048, 16_384
"""Padded tokens in one pass. With a base-size encoder, training then stays well under 8 GB."""
GRU_BUDGET = 16_384
"""Padded tokens in one pass of the GRU in prediction, which needs much less memory per token."""


def token_budget(device: torch.device) -> int:
    return CPU_BUDGET if device.type == "cpu" else GPU_BUDGET


def collate(
    texts: Sequence[Tokenised], pad_token: int | None, seed: int, vectors: Sequence[Tensor] = ()
) -> dict[str, Any]:
    """The encoder's arguments and the head's."""
    return padded([text.inputs for text in texts], pad_token) | head_inputs(texts, seed, vectors)


def head_inputs(
    texts: Sequence[Tokenised], seed: int, vectors: Sequence[Tensor] = ()
) -> dict[str, Any]:
    """The head's arguments. With each text's word `vectors`, it generates its own scanpaths."""
    word_tokens = [torch.from_numpy(text.word_tokens) for text in texts]
    keys = text_keys([text.words for text in texts], seed)
    inputs: dict[str, Any] = {
        "word_tokens": pad_sequence(word_tokens, batch_first=True),
        # Few of torch's operations take unsigned integers, so the same bits travel as signed ones.
        "text_keys": torch.from_numpy(keys.view(np.int64).copy()),
    }
    if vectors:
        inputs["word_vectors"] = pad_sequence(list(vectors), batch_first=True)
    elif any(text.scanpaths for text in texts):
        inputs["scanpaths"] = [text.scanpaths for text in texts]
    if any(text.times is not None for text in texts):
        inputs["word_times"] = _padded_times(texts)
    return inputs


def _padded_times(texts: Sequence[Tokenised]) -> Tensor:
    """(text, word), with NaN wherever there is no time."""
    times = np.full((len(texts), max(len(text.words) for text in texts)), np.nan, np.float32)
    for row, text in zip(times, texts, strict=True):
        if text.times is not None:
            row[: len(text.times)] = text.times
    return torch.from_numpy(times)


def word_vectors(generator: GeneratorModel | None, texts: Sequence[Tokenised]) -> list[Tensor]:
    """The generator's input vectors for each text's words, or an empty list without a generator."""
    if generator is None:
        return []
    return generator.vectors([text.words for text in texts], [text.language for text in texts])
