"""From a word's features to how often it is skipped, and how long it is read."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, logsigmoid

from gazelens.scanpaths.features import N_FEATURES

TARGETS = ("skip_probability", "total_time_if_fixated", "gaze_duration", "first_fixation")
ENSEMBLE_SIZE = 6
_HIDDEN_SIZE = 48
_OUTPUT_SCALE = 0.3
# Added to the outputs, so that an untrained network starts near human values.
_TYPICAL_LOG_MS, _TYPICAL_SHARE_LOGIT = 5.8, 1.5


class TimesNetwork(nn.Module):
    """The mean of an ensemble of small networks, each beside a linear model.

    Its four outputs are the logit of a skip, the log of the total time if fixated, and the logits
    of gaze duration's share in that and of the first fixation's share in gaze duration.

    Attributes:
        centre: Subtracted from the features, to standardise them.
        spread: What they are then divided by.
        direct: The weights of the linear models.
        level: The output bias, which all members share.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(N_FEATURES))
        self.register_buffer("spread", torch.ones(N_FEATURES))
        initial_weights = torch.randn(ENSEMBLE_SIZE, N_FEATURES, _HIDDEN_SIZE)
        self.hidden = nn.Parameter(initial_weights * 0.5 / N_FEATURES**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(ENSEMBLE_SIZE, 1, _HIDDEN_SIZE))
        self.out = nn.Parameter(torch.zeros(ENSEMBLE_SIZE, _HIDDEN_SIZE, len(TARGETS)))
        self.direct = nn.Parameter(torch.zeros(ENSEMBLE_SIZE, N_FEATURES, len(TARGETS)))
        self.level = nn.Parameter(torch.zeros(len(TARGETS)))

    def forward(self, features: Tensor) -> Tensor:
        """(word, feature) to (word, output)."""
        return self.member_outputs(features).mean(dim=0)

    def member_outputs(self, features: Tensor) -> Tensor:
        """(member, word, output), from (word, feature) or from (member, word, feature)."""
        standardised = (features - self.centre) / self.spread
        hidden = gelu(standardised @ self.hidden + self.hidden_bias)
        return (hidden @ self.out + standardised @ self.direct) * _OUTPUT_SCALE + self.level


def log_times(outputs: Tensor) -> Tensor:
    """The logs of total time if fixated, of gaze duration and of first fixation, in ms."""
    log_total = outputs[..., 1:2] + _TYPICAL_LOG_MS
    log_shares = logsigmoid(outputs[..., 2:] + _TYPICAL_SHARE_LOGIT)
    # Each time is a share of the one before it, so their logs add up.
    return torch.cat([log_total, log_shares], dim=-1).cumsum(dim=-1)


def as_targets(outputs: Tensor) -> Tensor:
    """The `TARGETS`: a probability, and three times in ms."""
    return torch.cat([outputs[..., :1].sigmoid(), log_times(outputs).exp()], dim=-1)
