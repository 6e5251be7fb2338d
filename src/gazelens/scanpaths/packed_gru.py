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
three, so each takes one matrix product, and the backward pass writes the gradients of both over the
same four blocks.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

# Steps between two checks of whether the gradient has vanished. Each check has to wait for a GPU.
_CHECK_STRIDE = 4


class StraightThrough(NamedTuple):
    """Adds `(weights - weights.detach()) @ gates` to the inputs, without computing those zeros."""

    weights: Tensor
    """(input, word), for the inputs as they are packed."""
    gates: Tensor
    """(text, word, 3 * hidden): each word's product with the `input_weights`."""
    texts: Tensor
    """The text of each input."""


def input_weights(gru: nn.GRUCell) -> Tensor:
    """(feature, 3 * hidden). torch keeps the gates in the order reset, update, candidate."""
    return gru.weight_ih.roll(gru.hidden_size, 0).T


def gate_table(gru: nn.GRUCell, inputs: Tensor) -> Tensor:
    """(input, feature) to (input, 4 * hidden)."""
    size = gru.hidden_size
    biases = pad(gru.bias_ih.roll(size, 0), (0, size)) + pad(gru.bias_hh, (size, 0))
    table = biases.repeat(len(inputs), 1)
    table[:, :-size].addmm_(inputs, input_weights(gru))
    return table


def packed_gru(
    gru: nn.GRUCell,
    table: Tensor,
    rows: Tensor,
    batch_sizes: list[int],
    initial_hidden: Tensor,
    straight_through: StraightThrough | None,
) -> Tensor:
    """The final states of sequences of the `table`'s `rows`, with the longest sequence first.

    The rows are packed as in a `PackedSequence`, but from the sequences' ends to their starts.
    """
    if torch.is_grad_enabled():
        arguments = table, rows, batch_sizes, initial_hidden, gru.weight_hh
        return _with_gradients(*arguments, *(straight_through or ()))
    hidden, transposed = initial_hidden.clone(), gru.weight_hh.T.contiguous()
    for step_rows in reversed(rows.split(batch_sizes)):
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


def _step_back(gates: Tensor, previous: Tensor, grad: Tensor, weight: Tensor) -> None:
    """In place, turn a step's `gates` into their gradients, and take `grad` back by one state."""
    candidate, reset, update, hidden_term = gates.chunk(4, dim=1)
    grad_kept = grad * update
    grad_candidate = grad - grad_kept
    update.mul_(previous - candidate).mul_(grad_candidate)
    torch.addcmul(grad_candidate, grad_candidate, candidate.square(), value=-1, out=candidate)
    grad_hidden_term = candidate * reset
    torch.addcmul(hidden_term, hidden_term, reset, value=-1, out=reset).mul_(grad_hidden_term)
    hidden_term.copy_(grad_hidden_term)
    torch.addmm(grad_kept, gates[:, grad.shape[1] :], weight, out=grad)


def _run(
    table: Tensor, rows: Tensor, batch_sizes: list[int], initial_hidden: Tensor, weight: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The final states, and for each input its gates and the state before it."""
    hidden, transposed = initial_hidden.clone(), weight.T.contiguous()
    gates = table.index_select(0, rows)
    previous = hidden.new_empty(len(rows), hidden.shape[1])
    steps = zip(gates.split(batch_sizes), previous.split(batch_sizes), strict=True)
    for step_gates, step_previous in reversed(list(steps)):
        running = hidden[: len(step_gates)]
        step_previous.copy_(running)
        _step(step_gates, running, transposed)
    return hidden, gates, previous


class _PackedGru(torch.autograd.Function):
    """Autograd would add to the weights' gradient at every step. This takes it in one product.

    The backward pass stops once every sequence's gradient has shrunk to less than the rounding
    error of the gradient at its end. With new weights, that takes about 40 steps.
    """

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
        texts: Tensor | None = None,
    ) -> Tensor:
        hidden, *ctx.kept = _run(table, rows, batch_sizes, initial_hidden, weight)
        ctx.save_for_backward(table, rows, initial_hidden, weight, word_gates, texts)
        ctx.batch_sizes = batch_sizes
        return hidden

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        table, rows, initial_hidden, weight, word_gates, texts = ctx.saved_tensors
        batch_sizes, size = ctx.batch_sizes, weight.shape[1]
        # This pass overwrites the gates, so a second one has to compute them again.
        gates, previous = ctx.kept or _run(table, rows, batch_sizes, initial_hidden, weight)[1:]
        ctx.kept = None

        grad_hidden = grad_output.clone()
        rounding = torch.finfo(torch.promote_types(weight.dtype, torch.float32)).eps
        negligible = grad_hidden.abs().amax(dim=1, keepdim=True) * rounding
        n_reached = 0
        for step, n_running in enumerate(batch_sizes, start=1):
            own, grad = slice(n_reached, n_reached + n_running), grad_hidden[:n_running]
            _step_back(gates[own], previous[own], grad, weight)
            n_reached += n_running
            if step % _CHECK_STRIDE == 0 and (grad.abs() <= negligible[:n_running]).all():
                grad.zero_()
                break

        grad_gates = gates[:n_reached]
        grad_table = torch.zeros_like(table).index_add_(0, rows[:n_reached], grad_gates)
        grad_weight = grad_gates[:, size:].T @ previous[:n_reached]
        grad_words = None
        if word_gates is not None:
            grad_words = _word_gradients(grad_gates[:, :-size], word_gates, texts)
        return grad_table, None, None, grad_hidden, grad_weight, grad_words, None, None


_with_gradients: Callable[..., Tensor] = _PackedGru.apply


def _word_gradients(grad_inputs: Tensor, word_gates: Tensor, texts: Tensor) -> Tensor:
    """For the weights of a `StraightThrough`. It is 0 for inputs beyond those of `grad_inputs`."""
    grad = grad_inputs.new_zeros(len(texts), word_gates.shape[1])
    sorted_texts, by_text = texts[: len(grad_inputs)].sort(stable=True)
    n_inputs = sorted_texts.bincount(minlength=len(word_gates)).tolist()
    for own, words in zip(by_text.split(n_inputs), word_gates, strict=True):
        grad.index_copy_(0, own, grad_inputs.index_select(0, own) @ words.T)
    return grad
