"""What the scanpath networks share: their interface, the fixation history and the move logits.

At each step a network chooses a *move*: it fixates one of the text's words, or ends the scanpath.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from gazelens.gaze.sequences import max_fixations

NO_WORD = -1
"""The padding of scanpaths. It is also a scanpath's position before its first fixation."""
MAX_SACCADE = 22
"""Saccades of this many words or more, in one direction, share a class."""
SACCADE_CLASSES = 2 * MAX_SACCADE + 1
MAX_OFFSET = 4
"""The same for the offset of a saccade's target from the furthest word read."""
OFFSET_CLASSES = 2 * MAX_OFFSET + 1
MARGIN = 2
"""Columns of zeros on each side of `visited`, so that every word and the start have neighbours."""

DISTANCE_EDGES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
_DISTANCE_BINS = len(DISTANCE_EDGES) + 1
_DISTANCES_PER_STEP = 3
DISTANCE_CLASSES = _DISTANCES_PER_STEP * _DISTANCE_BINS

State = list[tuple[Tensor, ...]]
"""What a network remembers between steps. Each tensor has a row for each scanpath."""


class EncodedTexts:
    """A batch of texts, ready to be read. Whatever is equal at every step is computed once.

    Args:
        n_words: (text,).
        fixation_inputs: (text, word + 1, feature): what a fixation on the word feeds in. Row 0
            starts a scanpath.
        keys: (text, word, feature): matched with a step's query, to score the word as a target.
        states: What else the network keeps of each word, in the layout that its `encode` describes.

    Attributes:
        width: The number of words in the longest text.
        keys: The keys as (text, feature, word), scaled for the dot product.
    """

    def __init__(
        self, n_words: Tensor, fixation_inputs: Tensor, keys: Tensor, states: Tensor
    ) -> None:
        self.n_words, self.fixation_inputs, self.states = n_words, fixation_inputs, states
        _, self.width, key_size = keys.shape
        self.keys = (keys.to(fixation_inputs).mT * key_size**-0.5).contiguous()
        self._key_rows = torch.arange(len(keys) * key_size, device=keys.device).view(-1, key_size)
        is_padding = torch.arange(self.width, device=keys.device) >= n_words[:, None]
        self._padding_scores = torch.where(is_padding, -torch.inf, 0).to(self.keys)

        # Row `width - 1 - word` of these windows describes the way from that word to each target.
        distance = torch.arange(1 - self.width, self.width + 1, device=keys.device)
        self._saccade_classes, self._offset_classes, self._length_scores = (
            values.unfold(0, self.width, 1) for values in distance_terms(distance, self.keys.dtype)
        )

    def word_scores(
        self,
        history: "FixationHistory",
        furthest: Tensor,
        query: Tensor,
        saccade_logits: Tensor,
        offset_logits: Tensor,
    ) -> Tensor:
        """(step, word): how well each word suits as the next target. Padding scores -inf.

        That is the scaled dot product of the `query` with the word's key, plus the logits of the
        saccade to it and of its offset from the `furthest` word.
        """
        text = history.text.view(-1)
        from_word = self.width - 1 - history.word.view(-1)
        from_furthest = self.width - 1 - furthest.view(-1)
        scores = self._matches(text, query.to(self.keys))
        scores += saccade_logits.gather(1, self._saccade_classes.index_select(0, from_word))
        scores += self._length_scores.index_select(0, from_word)
        scores += offset_logits.gather(1, self._offset_classes.index_select(0, from_furthest))
        scores += self._padding_scores.index_select(0, text)
        return scores

    def _matches(self, text: Tensor, query: Tensor) -> Tensor:
        """Each query's dot products with its text's keys, of which no step needs its own copy."""
        if not query.requires_grad:
            rows = self._key_rows.index_select(0, text)
            return embedding_bag(
                rows, self.keys.flatten(0, 1), mode="sum", per_sample_weights=query
            )
        # `embedding_bag` has a slow backward pass. Along known scanpaths, many steps in a row share
        # a text, so they can be multiplied with its keys together.
        texts, n_steps = text.unique_consecutive(return_counts=True)
        runs = zip(query.split(n_steps.tolist()), self.keys[texts], strict=True)
        return torch.cat([queries @ keys for queries, keys in runs]).to(query)


class FixationHistory(NamedTuple):
    """The state of scanpaths, with a row for each step. Words are (step, 1), or `NO_WORD`."""

    text: Tensor
    """(step, 1): the text's index in the batch."""
    word: Tensor
    previous: Tensor
    furthest: Tensor
    visited: Tensor
    """(step, `MARGIN` + word + `MARGIN`): 1 if the word has been fixated so far, and 0 if not."""


class StepPrediction(NamedTuple):
    """One row for each step that is not padding, scanpath by scanpath."""

    logits: Tensor
    """For the next move: column 0 stops, and column n goes to word n - 1."""
    duration: Tensor
    """The mean and the log standard deviation of the current fixation's log duration."""


