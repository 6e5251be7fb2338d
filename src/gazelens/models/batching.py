"""Batches of texts of similar length, so that little of them is padding."""

from collections.abc import Sequence

import torch
from torch import Tensor

# Tokens in a batch. On a CPU, larger batches fall out of the cache and are no faster.
CPU_BATCH, GPU_BATCH = 768, 4096


def by_budget(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Places in `lengths`, longest first, in batches that fill at most `budget` once padded.

    >>> by_budget([2, 9, 3, 4], 8)
    [[1], [3, 2], [0]]
    """
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    batches, done = [], 0
    while done < len(order):
        batches.append(order[done : done + max(1, budget // lengths[order[done]])])
        done += len(batches[-1])
    return batches


def padded(rows: Sequence[dict[str, list[int]]], pad: int | None) -> dict[str, Tensor]:
    """A model's inputs, padded on the right whatever the tokenizer prefers. `pad` is a token."""
    inputs = {}
    for key in rows[0]:
        longest, fill = max(len(row[key]) for row in rows), (pad or 0) if key == "input_ids" else 0
        inputs[key] = torch.tensor([row[key] + [fill] * (longest - len(row[key])) for row in rows])
    return inputs
