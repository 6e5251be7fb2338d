"""Sample scanpaths with the Gumbel-max trick, and let a task's gradient reach their network."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazelens.scanpaths import cpu_sampling, random_numbers
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.network import (
    MARGIN,
    NO_WORD,
    EncodedTexts,
    FixationHistory,
    ScanpathNetwork,
)
from gazelens.scanpaths.pace import Pace
from gazelens.scanpaths.random_numbers import NoiseKeys

TEMPERATURE = 0.5
CPU_STRIDE, GPU_STRIDE = 4, 8
"""Steps between two checks of which scanpaths have ended. Each check has to wait for a GPU."""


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
    """(fixation, word): their `gumbel_softmax`, if the generator is being trained."""


def sampling_copy(network: ScanpathNetwork) -> ScanpathNetwork:
    """A frozen copy. On a CPU it has double precision, so that rounding does not change a move."""
    copied = copy.deepcopy(network).eval().requires_grad_(False)
    # `to` also lays the copied LSTMs' weights side by side again, as cuDNN needs them.
    return copied.to(torch.float64 if copied.start.is_cpu else torch.float32)


@torch.no_grad()
def sample_scanpaths(
    network: ScanpathNetwork, encoded: EncodedTexts, noise_keys: NoiseKeys, pace: Pace | None = None
) -> SampledScanpaths:
    """Equally many scanpaths for each text, one for each key."""
    paths, predicted = _sample_moves(network, encoded, noise_keys, pace)
    is_fixation = paths >= 0
    scanpath, fixation = np.nonzero(is_fixation.cpu().numpy())
    durations = predicted.new_zeros(paths.shape)
    noise = _normal_noise(encoded, noise_keys[scanpath], fixation + 1)
    durations[is_fixation] = _durations(predicted[is_fixation], noise)
    return SampledScanpaths(paths, pace.scaled(durations) if pace else durations)


def sample_words(network: ScanpathNetwork, encoded: EncodedTexts, noise_keys: NoiseKeys) -> Tensor:
    """The `paths` that `sample_scanpaths` gives without a pace."""
    suits_numpy = network.start.is_cpu and network.start.dtype in (torch.float32, torch.float64)
    if isinstance(network, FeatureNetwork) and suits_numpy:
        return torch.from_numpy(cpu_sampling.sample_moves(network, encoded, noise_keys))
    return _sample_moves(network, encoded, noise_keys, pace=None)[0]


@torch.inference_mode()
def _sample_moves(
    network: ScanpathNetwork, encoded: EncodedTexts, noise_keys: NoiseKeys, pace: Pace | None
) -> tuple[Tensor, Tensor]:
    """The padded paths, and each fixation's predicted `duration`.

    Finished scanpaths leave the batch at the end of a stride. Their moves until then are dropped.
    """
    device = encoded.n_words.device
    n_scanpaths = len(noise_keys)
    stride = CPU_STRIDE if encoded.n_words.is_cpu else GPU_STRIDE
    fixation_limit = network.max_fixations(encoded.n_words)
    rows = torch.arange(n_scanpaths, device=device)  # Of the scanpaths still in the batch.
    history = _initial_history(encoded, text_index=rows // (n_scanpaths // len(encoded.n_words)))
    state = network.initial_state(n_scanpaths)
    time_taken = history.visited.new_zeros(n_scanpaths, 1)
    paths, predicted = [], []
    steps = np.arange(stride)
    while len(noise_keys):
        words, durations = [], []
        gumbel_noise = _gumbel_noise(encoded, noise_keys[None], steps[:, None])
        if pace:
            normal_noise = _normal_noise(encoded, noise_keys[None], steps[:, None])
        for index, step in enumerate(steps):
            (logits, duration), state = network.step(encoded, history, state)
            if pace:
                if step:  # Before step 0 there is no fixation.
                    time_taken += _durations(duration, normal_noise[index])[:, None]
                logits = pace.steer(logits, history, rows, time_taken)
            move = gumbel_noise[index].add_(logits).max(dim=1, keepdim=True).indices
            history = _after_fixating(history, move - 1)  # Move 0 stops, and becomes `NO_WORD`.
            words.append(history.word)
            durations.append(duration)

        word = torch.cat(words, dim=1)
        step_numbers = torch.arange(steps[0], steps[0] + stride, device=device)
        has_ended = ((word < 0) | (step_numbers >= fixation_limit[history.text])).cumsum(dim=1) > 0
        paths.append(_spread(word.masked_fill(has_ended, NO_WORD), rows, n_scanpaths, NO_WORD))
        predicted.append(_spread(torch.stack(durations, dim=1), rows, n_scanpaths, 0))
        steps = steps + stride

        kept = (~has_ended[:, -1]).nonzero()[:, 0]
        if len(kept) < len(noise_keys):
            rows, time_taken = rows[kept], time_taken[kept]
            noise_keys = noise_keys[kept.cpu().numpy()]
            history = FixationHistory(*(column.index_select(0, kept) for column in history))
            state = [tuple(tensor.index_select(0, kept) for tensor in layer) for layer in state]

    padded = torch.cat(paths, dim=1)
    longest = int((padded >= 0).sum(dim=1).max())
    # Each step predicts the duration of the fixation before it, so step 0 is dropped.
    return padded[:, :longest], torch.cat(predicted, dim=1)[:, 1 : longest + 1]


def _spread(values: Tensor, rows: Tensor, n_rows: int, padding: int) -> Tensor:
    """The values of the scanpaths `rows`, with padding for those that have left the batch."""
    return values.new_full((n_rows, *values.shape[1:]), padding).index_copy_(0, rows, values)


def _initial_history(encoded: EncodedTexts, text_index: Tensor) -> FixationHistory:
    no_word = torch.full_like(text_index, NO_WORD)[:, None]
    visited = encoded.fixation_inputs.new_zeros(len(text_index), encoded.width + 2 * MARGIN)
    return FixationHistory(text_index[:, None], no_word, no_word, no_word, visited)


def _after_fixating(history: FixationHistory, word: Tensor) -> FixationHistory:
    """This changes `visited` in place."""
    return FixationHistory(
        text=history.text,
        word=word,
        previous=history.word,
        furthest=history.furthest.maximum(word),
        visited=history.visited.scatter_(1, word + MARGIN, 1),
    )


def _gumbel_noise(encoded: EncodedTexts, noise_keys: NoiseKeys, steps: np.ndarray) -> Tensor:
    """For each move. Its other dimensions are those of the keys and steps, once broadcast."""
    noise = random_numbers.gumbel(noise_keys, steps, encoded.width + 1)
    return torch.from_numpy(noise).to(encoded.fixation_inputs)


def _normal_noise(encoded: EncodedTexts, noise_keys: NoiseKeys, steps: np.ndarray) -> Tensor:
    return torch.from_numpy(random_numbers.normal(noise_keys, steps)).to(encoded.fixation_inputs)


def _durations(predicted: Tensor, noise: Tensor) -> Tensor:
    """In ms, drawn from the log-normal distribution in each row of `predicted`."""
    mean, log_std = predicted.unbind(dim=1)
    return (mean + log_std.exp() * noise).exp()


def gumbel_softmax(
    network: ScanpathNetwork, encoded: EncodedTexts, noise_keys: NoiseKeys, paths: Tensor
) -> Tensor:
    """The relaxation of sampled `paths`, as (fixation, word), scanpath by scanpath.

    The scanpaths are teacher-forced, with gradients and all steps at once, under the noise that
    sampled them. So each row peaks at the word that was fixated, and gives weight to all others.
    """
    per_text = len(paths) // len(encoded.n_words)
    text_index = torch.arange(len(paths), device=paths.device) // per_text
    # Only a stop follows the last fixation, so without it each row of logits is one fixation's.
    is_fixation = paths >= 0
    fed_in = paths[:, :-1].masked_fill(~is_fixation[:, 1:], NO_WORD)
    logits = network.teacher_force(encoded, text_index, fed_in).logits
    scanpath, step = np.nonzero(is_fixation.cpu().numpy())
    noisy_logits = logits + _gumbel_noise(encoded, noise_keys[scanpath], step)
    return (noisy_logits[:, 1:] / TEMPERATURE).softmax(dim=1)


def sample_for_training(
    network: ScanpathNetwork, vectors: Sequence[Tensor], noise_keys: NoiseKeys, *, relax: bool
) -> ScanpathBatch:
    """Scanpaths for a classifier's step. With `relax`, its loss can train the network too."""
    network.disable_dropout()
    encoded = network.encode(vectors)
    paths = sample_words(network, encoded, noise_keys)
    relaxed_paths = gumbel_softmax(network, encoded, noise_keys, paths) if relax else None
    text_index = torch.arange(len(paths), device=paths.device) // (len(paths) // len(vectors))
    return ScanpathBatch(text_index, paths, relaxed_paths)
