"""A classifier that attends to a text's words, and learns from how long each was read.

| Use | What the times do | Needed to predict |
|---|---|---|
| `attention` | Attention is drawn toward each word's share of them (Barrett et al. 2018) | No |
| `target` | They are predicted from the same word states as the label is | No |
| `input` | They are appended to each word's state | Yes |

A word's time, predicted or given, is also added to its attention score, with a positive weight that
the labels decide. Without that, the times could hardly change what a frozen encoder's states say.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu
from transformers.modeling_outputs import SequenceClassifierOutput

from gazelens.errors import GazelensError
from gazelens.scanpaths.arms import ATTENTION, INPUT, TARGET
from gazelens.scanpaths.gru import word_means
from gazelens.scanpaths.loss import scored

_TIME_WEIGHT_SCALE = 30
"""The time's weight has to move far, so it learns this many times faster than other weights."""
_FIRST_TIME_WEIGHT = 0.1
"""Small, so that useless times do little harm. The weight is kept positive: one that turned
negative by chance in the first steps would hide the words that could turn it back."""
_TINY = 1e-6


class TimesHead(nn.Module):
    def __init__(self, hidden_size: int, n_outputs: int, use: str) -> None:
        super().__init__()
        self.use = use
        self.dropout = nn.Dropout(0.1)
        self.word = nn.Linear(hidden_size + (use == INPUT), hidden_size)
        self.attention = nn.Linear(hidden_size, 1, bias=False)
        if use == TARGET:
            self.time = nn.Linear(hidden_size, 1)
        if use != ATTENTION:
            self.time_weight = nn.Parameter(torch.tensor([_FIRST_TIME_WEIGHT / _TIME_WEIGHT_SCALE]))
        self.head = nn.Linear(hidden_size, n_outputs)

    def forward(
        self,
        hidden_states: Tensor,
        word_tokens: Tensor,
        word_times: Tensor | None = None,
        labels: Tensor | None = None,
        text_logits: Tensor | None = None,
        auxiliary_weight: float = 1.0,
    ) -> SequenceClassifierOutput:
        """`word_times` is (text, word), in any unit, with NaN for a word that was not measured."""
        states = hidden_states.to(self.head.weight.dtype)
        word_tokens = word_tokens.to(states.device)
        is_word = word_tokens[..., 1] > 0
        is_supervised = self.use != INPUT and self.training and labels is not None
        if self.use == INPUT or is_supervised:
            if word_times is None or word_times.shape != is_word.shape:
                raise GazelensError(
                    "This model uses reading times, so each batch needs `word_times`. Add a "
                    "tensor with the shape (text, word), which must match the first two axes of "
                    "`word_tokens`."
                )
            relative, is_measured = _relative(word_times.to(states), is_word)

        with torch.autocast(states.device.type, enabled=False):
            words, time = self.dropout(word_means(states, word_tokens)), None
            if self.use == INPUT:
                time = _standardised(relative, is_measured)
                words = torch.cat([words, time[..., None]], dim=-1)
            words = gelu(self.word(words))
            if self.use == TARGET:
                time = self.time(words)[..., 0]
            scores = self.attention(words)[..., 0]
            if time is not None:
                scores = scores + _TIME_WEIGHT_SCALE * self.time_weight.abs() * time
            logits = self.head((_only(scores, is_word).softmax(dim=1)[:, None] @ words)[:, 0])
        output: dict[str, Any] = dict(
            scored(logits if text_logits is None else logits + text_logits, labels)
        )
        if is_supervised:
            if time is None:
                # Attention to a word that was not measured is neither rewarded nor punished.
                log_attention = _only(scores, is_measured).log_softmax(dim=1)
                losses = relative.xlogy(relative / _count(is_measured)) - relative * log_attention
            else:
                losses = (time - _standardised(relative, is_measured)).square()
            output["loss"] = output["loss"] + auxiliary_weight * _mean(losses, is_measured).mean()
        return SequenceClassifierOutput(**output)


def _relative(times: Tensor, is_word: Tensor) -> tuple[Tensor, Tensor]:
    """Each time divided by its text's mean, or 0 if it is missing; and which words have a time."""
    times = times.where(is_word, torch.nan)
    if (times < 0).any() or times.isinf().any():
        raise GazelensError(
            "`word_times` contains a negative or infinite time. A word's time must be 0 or more, "
            "or NaN if it was not measured."
        )
    relative = times / times.nanmean(dim=1, keepdim=True)
    return relative.nan_to_num(), ~relative.isnan()


def _standardised(relative: Tensor, is_measured: Tensor) -> Tensor:
    """Log times, standardised within each text. A word that was not measured gets the mean."""
    logs = relative.log1p()
    centred = (logs - _mean(logs, is_measured)) * is_measured
    return centred / (_mean(centred.square(), is_measured) + _TINY).sqrt()


def _only(scores: Tensor, is_kept: Tensor) -> Tensor:
    """Mask scores for a softmax. They stay finite, so that a fully masked text gives no NaN."""
    return scores.masked_fill(~is_kept, -1 / _TINY)


def _count(is_measured: Tensor) -> Tensor:
    return is_measured.sum(dim=1, keepdim=True).clamp(min=1)


def _mean(values: Tensor, is_measured: Tensor) -> Tensor:
    return (values * is_measured).sum(dim=1, keepdim=True) / _count(is_measured)