class ScanpathNetwork(nn.Module, ABC):
    start: nn.Parameter
    """The input before the first fixation. Its device and type are the network's."""

    def __init__(self) -> None:
        super().__init__()
        self.max_fixations: Callable[[Tensor], Tensor] = max_fixations

    def disable_dropout(self) -> None:
        """For sampling scanpaths while the network is trained along with a classifier."""

    @abstractmethod
    def encode(self, vectors: Sequence[Tensor]) -> EncodedTexts:
        """From each text's word vectors, as (word, feature)."""

    @abstractmethod
    def initial_state(self, n_scanpaths: int) -> State: ...

    @abstractmethod
    def teacher_force(
        self, encoded: EncodedTexts, text_index: Tensor, paths: Tensor
    ) -> StepPrediction:
        """Predict along known, padded `paths`: before each fixation, and after the last."""

    @abstractmethod
    def step(
        self, encoded: EncodedTexts, history: FixationHistory, state: State
    ) -> tuple[StepPrediction, State]:
        """The next step of some scanpaths. Without dropout it equals `teacher_force`.

        Nothing here waits for a GPU: there is no mask to count, and no copy from the host.
        """


def history_along(encoded: EncodedTexts, text_index: Tensor, paths: Tensor) -> FixationHistory:
    """The history before each fixation of known `paths`, and after the last."""
    word = pad(paths, (1, 0), value=NO_WORD)
    n_scanpaths, n_steps = word.shape
    steps = torch.arange(n_steps, device=word.device).expand_as(word)
    never = steps.new_full((n_scanpaths, encoded.width + 2 * MARGIN), n_steps)
    first_visits = never.scatter_reduce(1, word + MARGIN, steps, "amin")
    first_visits[:, NO_WORD + MARGIN] = n_steps
    scanpath, step = step_mask(paths).nonzero(as_tuple=True)
    visited = first_visits.index_select(0, scanpath) <= step[:, None]
    return FixationHistory(
        text=text_index[scanpath, None],
        word=word[scanpath, step, None],
        previous=pad(word, (1, 0), value=NO_WORD)[scanpath, step, None],
        furthest=word.cummax(dim=1).values[scanpath, step, None],
        visited=visited.to(encoded.fixation_inputs),
    )


def step_mask(paths: Tensor) -> Tensor:
    """(scanpath, step): the steps for which `history_along` has a row."""
    return pad(paths >= 0, (1, 0), value=True)


def target_moves(paths: Tensor) -> Tensor:
    """For each row of `teacher_force`'s logits, the column of the move that the scanpath made."""
    return pad(paths + 1, (0, 1))[step_mask(paths)]


def padded_paths(paths: Sequence[ArrayLike], device: torch.device) -> Tensor:
    """The fixated words as (scanpath, fixation), padded with `NO_WORD`."""
    rows = [np.asarray(path, dtype=np.int64) for path in paths]
    lengths = np.array([len(row) for row in rows])
    padded = np.full((len(rows), lengths.max()), NO_WORD)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(rows)
    return torch.from_numpy(padded).to(device)


def saccade_class(length: Tensor) -> Tensor:
    return length.clamp(-MAX_SACCADE, MAX_SACCADE) + MAX_SACCADE


def distance_terms(distance: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """Each distance's class as a saccade, its class as an offset, and the score of its length."""
    offset_class = distance.clamp(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET
    # Within a shared class, the probability of a saccade falls with the square of its length.
    excess = distance.abs().clamp(min=MAX_SACCADE).to(dtype) / MAX_SACCADE
    return saccade_class(distance), offset_class, -2 * excess.log()


def at_fixation(word_values: Tensor, history: FixationHistory) -> Tensor:
    """(text, word + 1, feature) to (step, feature): the values of each step's fixated word."""
    rows = torch.add(history.word + 1, history.text, alpha=word_values.shape[1])
    return word_values.flatten(0, 1).index_select(0, rows.view(-1))


def embed_distances(table: nn.Embedding, last: Tensor, word: Tensor, furthest: Tensor) -> Tensor:
    """The sum for three distances: back from the furthest word, and from both to the `last`."""
    edges, first_rows = _distance_bins(word.device)
    distances = torch.cat([furthest - word, last - word, last - furthest], dim=1)
    rows = torch.bucketize(distances, edges).add_(first_rows)
    return table.weight.index_select(0, rows.view(-1)).view(*rows.shape, -1).sum(dim=1)


@functools.cache
def _distance_bins(device: torch.device) -> tuple[Tensor, Tensor]:
    """Their edges, and where each of the three distances has its block of rows in the table."""
    first_rows = torch.arange(_DISTANCES_PER_STEP, device=device) * _DISTANCE_BINS
    return torch.tensor(DISTANCE_EDGES, device=device), first_rows


def move_logits(stop_logit: Tensor, word_scores: Tensor, word: Tensor) -> Tensor:
    """(step, 1 + word). A scanpath cannot stop before it begins."""
    return torch.cat([stop_logit.masked_fill(word < 0, -torch.inf), word_scores], dim=1)
