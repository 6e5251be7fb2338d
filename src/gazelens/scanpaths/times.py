"""From a word's features to how often it is skipped, and how long it is read."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, logsigmoid

from gazelens.scanpaths.features import FEATURES

TARGETS = ("skip_probability", "total_time_if_fixated", "gaze_duration", "first_fixation")
MEMBERS, _HIDDEN = 6, 48
_TYPICAL_LOG_MS = 5.8
_OUTPUT_SCALE = 0.3


class TimesNetwork(nn.Module):
    """The mean of a few small networks, each beside a linear model.

    Its four outputs are the logit of a skip, the log of the total time if fixated, and the logits
    of gaze duration's share in that and of the first fixation's share in gaze duration.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(FEATURES))
        self.register_buffer("spread", torch.ones(FEATURES))
        self.hidden = nn.Parameter(torch.randn(MEMBERS, FEATURES, _HIDDEN) * 0.5 / FEATURES**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(MEMBERS, 1, _HIDDEN))
        self.out = nn.Parameter(torch.zeros(MEMBERS, _HIDDEN, len(TARGETS)))
        self.direct = nn.Parameter(torch.zeros(MEMBERS, FEATURES, len(TARGETS)))
        self.level = nn.Parameter(torch.zeros(len(TARGETS)))

    def forward(self, features: Tensor) -> Tensor:
        """(word, feature) to (word, output)."""
        return self.members(features).mean(dim=0)

    def members(self, features: Tensor) -> Tensor:
        """Each member's outputs. Features may have a leading dimension, to give each its own."""
        x = (features - self.centre) / self.spread
        hidden = gelu(x @ self.hidden + self.hidden_bias)
        return (hidden @ self.out + x @ self.direct) * _OUTPUT_SCALE + self.level


def log_times(outputs: Tensor) -> Tensor:
    """The logs of total time if fixated, of gaze duration and of first fixation, in ms."""
    total = outputs[..., 1:2] + _TYPICAL_LOG_MS
    shares = logsigmoid(outputs[..., 2:] + 1.5)
    return torch.cat([total, shares], dim=-1).cumsum(dim=-1)


def as_targets(outputs: Tensor) -> Tensor:
    return torch.cat([outputs[..., :1].sigmoid(), log_times(outputs).exp()], dim=-1)
