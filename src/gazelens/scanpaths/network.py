"""What the scanpath networks share: their interface, the fixation history and the move logits.

At each step a network chooses a *move*: it fixates one of the text's words, or ends the scanpath.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import pad

NO_WORD = -1
"""Pads scanpaths, and is where a scanpath stands before its first fixation."""
MAX_SACCADE = 22
"""Saccades of this many words or more, in one direction, share a class."""
SACCADE_CLASSES = 2 * MAX_SACCADE + 1
MAX_OFFSET = 4
"""The same for the offset of a saccade's target from the furthest word read."""
OFFSET_CLASSES = 2 * MAX_OFFSET + 1

_DISTANCE_EDGES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
_DISTANCE_BINS = len(_DISTANCE_EDGES) + 1
_DISTANCES_PER_STEP = 3
DISTANCE_CLASSES = _DISTANCES_PER_STEP * _DISTANCE_BINS

State = list[tuple[Tensor, ...]]
"""What a network remembers between steps. Each tensor has a row for each scanpath."""

StepIndex = tuple[Tensor | slice | int, ...]
"""Selects steps from a (scanpath, step) tensor, and gives a row for each."""
ONLY_STEP: StepIndex = (slice(None), 0)
"""Selects every scanpath of a history that holds one step."""


class EncodedTexts(NamedTuple):
    """A batch of texts, ready to be read. Each is encoded once for all its scanpaths."""

    n_words: Tensor
    """(text,)"""
    states: Tensor
    """What else the network keeps of each word, in the layout that its `encode` describes."""
    fixation_inputs: Tensor
    """(text, word + 1, feature): what a fixation on the word feeds in; row 0 starts a scanpath."""
    keys: Tensor
    """(text, word, feature): matched with a step's query, to score the word as a target."""


class FixationHistory(NamedTuple):
    """Where scanpaths stand at each step. Words are (scanpath, step), and may be `NO_WORD`."""

    text: Tensor
    """(scanpath, 1): the text's index in the batch."""
    word: Tensor
    previous: Tensor
    furthest: Tensor
    visited: Tensor
    """(scanpath, step, word): whether the word has been fixated so far."""


class StepPrediction(NamedTuple):
    """One row for each step that is not padding, scanpath by scanpath."""

    logits: Tensor
    """For the next move: column 0 stops, and column n goes to word n - 1."""
    duration: Tensor
    """The mean and the log standard deviation of the current fixation's log duration."""


class ScanpathNetwork(nn.Module, ABC):
    start: nn.Parameter
    """The input before the first fixation. Its device and type are the network's."""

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
        """One step of each scanpath in `history`. Without dropout it equals `teacher_force`.

        Nothing here waits for a GPU: there is no mask to count, and no copy from the host.
        """


def history_along(encoded: EncodedTexts, text_index: Tensor, paths: Tensor) -> FixationHistory:
    """The history at every step of known `paths`. Step 0 is before the first fixation."""
    word = pad(paths, (1, 0), value=NO_WORD)
    n_scanpaths, n_steps = word.shape
    steps = torch.arange(n_steps, device=word.device).expand_as(word)
    # Column 0 collects the steps on `NO_WORD`, and is dropped.
    never = steps.new_full((n_scanpaths, encoded.keys.shape[1] + 1), n_steps)
    first_visits = never.scatter_reduce(1, word + 1, steps, "amin")[:, 1:]
    return FixationHistory(
        text=text_index[:, None],
        word=word,
        previous=pad(word[:, :-1], (1, 0), value=NO_WORD),
        furthest=word.cummax(dim=1).values,
        visited=first_visits[:, None] <= steps[..., None],
    )


def step_mask(paths: Tensor) -> Tensor:
    """(scanpath, step): which steps of `history_along` are not padding."""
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


def distance_classes(last: Tensor, word: Tensor, furthest: Tensor) -> Tensor:
    """Three for each step: back from the furthest word, and from both of them to the `last`."""
    distances = torch.stack([furthest - word, last - word, last - furthest], dim=-1)
    bins = torch.bucketize(distances, _distance_edges(distances.device))
    # Each of the three has a block of rows in one embedding table.
    return bins + torch.arange(_DISTANCES_PER_STEP, device=bins.device) * _DISTANCE_BINS


@functools.cache
def _distance_edges(device: torch.device) -> Tensor:
    return torch.tensor(_DISTANCE_EDGES, device=device)


def query_key_scores(
    encoded: EncodedTexts, history: FixationHistory, steps: StepIndex, query: Tensor
) -> Tensor:
    """(step, word): the scaled dot product of each selected step's query with each word's key."""
    key_size = query.shape[1]
    queries = query.new_zeros(*history.word.shape, key_size)
    queries[steps] = query
    scores: Tensor = (queries @ encoded.keys[history.text[:, 0]].mT)[steps]
    return scores.mul(key_size**-0.5)


def add_distance_scores(
    scores: Tensor, word: Tensor, furthest: Tensor, saccade_logits: Tensor, offset_logits: Tensor
) -> Tensor:
    """Add to each word's score those of the saccade to it, and of its offset from the furthest."""
    target = torch.arange(scores.shape[1], device=word.device)
    saccade = target - word
    # Within a shared class, the probability of a saccade falls with the square of its length.
    log_excess = (saccade.abs().clamp(min=MAX_SACCADE).to(scores.dtype) / MAX_SACCADE).log()
    offset_class = (target - furthest).clamp(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET
    return (
        scores
        + saccade_logits.gather(1, saccade_class(saccade))
        - 2 * log_excess
        + offset_logits.gather(1, offset_class)
    )


def move_logits(stop_logit: Tensor, scores: Tensor, word: Tensor, n_words: Tensor) -> Tensor:
    """(step, 1 + word). A scanpath cannot leave its text, or stop before it begins."""
    outside = torch.arange(scores.shape[1], device=word.device) >= n_words
    stop_logit = stop_logit.masked_fill(word < 0, -torch.inf)
    return torch.cat([stop_logit, scores.masked_fill(outside, -torch.inf)], dim=1)
