"""PLM-AS (Yang and Hollenstein 2023): a GRU over an encoder's states, in the order of fixations."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.nn.utils.rnn import PackedSequence, pack_sequence


class ScanpathGru(nn.Module):
    """Starts from a text's first token, and reads the tokens of each fixated word in turn."""

    def __init__(self, hidden_size: int, n_outputs: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.gru = nn.GRUCell(hidden_size, hidden_size)
        self.head = nn.Linear(hidden_size, n_outputs)

    def forward(
        self,
        encoder_states: Tensor,
        word_tokens: Tensor,
        text_index: Tensor,
        paths: Tensor,
        relaxed_paths: Tensor | None,
    ) -> Tensor:
        """Logits for each scanpath.

        Args:
            encoder_states: (text, token, feature).
            word_tokens: (text, word, 2): each word's first token and its number of tokens.
            text_index: The text of each scanpath.
            paths: (scanpath, fixation): words, padded with -1.
            relaxed_paths: (scanpath, fixation, word), for texts with equally many scanpaths: a
                relaxation of `paths`, for the straight-through estimator. It changes no value.
                Its gradient is that of the loss if each fixation had fed in a little of each
                word, so it tells of the words that were skipped.
        """
        # The GRU's input weights meet each token once, however many fixations fall on it.
        token_gates = linear(self.dropout(encoder_states), self.gru.weight_ih, self.gru.bias_ih)
        packed = _pack(word_tokens, text_index, paths)
        scanpath, fixation, token = packed.data.unbind(dim=1)
        flat_token = text_index[scanpath] * encoder_states.shape[1] + token
        input_gates = token_gates.flatten(0, 1).index_select(0, flat_token)
        if relaxed_paths is not None:
            word_gates = word_means(token_gates.detach(), word_tokens)
            flat_fixation = scanpath * paths.shape[1] + fixation
            input_gates = _straight_through(input_gates, relaxed_paths, word_gates, flat_fixation)

        initial_hidden = encoder_states[text_index[packed.sorted_indices], 0]
        weights = self.gru.weight_hh, self.gru.bias_hh
        final_hidden = _packed_gru(
            input_gates, initial_hidden, *weights, packed.batch_sizes.tolist()
        )
        logits: Tensor = self.head(final_hidden[packed.unsorted_indices])
        return logits


def _pack(word_tokens: Tensor, text_index: Tensor, paths: Tensor) -> PackedSequence:
    """For each token that is read: its scanpath, its fixation, and its place in the text."""
    scanpath, fixation = (paths >= 0).nonzero(as_tuple=True)
    first_token, n_tokens = word_tokens[text_index[scanpath], paths[scanpath, fixation]].unbind(1)
    n_read_before = n_tokens.cumsum(0) - n_tokens
    rows = torch.stack([scanpath, fixation, first_token - n_read_before], dim=1)
    rows = rows.repeat_interleave(n_tokens, dim=0)
    rows[:, 2] += torch.arange(len(rows), device=rows.device)
    lengths = rows[:, 0].bincount(minlength=len(paths))
    return pack_sequence(list(rows.split(lengths.tolist())), enforce_sorted=False)


class _PackedGru(torch.autograd.Function):
    """A GRU's final hidden states, from packed inputs that have met its input weights.

    Autograd would add to the weights' gradient at every step. This takes it in one product.
    As in `nn.GRU`, gates lie side by side in the order reset, update, candidate.
    """

    @staticmethod
    def forward(
        ctx: Any,
        input_gates: Tensor,
        initial_hidden: Tensor,
        weight: Tensor,
        bias: Tensor,
        batch_sizes: list[int],
    ) -> Tensor:
        split = 2 * initial_hidden.shape[1]  # The candidate's columns start here.
        hidden = initial_hidden.clone()
        ctx.steps = []
        for inputs in input_gates.split(batch_sizes):
            previous = hidden[: len(inputs)]
            gates = torch.addmm(bias, previous, weight.T)
            # In place, so `gates` then holds the reset gate, the update gate, and the hidden
            # state's term in the candidate.
            reset, update = gates[:, :split].add_(inputs[:, :split]).sigmoid_().chunk(2, dim=1)
            candidate = torch.addcmul(inputs[:, split:], reset, gates[:, split:]).tanh_()
            if any(ctx.needs_input_grad):
                ctx.steps.append((previous.clone(), gates, candidate))
            torch.lerp(candidate, previous, update, out=previous)
        ctx.batch_sizes = batch_sizes
        ctx.save_for_backward(weight)
        return hidden

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        (weight,) = ctx.saved_tensors
        hidden_size = grad_output.shape[1]
        split = 2 * hidden_size
        # Of the gates before their activations: through the inputs, and through the hidden state.
        grad_input_gates = grad_output.new_empty(sum(ctx.batch_sizes), 3 * hidden_size)
        grad_hidden_gates = torch.empty_like(grad_input_gates)
        grad_hidden = grad_output.clone()
        steps = zip(
            ctx.steps,
            grad_input_gates.split(ctx.batch_sizes),
            grad_hidden_gates.split(ctx.batch_sizes),
            strict=True,
        )
        for (previous, gates, candidate), grad_inputs, grad_gates in reversed(list(steps)):
            grad_state = grad_hidden[: len(previous)]
            reset, update, hidden_term = gates.chunk(3, dim=1)
            grad_reset, grad_update, grad_candidate = grad_inputs.chunk(3, dim=1)
            grad_tanh = grad_state * (1 - update)
            torch.mul(grad_tanh, 1 - candidate.square(), out=grad_candidate)
            torch.mul(grad_tanh * update, previous - candidate, out=grad_update)
            grad_hidden_term = torch.mul(grad_candidate, reset, out=grad_gates[:, split:])
            torch.mul(grad_hidden_term * hidden_term, 1 - reset, out=grad_reset)
            grad_gates[:, :split] = grad_inputs[:, :split]
            grad_state.mul_(update).addmm_(grad_gates, weight)
        previous_states = torch.cat([previous for previous, _, _ in ctx.steps])
        grad_weight = grad_hidden_gates.T @ previous_states
        return grad_input_gates, grad_hidden, grad_weight, grad_hidden_gates.sum(dim=0), None


_packed_gru: Callable[..., Tensor] = _PackedGru.apply


class _StraightThrough(torch.autograd.Function):
    """`inputs + (relaxed - relaxed.detach()) @ word_gates`, without computing the zeros.

    `fixation` gives each input's row in `relaxed`, with its first two dimensions flattened.
    """

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, relaxed: Tensor, word_gates: Tensor, fixation: Tensor
    ) -> Tensor:
        ctx.save_for_backward(word_gates, fixation)
        ctx.relaxed_shape = relaxed.shape
        return inputs.view_as(inputs)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, Tensor, None, None]:
        word_gates, fixation = ctx.saved_tensors
        n_scanpaths, n_fixations, _ = ctx.relaxed_shape
        grad_by_fixation = grad_output.new_zeros(n_scanpaths * n_fixations, grad_output.shape[1])
        grad_by_fixation.index_add_(0, fixation, grad_output)
        grad_by_text = grad_by_fixation.unflatten(0, (len(word_gates), -1))
        grad_relaxed = (grad_by_text @ word_gates.mT).reshape(ctx.relaxed_shape)
        return grad_output, grad_relaxed, None, None


_straight_through: Callable[..., Tensor] = _StraightThrough.apply


def word_means(token_values: Tensor, word_tokens: Tensor) -> Tensor:
    """(text, token, feature) to (text, word, feature)."""
    first_token, n_tokens = word_tokens[..., :1], word_tokens[..., 1:]
    token = torch.arange(token_values.shape[1], device=token_values.device)
    in_word = (token >= first_token) & (token < first_token + n_tokens)
    return (in_word / n_tokens.clamp(min=1)).to(token_values) @ token_values
