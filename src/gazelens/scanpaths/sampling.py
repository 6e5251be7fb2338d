"""Sample scanpaths with the Gumbel-max trick, and let a task's gradient reach their network."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazelens.gaze.sequences import max_fixations
from gazelens.scanpaths import random_numbers
from gazelens.scanpaths.network import NO_WORD, EncodedTexts, FixationHistory, ScanpathNetwork
from gazelens.scanpaths.pace import Pace
from gazelens.scanpaths.random_numbers import NoiseKeys

TEMPERATURE = 0.5
CPU_STRIDE, GPU_STRIDE = 1, 8
"""Steps between two checks of which scanpaths have ended. Each check has to wait for the GPU."""


class SampledScanpaths(NamedTuple):
    """Both as (scanpath, fixation). Words are padded with `NO_WORD`, and durations with 0."""

    paths: Tensor
    durations: Tensor


class ScanpathBatch(NamedTuple):
    """Scanpaths as a `ScanpathGru` takes them."""

    text_index: Tensor
    """(scanpath,): its text's index in the batch."""
    paths: Tensor
    """(scanpath, fixation): words, padded with `NO_WORD`."""
    relaxed_paths: Tensor | None = None
    """(scanpath, fixation, word): their `gumbel_softmax`, if the generator is being trained."""


def sampling_copy(network: ScanpathNetwork) -> ScanpathNetwork:
    """A frozen copy. On a CPU it has double precision, lest rounding tip a close move."""
    copied = copy.deepcopy(network).eval().requires_grad_(False)
    # `to` also lays the copied LSTMs' weights side by side again, as cuDNN needs them.
    return copied.to(torch.float64 if copied.start.is_cpu else torch.float32)


