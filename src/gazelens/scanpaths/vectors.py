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

# Short windows keep the encoder's own position embeddings within the range of training.
WINDOW = 192
CACHE_BYTES = 1 << 31
GPU_BATCH = 64


class _Piece(NamedTuple):
    text: Words
    ids: list[int]
    kept: slice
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
        self._window = min(WINDOW, token_limit(self.encoder, self.tokenizer))
        self._cache: dict[Words, Tensor] = {}
        self._bytes = 0

    def __call__(
        self, texts: Sequence[Words], _languages: Sequence[str] | None = None
    ) -> list[Tensor]:
        new = self._encode([text for text in dict.fromkeys(texts) if text not in self._cache])
        for text, vectors in new.items():
            if self._bytes + vectors.nbytes <= CACHE_BYTES:
                self._cache[text] = vectors
                self._bytes += vectors.nbytes
        return [new[text] if text in new else self._cache[text] for text in texts]

    def forget(self) -> None:
        self._cache, self._bytes = {}, 0

    def _encode(self, texts: list[Words]) -> dict[Words, Tensor]:
        if not texts:
            return {}
        found = {text: torch.zeros(len(text), sum(self.widths) + 1) for text in texts}
        by_length = defaultdict(list)
        for text in texts:
            found[text][:, -1] = torch.tensor([len(word) for word in text]).log() - 1.5
            for piece in self._pieces(text):
                by_length[len(piece.ids)].append(piece)

        # Rounding depends on what shares a batch. So on a CPU, each piece has a core to itself.
        threads, on_cpu = torch.get_num_threads(), self.encoder.device.type == "cpu"
        size = 1 if on_cpu else GPU_BATCH
        batches = [
            pieces[first : first + size]
            for _, pieces in sorted(by_length.items())
            for first in range(0, len(pieces), size)
        ]
        with ThreadPoolExecutor(threads if on_cpu else 1, "", torch.set_num_threads, (1,)) as pool:
            for batch, tokens in zip(batches, pool.map(self._tokens, batches), strict=True):
                for piece, own in zip(batch, tokens, strict=True):
                    words = torch.tensor(piece.words)
                    found[piece.text][:, :-1].index_add_(0, words, own[piece.kept])
        torch.set_num_threads(threads)
        return found

    @torch.no_grad()
    def _tokens(self, batch: list[_Piece]) -> Tensor:
        ids = torch.tensor([piece.ids for piece in batch], device=self.encoder.device)
        states = self.encoder(ids, attention_mask=torch.ones_like(ids)).last_hidden_state
        return torch.cat([states, self.encoder.get_input_embeddings()(ids)], dim=-1).cpu()

    def _pieces(self, text: Words) -> list[_Piece]:
        """One window for a short text; for a long one, overlapping windows whose middles count."""
        encoded = self.tokenizer(
            " ".join(text), return_offsets_mapping=True, split_special_tokens=True, verbose=False
        )
        own = [place for place, part in enumerate(encoded.sequence_ids()) if part is not None]
        if not own:
            return []
        ids, start, stop = encoded["input_ids"], own[0], own[-1] + 1
        lengths = np.array([len(word) for word in text])
        ends = (lengths + 1).cumsum() - 1
        spans = np.stack([ends - lengths, ends], axis=1)
        words = word_of_tokens(spans, encoded["offset_mapping"][start:stop]).tolist()

        room = min(self._window - (len(ids) - len(own)), len(own))
        step = room if room == len(own) else room // 2
        pieces = []
        for core in range(0, len(own), step):
            first = min(max(core - (room - step) // 2, 0), len(own) - room)
            window = ids[:start] + ids[start + first : start + first + room] + ids[stop:]
            kept, place = words[core : core + step], start + core - first
            pieces.append(_Piece(text, window, slice(place, place + len(kept)), kept))
        return pieces
