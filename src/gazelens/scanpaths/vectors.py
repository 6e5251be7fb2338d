"""Words to vectors, by a frozen encoder."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazelens.models.loading import load_encoder, token_limit
from gazelens.study.words import Words, word_of_tokens

# Short windows keep the encoder's position embeddings within the range of training.
WINDOW_TOKENS = 192
CACHE_BYTES = 1 << 31
GPU_BATCH = 64
_TYPICAL_LOG_LENGTH = 1.5


class _TokenWindow(NamedTuple):
    text: Words
    input_ids: list[int]
    kept: slice
    """The tokens whose states are used. The others are context."""
    words: list[int]
    """The word of each kept token."""


class WordVectors:
    """For each word: its tokens' states summed, their input embeddings summed, and its length.

    Results are kept, up to `CACHE_BYTES`, so that later epochs do not run the encoder.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        self.name = name
        self.encoder, self.tokenizer = load_encoder(name)
        self.encoder.to(device).eval().requires_grad_(False)
        self.widths = (
            self.encoder.config.hidden_size,
            self.encoder.get_input_embeddings().embedding_dim,
        )
        self._window_tokens = min(WINDOW_TOKENS, token_limit(self.encoder, self.tokenizer))
        self._cache: dict[Words, Tensor] = {}
        self._cached_bytes = 0

    def __call__(
        self, texts: Sequence[Words], _languages: Sequence[str] | None = None
    ) -> list[Tensor]:
        new = self._encode([text for text in dict.fromkeys(texts) if text not in self._cache])
        for text, vectors in new.items():
            if self._cached_bytes + vectors.nbytes <= CACHE_BYTES:
                self._cache[text] = vectors
                self._cached_bytes += vectors.nbytes
        return [new[text] if text in new else self._cache[text] for text in texts]

    def clear_cache(self) -> None:
        self._cache = {}
        self._cached_bytes = 0

    def _encode(self, texts: list[Words]) -> dict[Words, Tensor]:
        if not texts:
            return {}
        vectors = {text: torch.zeros(len(text), sum(self.widths) + 1) for text in texts}
        for text in texts:
            word_lengths = torch.tensor([len(word) for word in text])
            vectors[text][:, -1] = word_lengths.log() - _TYPICAL_LOG_LENGTH

        # Rounding depends on what shares a batch. So on a CPU, each window has a thread to itself.
        on_cpu = self.encoder.device.type == "cpu"
        batches = self._batches(texts, 1 if on_cpu else GPU_BATCH)
        threads = torch.get_num_threads()
        with ThreadPoolExecutor(
            threads if on_cpu else 1, initializer=torch.set_num_threads, initargs=(1,)
        ) as pool:
            for batch, outputs in zip(batches, pool.map(self._token_vectors, batches), strict=True):
                for window, token_vectors in zip(batch, outputs, strict=True):
                    word_sums = vectors[window.text][:, :-1]
                    word_sums.index_add_(0, torch.tensor(window.words), token_vectors[window.kept])
        torch.set_num_threads(threads)
        return vectors

    def _batches(self, texts: list[Words], batch_size: int) -> list[list[_TokenWindow]]:
        """All the texts' windows. Those in a batch are equally long, so none is padded."""
        by_length = defaultdict(list)
        for text in texts:
            for window in self._windows(text):
                by_length[len(window.input_ids)].append(window)
        return [
            windows[first : first + batch_size]
            for _, windows in sorted(by_length.items())
            for first in range(0, len(windows), batch_size)
        ]

    @torch.no_grad()
    def _token_vectors(self, batch: list[_TokenWindow]) -> Tensor:
        ids = torch.tensor([window.input_ids for window in batch], device=self.encoder.device)
        states = self.encoder(ids, attention_mask=torch.ones_like(ids)).last_hidden_state
        return torch.cat([states, self.encoder.get_input_embeddings()(ids)], dim=-1).cpu()

    def _windows(self, text: Words) -> list[_TokenWindow]:
        """One window for a short text; for a long one, overlapping windows whose middles count."""
        encoding = self.tokenizer(
            " ".join(text), return_offsets_mapping=True, split_special_tokens=True, verbose=False
        )
        positions = [
            i for i, sequence in enumerate(encoding.sequence_ids()) if sequence is not None
        ]
        if not positions:
            return []
        start, stop = positions[0], positions[-1] + 1
        ids = encoding["input_ids"]
        prefix, text_ids, suffix = ids[:start], ids[start:stop], ids[stop:]

        word_lengths = np.array([len(word) for word in text])
        word_ends = (word_lengths + 1).cumsum() - 1  # A space follows each word.
        spans = np.stack([word_ends - word_lengths, word_ends], axis=1)
        word_of_token = word_of_tokens(spans, encoding["offset_mapping"][start:stop]).tolist()

        n_tokens = len(positions)
        n_special = len(ids) - n_tokens
        width = min(self._window_tokens - n_special, n_tokens)
        stride = width if width == n_tokens else width // 2
        left_context = (width - stride) // 2
        windows = []
        for first_kept in range(0, n_tokens, stride):
            first = min(max(first_kept - left_context, 0), n_tokens - width)
            input_ids = prefix + text_ids[first : first + width] + suffix
            words = word_of_token[first_kept : first_kept + stride]
            offset = len(prefix) + first_kept - first
            windows.append(_TokenWindow(text, input_ids, slice(offset, offset + len(words)), words))
        return windows
