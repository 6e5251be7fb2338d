"""PLM-AS (Yang and Hollenstein 2023): a GRU over an encoder's states, in the order of fixations."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gazelens.scanpaths.packed_gru import StraightThrough, gate_table, input_weights, packed_gru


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
            relaxed_paths: (fixation, word), for scanpaths in the order of their texts: a
                relaxation of `paths`, for the straight-through estimator. It changes no value.
                Its gradient is that of the loss if each fixation had fed in a little of each
                word, so the words that were skipped get a gradient too.
        """
        inputs = self.dropout(encoder_states)
        reads = _reads(word_tokens, text_index, paths)
        rank, order, batch_sizes = _packing(reads.scanpath, len(paths))
        scanpath, fixation, token = (column[order] for column in reads)
        text = text_index[scanpath]
        # Each token is multiplied by the input weights only once, however often it is fixated.
        tokens, rows = (text * inputs.shape[1] + token).unique(return_inverse=True)
        table = gate_table(self.gru, inputs.flatten(0, 1).index_select(0, tokens))

        straight_through = None
        if relaxed_paths is not None:
            with torch.no_grad():
                word_gates = word_means(inputs, word_tokens) @ input_weights(self.gru)
            weights = relaxed_paths.index_select(0, fixation)
            straight_through = StraightThrough(weights, word_gates, text)
        starts = encoder_states[:, 0].index_select(0, text_index[rank.argsort()])
        final_hidden = packed_gru(self.gru, table, rows, batch_sizes, starts, straight_through)
        logits: Tensor = self.head(final_hidden.index_select(0, rank))
        return logits


class _Reads(NamedTuple):
    """A row for each token that is read, scanpath by scanpath."""

    scanpath: Tensor
    fixation: Tensor
    """Counted through all the scanpaths."""
    token: Tensor
    """Its place in the text."""


def _reads(word_tokens: Tensor, text_index: Tensor, paths: Tensor) -> _Reads:
    scanpath, step = (paths >= 0).nonzero(as_tuple=True)
    first_token, n_tokens = word_tokens[text_index[scanpath], paths[scanpath, step]].unbind(1)
    fixation = torch.repeat_interleave(n_tokens)
    token = first_token[fixation] + _places_in_groups(fixation, n_tokens)
    return _Reads(scanpath[fixation], fixation, token)


def _packing(scanpath: Tensor, n_scanpaths: int) -> tuple[Tensor, Tensor, list[int]]:
    """Reads go step by step from the scanpaths' ends, and within a step the longest path is first.

    Returns each scanpath's rank in that order, each row's read, and each step's number of rows.
    """
    n_reads = scanpath.bincount(minlength=n_scanpaths)
    rank = n_reads.argsort(descending=True, stable=True).argsort()
    step = n_reads[scanpath] - 1 - _places_in_groups(scanpath, n_reads)
    return rank, (step * n_scanpaths + rank[scanpath]).argsort(), step.bincount().tolist()


def _places_in_groups(group: Tensor, sizes: Tensor) -> Tensor:
    """For rows that are sorted by `group`, how many of the same group come before each."""
    return torch.arange(len(group), device=group.device) - (sizes.cumsum(0) - sizes)[group]


def word_means(token_values: Tensor, word_tokens: Tensor) -> Tensor:
    """(text, token, feature) to (text, word, feature)."""
    first_token, n_tokens = word_tokens[..., :1], word_tokens[..., 1:]
    token = torch.arange(token_values.shape[1], device=token_values.device)
    in_word = (token >= first_token) & (token < first_token + n_tokens)
    return (in_word / n_tokens.clamp(min=1)).to(token_values) @ token_values
