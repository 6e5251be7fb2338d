"""What the networks that read a text share: where a scanpath stands, and where it may go next."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import pad

REACH = 22
"""Saccades of this many words or more, in one direction, share a class."""
NEAR = 4
"""The same for the distance of a move's goal from the furthest word read."""

_DISTANCES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
DISTANCE_CLASSES = 3 * (len(_DISTANCES) + 1)

State = list[tuple[Tensor, ...]]
"""What a network remembers between steps. Each tensor has a row for each scanpath."""


class EncodedTexts(NamedTuple):
    """A batch of texts, ready to be read. Each is encoded once for all its scanpaths."""

    sizes: Tensor
    states: Tensor
    """(text, word, feature): what else the network keeps of each word, in its own layout."""
    entries: Tensor
    """(text, word + 1, feature): what a fixation on the word feeds in; row 0 starts a scanpath."""
    keys: Tensor


class FixationHistory(NamedTuple):
    """Where scanpaths stand, as (scanpath, step). Word -1 is the place before the text."""

    text: Tensor
    word: Tensor
    previous: Tensor
    furthest: Tensor
    visited: Tensor
    """(scanpath, step, word)"""


class StepPrediction(NamedTuple):
    """One row for each real step of a trail, in order."""

    logits: Tensor
    """For the next move: column 0 stops, and column n goes to word n - 1."""
    duration: Tensor
    """The mean and the log of the spread of the current fixation's log duration."""


class ScanpathNetwork(nn.Module, ABC):
    start: nn.Parameter
    """The input before the first fixation. Its device and type are the network's."""

    def without_dropout(self) -> None:
        """For drawing scanpaths while the network is trained along with a classifier."""

    @abstractmethod
    def lay_out(self, vectors: Sequence[Tensor]) -> EncodedTexts:
        """From each text's vectors, a row a word."""

    @abstractmethod
    def first_state(self, scanpaths: int) -> State: ...

    @abstractmethod
    def follow(self, page: EncodedTexts, texts: Tensor, paths: Tensor) -> StepPrediction:
        """Along known `paths` (padded with -1): before each fixation, and after the last."""

    @abstractmethod
    def step(
        self, page: EncodedTexts, trail: FixationHistory, state: State
    ) -> tuple[StepPrediction, State]:
        """One step of each scanpath in `trail`. Without dropout it equals `follow`.

        Nothing here waits for a GPU: there is no mask to count, and no copy from the host.
        """


def known_trail(page: EncodedTexts, texts: Tensor, paths: Tensor) -> tuple[FixationHistory, Tensor]:
    """The trail along `paths`, and which of its steps are no padding."""
    word = pad(paths, (1, 0), value=-1)
    steps = torch.arange(word.shape[1], device=word.device).expand_as(word)
    never = steps.new_full((len(word), page.keys.shape[1] + 1), word.shape[1])
    first_visits = never.scatter_reduce(1, word + 1, steps, "amin")[:, 1:]
    visited = first_visits[:, None] <= steps[..., None]
    previous = pad(word[:, :-1], (1, 0), value=-1)
    trail = FixationHistory(texts[:, None], word, previous, word.cummax(dim=1).values, visited)
    return trail, pad(paths >= 0, (1, 0), value=True)


def saccade_class(length: Tensor) -> Tensor:
    return length.clamp(-REACH, REACH) + REACH


def distance_classes(last: Tensor, word: Tensor, furthest: Tensor) -> Tensor:
    """Three for each step: back from the furthest word, and from both of them to the `last`."""
    distances = torch.stack([furthest - word, last - word, last - furthest], dim=-1)
    bins = torch.bucketize(distances, _edges(distances.device))
    return bins + torch.arange(3, device=bins.device) * (len(_DISTANCES) + 1)


def matches(page: EncodedTexts, trail: FixationHistory, where: Any, query: Tensor) -> Tensor:
    """How well each word's key fits the `query` of each step that `where` indexes."""
    queries = query.new_zeros(*trail.word.shape, query.shape[1])
    queries[where] = query
    found: Tensor = (queries @ page.keys[trail.text[:, 0]].mT)[where]
    return found.mul(query.shape[1] ** -0.5)


def with_distances(
    scores: Tensor, word: Tensor, furthest: Tensor, saccades: Tensor, nearness: Tensor
) -> Tensor:
    """Add to each word's score those of the saccade to it, and of its place by the furthest."""
    goal = torch.arange(scores.shape[1], device=word.device)
    saccade = goal - word
    # Within a shared class, the chance of a jump falls with the square of its length.
    beyond = (saccade.abs().clamp(min=REACH).to(scores.dtype) / REACH).log()
    return (
        scores
        + saccades.gather(1, saccade_class(saccade))
        - 2 * beyond
        + nearness.gather(1, (goal - furthest).clamp(-NEAR, NEAR) + NEAR)
    )


def allowed_moves(stop: Tensor, scores: Tensor, word: Tensor, sizes: Tensor) -> Tensor:
    """Logits of the moves. A scanpath cannot leave its text, or stop before it begins."""
    outside = torch.arange(scores.shape[1], device=word.device) >= sizes
    return torch.cat(
        [stop.masked_fill(word < 0, -torch.inf), scores.masked_fill(outside, -torch.inf)], dim=1
    )


@functools.cache
def _edges(device: torch.device) -> Tensor:
    return torch.tensor(_DISTANCES, device=device)


def padded_paths(paths: Sequence[ArrayLike], device: torch.device) -> Tensor:
    rows = [np.asarray(path, dtype=np.int64) for path in paths]
    sizes = np.array([len(row) for row in rows])
    padded = np.full((len(rows), sizes.max()), -1)
    padded[np.arange(sizes.max()) < sizes[:, None]] = np.concatenate(rows)
    return torch.from_numpy(padded).to(device)


def moves_made(paths: Tensor) -> Tensor:
    """For each row of `follow`'s outlook, the column of the move that the scanpath made."""
    return pad(paths + 1, (0, 1))[pad(paths >= 0, (1, 0), value=True)]
