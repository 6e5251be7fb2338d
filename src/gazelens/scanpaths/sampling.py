"""Draw scanpaths from the network, and let a task's gradient reach it."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazelens.gaze.sequences import most_fixations
from gazelens.scanpaths import random_numbers
from gazelens.scanpaths.network import EncodedTexts, FixationHistory, ScanpathNetwork

TEMPERATURE = 0.5
CPU_STRIDE, GPU_STRIDE = 1, 8
"""Steps between two looks at which scanpaths have ended. Each look has to wait for the GPU."""


class SampledScanpaths(NamedTuple):
    """Scanpaths as (scanpath, fixation), padded with word -1."""

    paths: Tensor
    durations: Tensor


def exact_copy(network: ScanpathNetwork) -> ScanpathNetwork:
    """A copy for sampling. On a CPU it has double precision, lest rounding tip a close move."""
    twin = copy.deepcopy(network).eval().requires_grad_(False)
    # `to` also lays the copied LSTMs' weights side by side again, as cuDNN needs them.
    return twin.to(torch.float64 if twin.start.is_cpu else torch.float32)


@torch.no_grad()
def draw(
    network: ScanpathNetwork, page: EncodedTexts, keys: random_numbers.NoiseKeys
) -> SampledScanpaths:
    """Equally many scanpaths for each text, one for each key. Finished ones leave the batch."""
    device, words = page.sizes.device, page.keys.shape[1]
    stride = CPU_STRIDE if page.sizes.is_cpu else GPU_STRIDE
    rows = torch.arange(len(keys), device=device)
    text = rows // (len(keys) // len(page.sizes))
    limit = most_fixations(page.sizes)
    paths = torch.full((len(keys), int(limit.max()) + stride), -1, device=device)
    # A step tells how long the fixation before it lasts, so column 0 belongs to none.
    durations = page.keys.new_zeros(paths.shape)

    word = torch.full((len(keys), 1), -1, device=device)
    unvisited = torch.zeros(len(keys), 1, words, dtype=torch.bool, device=device)
    trail, going = FixationHistory(text[:, None], word, word, word, unvisited), word < 0
    state = network.first_state(len(keys))
    first = 0
    while len(keys):
        lots = np.tile(keys, stride), np.arange(first, first + stride).repeat(len(keys))
        for_moves, for_durations = (
            torch.from_numpy(noise).to(page.keys).unflatten(0, (stride, -1))
            for noise in (random_numbers.gumbel(*lots, words + 1), random_numbers.normal(*lots))
        )
        for ahead in range(stride):
            step = first + ahead
            outlook, state = network.step(page, trail, state)
            mean, log_spread = outlook.duration.unbind(dim=1)
            durations[rows, step] = (mean + log_spread.exp() * for_durations[ahead]).exp()
            word = (outlook.logits + for_moves[ahead]).argmax(dim=1, keepdim=True) - 1
            going &= (word >= 0) & (step < limit[trail.text])
            paths[rows, step] = word.masked_fill(~going, -1)[:, 0]
            visited = trail.visited.scatter(2, word.clamp(min=0)[..., None], True)
            trail = FixationHistory(
                trail.text, word, trail.word, trail.furthest.maximum(word), visited
            )
        first += stride
        if len(left := going[:, 0].nonzero()[:, 0]) < len(keys):
            rows, going, keys = rows[left], going[left], keys[left.cpu().numpy()]
            trail = FixationHistory(*(column[left] for column in trail))
            state = [tuple(part[left] for part in parts) for parts in state]

    paths = paths[:, : int((paths >= 0).sum(dim=1).max())]
    return SampledScanpaths(paths, durations[:, 1 : paths.shape[1] + 1].masked_fill(paths < 0, 0))


def relaxed(
    network: ScanpathNetwork, page: EncodedTexts, keys: random_numbers.NoiseKeys, paths: Tensor
) -> Tensor:
    """The Gumbel-softmax behind each fixation of drawn `paths`, as (scanpath, fixation, word).

    The scanpaths are followed again, now with gradients and all steps at once, under the noise that
    drew them. So each row peaks at the word that was fixated, and gives weight to all the others.
    """
    rows = torch.arange(len(paths), device=paths.device)
    logits = network.follow(page, rows // (len(paths) // len(page.sizes)), paths).logits
    fixated = paths >= 0
    before_stop = torch.ones(len(logits), dtype=torch.bool, device=paths.device)
    before_stop[(fixated.sum(dim=1) + 1).cumsum(dim=0) - 1] = False

    row, step = np.nonzero(fixated.cpu().numpy())
    noise = torch.from_numpy(random_numbers.gumbel(keys[row], step, logits.shape[1])).to(logits)
    shares = ((logits[before_stop] + noise)[:, 1:] / TEMPERATURE).softmax(dim=1)
    return shares.new_zeros(*paths.shape, shares.shape[1]).index_put((fixated,), shares)


def for_training(
    network: ScanpathNetwork,
    vectors: Sequence[Tensor],
    keys: random_numbers.NoiseKeys,
    *,
    learns: bool,
) -> tuple[Tensor, Tensor | None]:
    """Scanpaths for a classifier's step and, if the network `learns`, their relaxation."""
    network.without_dropout()
    page = network.lay_out(vectors)
    paths = draw(network, page, keys).paths
    return paths, relaxed(network, page, keys, paths) if learns else None
