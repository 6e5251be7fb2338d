"""A frozen encoder, whose states are computed once and then looked up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from gazelens.models.batching import batches_by_length, padded
from gazelens.progress import track
from gazelens.scanpaths.batches import CPU_BUDGET
from gazelens.scanpaths.tokens import Tokenised

WORD_COMPONENTS, SUMMARY_COMPONENTS = 64, 256
"""How many principal components are kept of a word's state, and of a text's summary."""
_DROPOUT = 0.2
_STATES_FILE, _TEXTS_FILE = "states.safetensors", "texts.json"

Parts = tuple[str, ...]
"""A text, or the two of a pair."""


@dataclass
class CachedStates:
    """An encoder's states, reduced to their principal components."""

    states: Tensor
    """(row, feature). Each text has a row for the mean of its tokens, then a row for each word."""
    text_of_row: Tensor
    summaries: Tensor
    """(text, feature): made from the first token's state and the mean of all tokens' states."""


class CachedEncoder(nn.Module):
    """Replaces the encoder of a `ScanpathModel`. Only its linear model of each text is trained."""

    device = torch.device("cpu")

    def __init__(self, cache: CachedStates, n_outputs: int) -> None:
        super().__init__()
        self._cache = cache
        self.hidden_size = cache.states.shape[1]
        self.dropout = nn.Dropout(_DROPOUT)
        self.linear = nn.Linear(cache.summaries.shape[1], n_outputs)
        nn.init.zeros_(self.linear.weight)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The states in these rows of the cache, and the linear model's logits for each text."""
        summaries = self._cache.summaries[self._cache.text_of_row[rows[:, 0]]]
        logits = self.linear(self.dropout(summaries)) / 2
        return nn.functional.embedding(rows, self._cache.states), logits


@torch.no_grad()
def cache_states(
    encoder: PreTrainedModel, pad_token: int | None, texts: Sequence[Tokenised]
) -> tuple[CachedStates, list[Tokenised]]:
    """The cache, and the texts with its rows as their tokens.

    No label is used, so all folds of a cross-validation can share the result.
    """
    encoder.eval()
    summary_of, states_of = {}, {}
    batches = batches_by_length([len(text) for text in texts], CPU_BUDGET)
    for indices in track(batches, "Encoding texts"):
        inputs = padded([texts[index].inputs for index in indices], pad_token)
        output = encoder(**{key: value.to(encoder.device) for key, value in inputs.items()})
        for index, states in zip(indices, output.last_hidden_state.float().cpu(), strict=True):
            text = texts[index]
            text_mean = states[: len(text)].mean(dim=0)
            word_means = [states[first : first + n].mean(dim=0) for first, n in text.word_tokens]
            summary_of[index] = torch.cat([states[0], text_mean])
            states_of[index] = torch.stack([text_mean, *word_means])

    order = range(len(texts))
    sizes = [len(states_of[index]) for index in order]
    cache = CachedStates(
        _principal_components(torch.cat([states_of[index] for index in order]), WORD_COMPONENTS),
        torch.repeat_interleave(torch.tensor(sizes)),
        _principal_components(torch.stack([summary_of[i] for i in order]), SUMMARY_COMPONENTS),
    )
    rows = torch.arange(sum(sizes)).split(sizes)
    return cache, [_with_rows(text, own.tolist()) for text, own in zip(texts, rows, strict=True)]


class _StoredText(msgspec.Struct, array_like=True):
    parts: Parts
    words: tuple[str, ...]
    spans: list[list[int]]
    language: str
    first_row: int


def save_states(folder: Path, cache: CachedStates, texts: Mapping[Parts, Tokenised]) -> None:
    """Write what `cache_states` returned into a new folder."""
    folder.mkdir()
    (folder / _STATES_FILE).write_bytes(safetensors.torch.save(vars(cache)))
    stored = [
        _StoredText(parts, t.words, t.spans.tolist(), t.language, t.inputs["input_ids"][0])
        for parts, t in texts.items()
    ]
    (folder / _TEXTS_FILE).write_bytes(msgspec.json.encode(stored))


def load_states(folder: Path, wanted: Sequence[Parts]) -> tuple[CachedStates, list[Tokenised]]:
    """The cache that `save_states` wrote, and some of its texts."""
    stored = msgspec.json.decode((folder / _TEXTS_FILE).read_bytes(), type=list[_StoredText])
    by_parts = {text.parts: text for text in stored}
    texts = []
    for text in (by_parts[parts] for parts in wanted):
        spans = np.array(text.spans, dtype=np.int64).reshape(-1, 2)
        bare = Tokenised({}, text.words, spans[:0], spans, language=text.language)
        texts.append(_with_rows(bare, [text.first_row + row for row in range(len(text.words) + 1)]))
    return CachedStates(**safetensors.torch.load_file(folder / _STATES_FILE)), texts


def _with_rows(text: Tokenised, rows: list[int]) -> Tokenised:
    """Each word becomes one token, and the text's mean is the token before them."""
    first_tokens = np.arange(1, len(rows))
    word_tokens = np.column_stack([first_tokens, np.ones_like(first_tokens)])
    return replace(text, inputs={"input_ids": rows}, word_tokens=word_tokens)


def _principal_components(rows: Tensor, n_components: int) -> Tensor:
    """The leading principal components, scaled so that together they have a variance of 1."""
    rows = (rows - rows.mean(dim=0)) / (rows.std(dim=0, correction=0) + 1e-6)
    axes = torch.linalg.eigh((rows.T @ rows).double()).eigenvectors[:, -n_components:].float()
    components: Tensor = rows @ axes
    return components / components.std().clamp(min=1e-6)
