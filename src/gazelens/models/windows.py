"""Cut a tokenized text into windows that fit a model, and find an answer in one."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import BatchEncoding, PreTrainedTokenizerBase

from gazelens.errors import GazelensError
from gazelens.study.languages import UNKNOWN
from gazelens.study.words import as_array

# All in tokens.
WINDOW = 384
OVERLAP = 128
LONGEST_ANSWER = 30

Target = tuple[int, ...]
"""A span's first and last token in its window, a class, or the ids of a written answer."""


@dataclass(frozen=True)
class Window:
    """As much of a text as the model takes at once, with its question or prompt."""

    inputs: dict[str, list[int]]
    context: slice
    """Where the text's tokens are among the window's."""
    first: int
    """How many of the text's tokens come before this window."""
    parts: tuple[str, ...]
    """The question, if there is one, and the whole text."""
    part_of: list[int | None]
    """For each token, the index of its part. None for special tokens and a prompt's."""
    spans: NDArray[np.int64]
    """For each token, its characters within that part."""
    target: Target = ()
    """What is to be explained. Empty while that is left to the model's prediction."""
    is_pair: bool = False
    """Whether the `parts` are the two halves of the text, with special tokens between them."""
    language: str = UNKNOWN
    """The text's. A model that generates its own gaze depends on it."""

    @property
    def text_tokens(self) -> slice | list[int]:
        """An index of the tokens that get scores."""
        if self.is_pair:
            return [token for token, part in enumerate(self.part_of) if part is not None]
        return self.context

    @property
    def offsets(self) -> NDArray[np.int64]:
        """The character spans of the text's tokens in this window."""
        if not self.is_pair:
            return self.spans[self.context]
        shifts = [len(self.parts[0]) if part == 1 else 0 for part in self.part_of]
        return np.asarray((self.spans + np.array(shifts)[:, None])[self.text_tokens])

    def __len__(self) -> int:
        return len(self.inputs["input_ids"])


def cut_windows(
    tokenizer: PreTrainedTokenizerBase, limit: int, text: str, question: str | None
) -> list[Window]:
    """Equally long windows that cover the whole text, each with the whole question."""
    parts = (question, text) if question else (text,)
    encoded, spans = encode(tokenizer, *parts)
    part_of = encoded.sequence_ids()
    text_tokens = [i for i, part in enumerate(part_of) if part == len(parts) - 1]
    if not text_tokens:
        raise GazelensError("the text has no tokens")
    start, stop = text_tokens[0], text_tokens[-1] + 1
    size = min(WINDOW, limit)
    other_tokens = len(spans) - len(text_tokens)
    room = min(size - other_tokens, len(text_tokens))
    if room < min(len(text_tokens), size // 8):
        raise GazelensError(
            f"the question leaves too little room for the text in the model's window of {size} "
            "tokens"
        )

    step = room - min(OVERLAP, room // 2)
    last_first = len(text_tokens) - room
    firsts = [min(n * step, last_first) for n in range(math.ceil(last_first / step) + 1)]
    windows = []
    for first in firsts:
        kept = [
            *range(start),
            *range(start + first, start + first + room),
            *range(stop, len(spans)),
        ]
        inputs = {key: [values[token] for token in kept] for key, values in encoded.items()}
        kept_parts = [part_of[token] for token in kept]
        windows.append(
            Window(inputs, slice(start, start + room), first, parts, kept_parts, spans[kept])
        )
    return windows


def pair_window(
    tokenizer: PreTrainedTokenizerBase, limit: int, text: str, pair_start: int
) -> Window:
    """A pair, such as a premise and a hypothesis, whose texts are both explained."""
    encoded, spans = encode(tokenizer, text[:pair_start].rstrip(), text[pair_start:])
    part_of = encoded.sequence_ids()
    text_tokens = [token for token, part in enumerate(part_of) if part is not None]
    if not {0, 1} <= set(part_of):
        raise GazelensError("one text of the pair has no tokens")
    if len(part_of) > limit:
        raise GazelensError(f"the pair of texts is longer than the model's limit of {limit} tokens")
    parts = text[:pair_start], text[pair_start:]
    context = slice(text_tokens[0], text_tokens[-1] + 1)
    return Window(dict(encoded), context, 0, parts, part_of, spans, is_pair=True)


def encode(
    tokenizer: PreTrainedTokenizerBase,
    *parts: str,
    add_special_tokens: bool = True,
    split_special_tokens: bool = True,
) -> tuple[BatchEncoding, NDArray[np.int64]]:
    """A model's inputs for a whole text or pair, and each token's characters within its part."""
    encoded: BatchEncoding = tokenizer(
        *parts,
        add_special_tokens=add_special_tokens,
        split_special_tokens=split_special_tokens,
        return_offsets_mapping=True,
        return_attention_mask=True,
        truncation=False,
        verbose=False,
    )
    return encoded, as_array(encoded.pop("offset_mapping"))


def best_span(logits: Tensor, context: slice) -> tuple[int, int]:
    """The first and last token of the likeliest answer, from logits of (token, start or end)."""
    starts, ends = logits[context].unbind(dim=-1)
    allowed = torch.ones(len(starts), len(ends), dtype=torch.bool).triu().tril(LONGEST_ANSWER - 1)
    best = (starts[:, None] + ends).masked_fill(~allowed, -torch.inf).argmax()
    first, last = divmod(int(best), len(ends))
    return context.start + first, context.start + last
