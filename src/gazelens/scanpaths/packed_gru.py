"""A GRU over sequences that repeat few inputs, with a backward pass written by hand.

It computes what `nn.GRU` does. Each input is multiplied by the input weights once, and the products
are kept in a table in which each step looks up its rows. A row has four blocks, which a step turns
in place into what the backward pass needs:

    block           in the table                after the step
    candidate       W_in x + b_in               n = tanh(that + r * hidden term)
    reset           W_ir x + b_ir + b_hr        r = sigmoid(that + W_hr h)
    update          W_iz x + b_iz + b_hz        z = sigmoid(that + W_hz h)
    hidden term     b_hn                        that + W_hn h

The next state is (1 - z) * n + z * h. The input feeds the first three blocks and the state the last
three, so each takes one matrix product, and one buffer holds the gradients of both.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import linear, pad

# After this many steps, few of a text's scanpaths are still alike.
_SHARED_STEPS = 8


class StraightThrough(NamedTuple):
    """Adds `(weights - weights.detach()) @ gates` to the inputs, without computing those zeros."""

    weights: Tensor
    """(input, word), text by text."""
    gates: Tensor
    """(text, word, 4 * hidden): as from `gate_table`."""
    packed_rows: Sequence[Tensor]
    """For each text, where its inputs lie in the packed sequence."""


def gate_table(gru: nn.GRUCell, inputs: Tensor) -> Tensor:
    """(..., feature) to (..., 4 * hidden)."""
    size = gru.hidden_size
    # torch keeps the gates in the order reset, update, candidate.
    gates = linear(inputs, gru.weight_ih.roll(size, 0), gru.bias_ih.roll(size, 0))
    return pad(gates, (0, size)).add_(pad(gru.bias_hh, (size, 0)))


def packed_gru(
    gru: nn.GRUCell,
    table: Tensor,
    rows: Tensor,
    batch_sizes: list[int],
    starts: Tensor,
    start_rows: Tensor,
    straight_through: StraightThrough | None,
) -> Tensor:
    """The final states of sequences of the `table`'s `rows`, packed as in a `PackedSequence`.

    Each sequence's initial state is the row of `starts` that `start_rows` names.
    """
    hidden = starts.index_select(0, start_rows)
    if torch.is_grad_enabled():
        arguments = table, rows, batch_sizes, hidden, gru.weight_hh, *(straight_through or ())
        return _with_gradients(*arguments)

    # Without a backward pass no gates are kept, and sequences that begin alike share those steps.
    steps, transposed = rows.split(batch_sizes), gru.weight_hh.T.contiguous()
    states, state_rows = starts, start_rows
    for step_rows in steps[:_SHARED_STEPS]:
        pairs = state_rows[: len(step_rows)] * len(table) + step_rows
        distinct, state_rows = pairs.unique(return_inverse=True)
        states = states.index_select(0, distinct // len(table))
        _step(table.index_select(0, distinct % len(table)), states, transposed)
        torch.index_select(states, 0, state_rows, out=hidden[: len(step_rows)])
    for step_rows in steps[_SHARED_STEPS:]:
        _step(table.index_select(0, step_rows), hidden[: len(step_rows)], transposed)
    return hidden


def _step(gates: Tensor, hidden: Tensor, weight: Tensor) -> None:
    """Advance the `hidden` states in place. `gates` are rows of the table, and change too."""
    size = hidden.shape[1]
    candidate, reset, update, hidden_term = gates.chunk(4, dim=1)
    gates[:, size:].addmm_(hidden, weight)
    gates[:, size:-size].sigmoid_()
    candidate.addcmul_(reset, hidden_term).tanh_()
    torch.lerp(candidate, hidden, update, out=hidden)


class _PackedGru(torch.autograd.Function):
    """Autograd would add to the weights' gradient at every step. This takes it in one product."""

    @staticmethod
    def forward(
        ctx: Any,
        table: Tensor,
        rows: Tensor,
        batch_sizes: list[int],
        initial_hidden: Tensor,
        weight: Tensor,
        _word_weights: Tensor | None = None,  # These three are a `StraightThrough`.
        word_gates: Tensor | None = None,
        packed_rows: Sequence[Tensor] = (),
    ) -> Tensor:
        hidden, transposed = initial_hidden.clone(), weight.T.contiguous()
        gates = table.index_select(0, rows)
        previous = hidden.new_empty(len(rows), hidden.shape[1])
        steps = zip(gates.split(batch_sizes), previous.split(batch_sizes), strict=True)
        for step_gates, step_previous in steps:
            running = hidden[: len(step_gates)]
            step_previous.copy_(running)
            _step(step_gates, running, transposed)
        ctx.save_for_backward(rows, weight, gates, previous, word_gates)
        ctx.batch_sizes, ctx.packed_rows, ctx.table_shape = batch_sizes, packed_rows, table.shape
        return hidden

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight, gates, previous, word_gates = ctx.saved_tensors
        size = previous.shape[1]
        grad_gates = _slopes(gates, previous)
        grad_hidden = grad_output.clone()
        steps = zip(
            grad_gates.view(-1, 4, size).split(ctx.batch_sizes),
            grad_gates[:, size:].split(ctx.batch_sizes),
            gates[:, 2 * size : 3 * size].split(ctx.batch_sizes),
            strict=True,
        )
        for slopes, grad_product, update in reversed(list(steps)):
            grad_running = grad_hidden[: len(update)]
            slopes.mul_(grad_running[:, None])
            grad_running.mul_(update).addmm_(grad_product, weight)

        grad_table = grad_gates.new_zeros(ctx.table_shape).index_add_(0, rows, grad_gates)
        grad_weight = grad_gates[:, size:].T @ previous
        grad_words = None
        if word_gates is not None:
            grad_inputs, word_inputs = grad_gates[:, :-size], word_gates[..., :-size]
            by_text = zip(ctx.packed_rows, word_inputs, strict=True)
            grad_words = torch.cat(
                [grad_inputs.index_select(0, own) @ words.T for own, words in by_text]
            )
        return grad_table, None, None, grad_hidden, grad_weight, grad_words, None, None


_with_gradients: Callable[..., Tensor] = _PackedGru.apply


def _slopes(gates: Tensor, previous: Tensor) -> Tensor:
    """The derivative of each step's next state by each of its four blocks, before activation."""
    candidate, reset, update, hidden_term = gates.chunk(4, dim=1)
    slopes = torch.empty_like(gates)
    by_candidate, by_reset, by_update, by_hidden_term = slopes.chunk(4, dim=1)
    share = 1 - update
    torch.sub(previous, candidate, out=by_update).mul_(update).mul_(share)
    torch.mul(share, candidate, out=by_candidate)
    torch.addcmul(share, by_candidate, candidate, value=-1, out=by_candidate)
    torch.mul(by_candidate, reset, out=by_hidden_term)
    torch.mul(by_hidden_term, hidden_term, out=by_reset).addcmul_(by_reset, reset, value=-1)
    return slopes
