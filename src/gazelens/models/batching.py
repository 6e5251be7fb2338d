"""Batches of texts of similar length, so that little of them is padding."""

from collections.abc import Sequence

import torch
from torch import Tensor

# Tokens in a batch. On a CPU, larger batches fall out of the cache and are no faster.
CPU_BATCH, GPU_BATCH = 768, 4096


def batches_by_length(lengths: Sequence[int], budget: int, *, pad: bool = True) -> list[list[int]]:
    """Indices of `lengths`, longest first, in batches that fill at most `budget` once padded.

    Without `pad`, all in a batch are equally long.

    >>> batches_by_length([2, 9, 3, 4], 8)
    [[1], [3, 2], [0]]
    """
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    batches = []
    start = 0
    while start < len(order):
        size = max(1, budget // lengths[order[start]])
        batch = order[start : start + size]
        batches.append([index for index in batch if pad or lengths[index] == lengths[batch[0]]])
        start += len(batches[-1])
    return batches


def padded(rows: Sequence[dict[str, list[int]]], pad: int | None) -> dict[str, Tensor]:
    """A model's inputs, padded on the right whatever the tokenizer prefers. `pad` is a token."""
    inputs = {}
    for key in rows[0]:
        longest = max(len(row[key]) for row in rows)
        fill = pad if key == "input_ids" and pad is not None else 0
        inputs[key] = torch.tensor([row[key] + [fill] * (longest - len(row[key])) for row in rows])
    return inputs
