"""PLM-AS (Yang and Hollenstein 2023): a GRU over an encoder's states, in the order of fixations."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear


class ScanpathGru(nn.Module):
    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.gru = nn.GRUCell(width, width)
        self.head = nn.Linear(width, outputs)

    def forward(
        self, states: Tensor, tokens: Tensor, owner: Tensor, paths: Tensor, shares: Tensor | None
    ) -> Tensor:
        """Logits for each scanpath.

        Args:
            states: (text, token, feature).
            tokens: (text, word, 2): each word's first token and its number of tokens.
            owner: The text of each scanpath.
            paths: (scanpath, fixation): words, padded with -1.
            shares: (scanpath, fixation, word), for texts with equally many scanpaths: a relaxation
                of `paths`. It changes no value. Its gradient is that of the loss if each fixation
                had fed in a little of each word, so it tells of the words that were passed over.
        """
        # The GRU's input weights meet each token once, however many fixations fall on it.
        gates = linear(self.dropout(states), self.gru.weight_ih, self.gru.bias_ih)
        row, step = (paths >= 0).nonzero(as_tuple=True)
        first, counts = tokens[owner[row], paths[row, step]].unbind(dim=1)
        fixation, within = _expand(counts)
        lengths = row[fixation].bincount(minlength=len(paths))
        _, time = _expand(lengths)

        # Longest scanpaths first, one time step after another: finished ones drop off the end.
        order = lengths.argsort(descending=True, stable=True)
        rank = order.argsort()
        packed = (time * len(paths) + rank[row[fixation]]).argsort()
        fixation, token = fixation[packed], (first[fixation] + within)[packed]
        row, step = row[fixation], step[fixation]
        inputs = gates.flatten(0, 1).index_select(0, owner[row] * states.shape[1] + token)
        if shares is not None:
            words = _word_means(gates.detach(), tokens)
            inputs = _straight_through(inputs, shares, words, row * paths.shape[1] + step)

        running = time.bincount().tolist()
        gru = self.gru.weight_hh, self.gru.bias_hh
        logits: Tensor = self.head(
            _recurrence(inputs, states[owner[order], 0], *gru, running)[rank]
        )
        return logits


class _Recurrence(torch.autograd.Function):
    """A GRU's last states, for packed inputs of which `running[t]` are at time step t.

    Autograd would add to the weights' gradient at every step. This takes it in one product.
    """

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, first: Tensor, weight: Tensor, bias: Tensor, running: list[int]
    ) -> Tensor:
        width, hidden, steps = first.shape[1], first.clone(), []
        for gates in inputs.split(running):
            before = hidden[: len(gates)]
            own = torch.addmm(bias, before, weight.T)
            reset, keep = own[:, : 2 * width].add_(gates[:, : 2 * width]).sigmoid_().chunk(2, dim=1)
            fresh = torch.addcmul(gates[:, 2 * width :], reset, own[:, 2 * width :]).tanh_()
            if any(ctx.needs_input_grad):
                steps.append((before.clone(), own, fresh))
            torch.lerp(fresh, before, keep, out=before)
        ctx.steps, ctx.running = steps, running
        ctx.save_for_backward(weight)
        return hidden

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        (weight,), width = ctx.saved_tensors, gradient.shape[1]
        to_inputs = gradient.new_empty(sum(ctx.running), 3 * width)
        to_own, gradient = torch.empty_like(to_inputs), gradient.clone()
        parts = zip(ctx.steps, to_inputs.split(ctx.running), to_own.split(ctx.running), strict=True)
        for (before, own, fresh), of_inputs, of_own in reversed(list(parts)):
            after = gradient[: len(before)]
            reset, keep, recurrent = own.chunk(3, dim=1)
            of_reset, of_keep, of_fresh = of_inputs.chunk(3, dim=1)
            let_in = after * (1 - keep)
            torch.mul(let_in, 1 - fresh.square(), out=of_fresh)
            torch.mul(let_in * keep, before - fresh, out=of_keep)
            of_recurrent = torch.mul(of_fresh, reset, out=of_own[:, 2 * width :])
            torch.mul(of_recurrent * recurrent, 1 - reset, out=of_reset)
            of_own[:, : 2 * width] = of_inputs[:, : 2 * width]
            after.mul_(keep).addmm_(of_own, weight)
        states = torch.cat([before for before, _, _ in ctx.steps])
        return to_inputs, gradient, to_own.T @ states, to_own.sum(dim=0), None


_recurrence: Callable[..., Tensor] = _Recurrence.apply


class _StraightThrough(torch.autograd.Function):
    """`inputs + (shares - shares.detach()) @ words`, without computing the zeros."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, shares: Tensor, words: Tensor, place: Tensor) -> Tensor:
        ctx.save_for_backward(words, place)
        ctx.shape = shares.shape
        return inputs.view_as(inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        words, place = ctx.saved_tensors
        summed = gradient.new_zeros(ctx.shape[0] * ctx.shape[1], gradient.shape[1])
        by_text = summed.index_add_(0, place, gradient).unflatten(0, (len(words), -1))
        return gradient, (by_text @ words.mT).reshape(ctx.shape), None, None


_straight_through: Callable[..., Tensor] = _StraightThrough.apply


def _expand(counts: Tensor) -> tuple[Tensor, Tensor]:
    """For counts of 2 and 3: the owners 0 0 1 1 1, and the places 0 1 0 1 2 within them."""
    owner = torch.repeat_interleave(counts)
    return owner, torch.arange(len(owner), device=counts.device) - (counts.cumsum(0) - counts)[
        owner
    ]


def _word_means(values: Tensor, tokens: Tensor) -> Tensor:
    first, counts = tokens[..., :1], tokens[..., 1:]
    place = torch.arange(values.shape[1], device=values.device)
    return (((place >= first) & (place < first + counts)) / counts.clamp(min=1)).to(values) @ values
