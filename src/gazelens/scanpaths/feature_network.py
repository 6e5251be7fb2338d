"""A generator without an encoder: it predicts each word's reading times, and then reads so.

Its saccades see the predicted times and not the features behind them, so what a table of words
teaches about times also shows in the scanpaths. Nothing is recurrent: a move depends on the saccade
before it, on the words around, and on which words have been read.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad
from torch.nn.utils.rnn import pad_sequence

from gazelens.scanpaths.features import FEATURES, IDENTITIES, OWN
from gazelens.scanpaths.network import (
    DISTANCE_CLASSES,
    NEAR,
    REACH,
    EncodedTexts,
    FixationHistory,
    ScanpathNetwork,
    State,
    StepPrediction,
    allowed_moves,
    distance_classes,
    known_trail,
    matches,
    saccade_class,
    with_distances,
)
from gazelens.scanpaths.times import TARGETS, TimesNetwork, log_times

WIDTH = 64
_KEY = 16
_VISIBLE = [OWN.index(name) for name in ("log_length", "sentence_end", "clause_end")]
_BEFORE, _AFTER = 1, 2
_HISTORY = 6 + _BEFORE + _AFTER
_DENSE = 0.25
# Who has reread much is likely to go on. Unbounded, that would let a scanpath run away.
_MOST_VISITS = 2.0
# Stopping, saccades, nearness, whether the goal and its neighbours were read, the query, duration.
_OUTPUTS = (1, 2 * REACH + 1, 2 * NEAR + 1, 3, _KEY, 2)


class FeatureNetwork(ScanpathNetwork):
    def __init__(self) -> None:
        super().__init__()
        self.times = TimesNetwork()
        seen = (len(TARGETS) + len(_VISIBLE) + 1) * (_BEFORE + 1 + _AFTER)
        self.around = nn.Linear(seen, WIDTH)
        self.entry, self.key = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, _KEY)
        self.identity = nn.Embedding(IDENTITIES, _KEY)
        self.start = nn.Parameter(torch.zeros(WIDTH))
        self.saccade = nn.Embedding(2 * REACH + 1, WIDTH)
        self.distance = nn.Embedding(DISTANCE_CLASSES, WIDTH)
        for table, spread in ((self.identity, 0.0), (self.saccade, 0.2), (self.distance, 0.2)):
            nn.init.normal_(table.weight, std=spread)
        self.history = nn.Linear(_HISTORY, WIDTH)
        self.dense = nn.Linear(WIDTH, WIDTH)
        self.out = nn.Linear(WIDTH, sum(_OUTPUTS))

    def lay_out(self, vectors: Sequence[Tensor]) -> EncodedTexts:
        """The page's `states` are the log of each word's first fixation, after one for no word."""
        sizes = [len(text) for text in vectors]
        words = torch.cat(list(vectors)).to(self.start)
        outputs = self.times(words[:, :FEATURES])
        counts = torch.tensor(sizes, device=words.device)
        rows = [
            outputs - self.times.level,
            words[:, _VISIBLE],
            torch.ones_like(words[:, :1]),
            log_times(outputs)[:, 2:],
            words[:, -1:],
        ]
        padded = pad_sequence(list(torch.cat(rows, dim=1).split(sizes)), batch_first=True)
        seen, first_fixations, identities = padded[..., :-2], padded[..., -2], padded[..., -1]

        windows = pad(seen, (0, 0, _BEFORE, _AFTER)).unfold(1, _BEFORE + 1 + _AFTER, 1)
        x = gelu(self.around(windows.flatten(2)))
        entries = torch.cat([self.start.expand(len(sizes), 1, -1), self.entry(x)], dim=1)
        keys = self.key(x) + self.identity(identities.long())
        return EncodedTexts(counts, pad(first_fixations, (1, 0)), entries, keys)

    def lean(self, *, stopping: float, regressions: float, leaps: float, rereading: float) -> None:
        """Add to the logits of these moves. A leap passes over two words or more."""
        stop, saccades, _, again, *_ = self.out.bias.data.split(_OUTPUTS)
        stop += stopping
        saccades[:REACH] += regressions
        saccades[REACH + 3 :] += leaps
        again[1] += rereading
        saccades[REACH] -= rereading

    def slow_down(self, factor: float) -> None:
        """Make all fixations so many times as long."""
        self.out.bias.data.split(_OUTPUTS)[-1][0] += math.log(factor)

    def first_state(self, scanpaths: int) -> State:
        """The number of fixations so far."""
        return [(self.start.new_zeros(scanpaths, 1),)]

    def follow(self, page: EncodedTexts, texts: Tensor, paths: Tensor) -> StepPrediction:
        trail, real = known_trail(page, texts, paths)
        where = real.nonzero(as_tuple=True)
        return self._look_ahead(page, trail, where, where[1][:, None].to(self.start))

    def step(
        self, page: EncodedTexts, trail: FixationHistory, state: State
    ) -> tuple[StepPrediction, State]:
        ((steps,),) = state
        return self._look_ahead(page, trail, (slice(None), 0), steps), [(steps + 1,)]

    def _look_ahead(
        self, page: EncodedTexts, trail: FixationHistory, where: Any, steps: Tensor
    ) -> StepPrediction:
        """`where` indexes the steps of `trail` that are no padding."""
        text, word, previous, furthest = (
            column.expand_as(trail.word)[where][:, None] for column in trail[:4]
        )
        sizes = page.sizes[text]
        # Two columns of zeros on each side, so that every word and the start have neighbours.
        visited = pad(trail.visited[where].to(steps), (2, 2))
        front = _front(visited)
        x = (
            page.entries[text, word + 1][:, 0]
            + self.saccade(saccade_class(word - previous))[:, 0]
            + self.distance(distance_classes(sizes - 1, word, front)).sum(dim=(1, 2))
            + self.history(_history(visited, word, front, furthest, sizes, steps))
        )
        x = gelu(x)
        x = x + gelu(self.dense(x))
        stop, saccades, nearness, again, query, duration = self.out(x).split(_OUTPUTS, dim=-1)

        scores = with_distances(matches(page, trail, where, query), word, front, saccades, nearness)
        for place in range(3):
            scores = torch.addcmul(
                scores, again[:, place, None], visited[:, 1 + place : -3 + place]
            )
        mean = duration[:, :1] + page.states[text, word + 1]
        return StepPrediction(
            allowed_moves(stop, scores, word, sizes), torch.cat([mean, duration[:, 1:] - 1], dim=1)
        )


def _front(visited: Tensor) -> Tensor:
    """The last word of the opening that has been read densely. A stray look ahead leaves it."""
    gains = (visited[:, 1:-2] - _DENSE).cumsum(dim=1)
    return gains.argmax(dim=1, keepdim=True) - 1


def _history(
    visited: Tensor, word: Tensor, front: Tensor, furthest: Tensor, sizes: Tensor, steps: Tensor
) -> Tensor:
    """How thorough the reading has been, how far it strays, and which near words it has seen."""
    read = visited.sum(dim=1, keepdim=True)
    shares = [
        4 * read / sizes,
        4 * (read + 1) / (furthest + 2),
        3 * ((steps + 2) / (read + 2)).clamp(max=_MOST_VISITS).log(),
    ]
    counts = torch.cat([sizes, (word - front).clamp(min=0), furthest - front], dim=1).to(steps)
    nearest = visited.gather(1, torch.cat([word + 1, word + 3, word + 4], dim=1))
    return torch.cat([*shares, counts.log1p(), nearest], dim=1) - 1