@torch.no_grad()
def sample_scanpaths(
    network: ScanpathNetwork, encoded: EncodedTexts, noise_keys: NoiseKeys, pace: Pace | None = None
) -> SampledScanpaths:
    """Equally many scanpaths for each text, one for each key. Finished ones leave the batch."""
    device = encoded.n_words.device
    n_scanpaths = len(noise_keys)
    stride = CPU_STRIDE if encoded.n_words.is_cpu else GPU_STRIDE
    fixation_limit = max_fixations(encoded.n_words)
    paths = torch.full((n_scanpaths, int(fixation_limit.max()) + stride), NO_WORD, device=device)
    # A step tells how long the fixation before it lasts, so column 0 belongs to none.
    durations = encoded.keys.new_zeros(paths.shape)

    rows = torch.arange(n_scanpaths, device=device)  # Of the scanpaths still in the batch.
    history = _initial_history(encoded, text_index=rows // (n_scanpaths // len(encoded.n_words)))
    state = network.initial_state(n_scanpaths)
    unfinished = torch.ones_like(history.word, dtype=torch.bool)
    first_step = 0
    while len(noise_keys):
        steps = range(first_step, first_step + stride)
        gumbel_noise, normal_noise = _noise(encoded, noise_keys, steps)
        for index, step in enumerate(steps):
            prediction, state = network.step(encoded, history, state)
            mean, log_std = prediction.duration.unbind(dim=1)
            durations[rows, step] = (mean + log_std.exp() * normal_noise[index]).exp()
            logits = prediction.logits
            if pace:
                logits = pace.steer(logits, history, rows, durations[rows, 1 : step + 1])
            move = (logits + gumbel_noise[index]).argmax(dim=1, keepdim=True)
            word = move - 1  # Move 0 stops, and becomes `NO_WORD`.
            unfinished &= (word >= 0) & (step < fixation_limit[history.text])
            paths[rows, step] = word.masked_fill(~unfinished, NO_WORD)[:, 0]
            history = _after_fixating(history, word)
        first_step += stride

        kept = unfinished[:, 0].nonzero()[:, 0]
        if len(kept) < len(noise_keys):
            rows, unfinished = rows[kept], unfinished[kept]
            noise_keys = noise_keys[kept.cpu().numpy()]
            history = FixationHistory(*(column[kept] for column in history))
            state = [tuple(tensor[kept] for tensor in layer) for layer in state]

    longest = int((paths >= 0).sum(dim=1).max())
    paths = paths[:, :longest]
    durations = durations[:, 1 : longest + 1].masked_fill(paths < 0, 0)
    return SampledScanpaths(paths, pace.scaled(durations) if pace else durations)


def _initial_history(encoded: EncodedTexts, text_index: Tensor) -> FixationHistory:
    n_scanpaths, device = len(text_index), text_index.device
    no_word = torch.full((n_scanpaths, 1), NO_WORD, device=device)
    visited = torch.zeros(n_scanpaths, 1, encoded.keys.shape[1], dtype=torch.bool, device=device)
    return FixationHistory(text_index[:, None], no_word, no_word, no_word, visited)


def _after_fixating(history: FixationHistory, word: Tensor) -> FixationHistory:
    return FixationHistory(
        text=history.text,
        word=word,
        previous=history.word,
        furthest=history.furthest.maximum(word),
        visited=history.visited.scatter(2, word.clamp(min=0)[..., None], True),
    )


def _noise(encoded: EncodedTexts, noise_keys: NoiseKeys, steps: range) -> tuple[Tensor, Tensor]:
    """Gumbel noise as (step, scanpath, move), and normal noise as (step, scanpath)."""
    row_keys = np.tile(noise_keys, len(steps))
    row_steps = np.arange(steps.start, steps.stop).repeat(len(noise_keys))
    n_moves = encoded.keys.shape[1] + 1

    def by_step(noise: np.ndarray) -> Tensor:
        rows = torch.from_numpy(noise).to(encoded.keys)
        return torch.unflatten(rows, 0, (len(steps), -1))

    gumbel_noise = random_numbers.gumbel(row_keys, row_steps, n_moves)
    normal_noise = random_numbers.normal(row_keys, row_steps)
    return by_step(gumbel_noise), by_step(normal_noise)


def gumbel_softmax(
    network: ScanpathNetwork, encoded: EncodedTexts, noise_keys: NoiseKeys, paths: Tensor
) -> Tensor:
    """The relaxation of each fixation of sampled `paths`, as (scanpath, fixation, word).

    The scanpaths are teacher-forced, with gradients and all steps at once, under the noise that
    sampled them. So each row peaks at the word that was fixated, and gives weight to all others.
    """
    per_text = len(paths) // len(encoded.n_words)
    text_index = torch.arange(len(paths), device=paths.device) // per_text
    logits = network.teacher_force(encoded, text_index, paths).logits

    # Each scanpath has a row of logits for each fixation, and then one at which it stops.
    is_fixation = paths >= 0
    stop_rows = (is_fixation.sum(dim=1) + 1).cumsum(dim=0) - 1
    before_stop = torch.ones(len(logits), dtype=torch.bool, device=paths.device)
    before_stop[stop_rows] = False

    scanpath, step = np.nonzero(is_fixation.cpu().numpy())
    gumbel_noise = random_numbers.gumbel(noise_keys[scanpath], step, logits.shape[1])
    noisy_logits = logits[before_stop] + torch.from_numpy(gumbel_noise).to(logits)
    word_probabilities = (noisy_logits[:, 1:] / TEMPERATURE).softmax(dim=1)
    padded = word_probabilities.new_zeros(*paths.shape, word_probabilities.shape[1])
    return padded.index_put((is_fixation,), word_probabilities)


def sample_for_training(
    network: ScanpathNetwork, vectors: Sequence[Tensor], noise_keys: NoiseKeys, *, relax: bool
) -> ScanpathBatch:
    """Scanpaths for a classifier's step. With `relax`, its loss can train the network too."""
    network.disable_dropout()
    encoded = network.encode(vectors)
    paths = sample_scanpaths(network, encoded, noise_keys).paths
    relaxed_paths = gumbel_softmax(network, encoded, noise_keys, paths) if relax else None
    text_index = torch.arange(len(paths), device=paths.device) // (len(paths) // len(vectors))
    return ScanpathBatch(text_index, paths, relaxed_paths)
