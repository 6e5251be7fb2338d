"""Steer scanpaths so that they take as long as the predicted reading times, on any text.

Without steering, saccades follow the habits of the corpus whose texts were of a similar length:
they reread a short sentence and skim a paragraph. The predicted times are those of an average
reader. Each scanpath therefore draws a target time, whose mean is the predicted time, and is
steered towards that target:

    if it is too slow so far   it regresses less and skips more
    if it is too fast so far   it regresses more and skips less
    if it has time left        it is less likely to stop

Steering changes the number of fixations. The small difference that remains is removed by scaling
their durations.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor
from torch.nn.functional import pad

from gazelens.scanpaths.network import FixationHistory
from gazelens.scanpaths.random_numbers import NoiseKeys, uniform

# What is added to a logit if a scanpath is set to take twice its time. For a move it is multiplied
# by the log of the text's length, since on a short text the choice of when to stop does most.
_MOVE_GAIN, _STOP_GAIN = 0.7, 6.0
_MAX_MOVE_SHIFT = 1.2
_LOOK_BACK_MS = 300  # Most readers look back from the end before they stop.
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class PaceSettings:
    """The defaults suit ETSA and CopCo. A generator that learns from scanpaths fits its own."""

    spread: float = 0.4
    """The standard deviation of the log of readers' times on one text."""
    look_back: float = 0.07
    """The share of the time, beside `_LOOK_BACK_MS`, that is kept for looking back from the end."""


class Pace:
    """The times of equally many scanpaths on each text of a batch.

    Args:
        word_times: (text, word): the predicted total times, padded with 0.
        text_keys: For each text, what seeds its scanpaths.
        n: The scanpaths for each text.
        settings: The generator's settings for the pace.
    """

    def __init__(
        self, word_times: Tensor, text_keys: NoiseKeys, n: int, settings: PaceSettings
    ) -> None:
        self._look_back = settings.look_back
        self._move_gains = _MOVE_GAIN * (word_times > 0).sum(dim=1).to(word_times).log1p()
        time_so_far = pad(word_times.cumsum(dim=1), (1, 0))
        self._share_left = 1 - time_so_far / time_so_far[:, -1:]
        # Steps of the golden ratio cover the quantiles evenly, so a few readers have a fair mean.
        quantiles = (uniform(text_keys, 0, [0]) + _GOLDEN_RATIO * np.arange(n)) % 1
        slowness = np.exp(settings.spread * ndtri(quantiles) - settings.spread**2 / 2)
        self._times = (time_so_far[:, -1:] * torch.from_numpy(slowness).to(word_times)).view(-1, 1)

    def steer(
        self, logits: Tensor, history: FixationHistory, rows: Tensor, durations: Tensor
    ) -> Tensor:
        """The logits of the next move of the scanpaths `rows`, whose fixations took `durations`."""
        time_taken = durations.sum(dim=1, keepdim=True) + _LOOK_BACK_MS
        overtime = time_taken / self._times[rows] + self._look_back - 1
        delay = overtime + self._share_left[history.text, history.furthest + 1]
        haste = (self._move_gains[history.text] * delay).clamp(-_MAX_MOVE_SHIFT, _MAX_MOVE_SHIFT)
        words = torch.arange(logits.shape[1] - 1, device=logits.device)
        # From -1 for a regression to 1 for a saccade that skips a word.
        progress = (words - history.word - 1).clamp(-2, 1)
        progress = torch.where(progress < 0, progress / 2, progress)
        return logits + torch.cat([_STOP_GAIN * overtime, haste * progress], dim=1)

    def scaled(self, durations: Tensor) -> Tensor:
        """(scanpath, fixation): the durations, made to add up to each scanpath's time."""
        return durations * self._times / durations.sum(dim=1, keepdim=True)
