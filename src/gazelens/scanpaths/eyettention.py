"""Eyettention (Deng et al. 2023): from a text and the fixations so far to the next one.

It departs from the paper in three ways. Nothing depends on absolute position: a fixation is
described by the saccade that led to it and by how much is still unread. A move may reach any word:
its score adds to the saccade's class a match with the word itself, and terms for whether that was
read before. And each fixation gets a log-normal duration.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad
from torch.nn.utils.rnn import pad_sequence

WIDTH = 128
LAYERS = 8
REACH = 22
"""Saccades of this many words or more, in one direction, share a class."""
NEAR = 4
"""The same for the distance of a move's goal from the furthest word read."""
TYPICAL_LOG_MS = 5.3

_KEY = 32
_DISTANCES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
_ROWS_AT_ONCE = 32
# The last layer's outputs: stopping, saccades, nearness, having been read, the query, duration.
_OUTPUTS = (1, 2 * REACH + 1, 2 * NEAR + 1, 1, _KEY, 2)

State = list[tuple[Tensor, Tensor]]


class Page(NamedTuple):
    """A batch of texts, ready to be read. Each is encoded once for all its scanpaths."""

    sizes: Tensor
    states: Tensor
    """(text, word + 2, feature): two rows of zeros lie before the first word, and one after."""
    entries: Tensor
    """(text, word + 1, feature): what a fixation on the word feeds in; row 0 starts a scanpath."""
    keys: Tensor


class Trail(NamedTuple):
    """Where scanpaths stand, as (scanpath, step). Word -1 is the place before the text."""

    text: Tensor
    word: Tensor
    previous: Tensor
    furthest: Tensor
    visited: Tensor
    """(scanpath, step, word)"""


class Outlook(NamedTuple):
    """One row for each real step of a trail, in order."""

    logits: Tensor
    """For the next move: column 0 stops, and column n goes to word n - 1."""
    duration: Tensor
    """The mean and the log of the spread of the current fixation's log duration."""


class Eyettention(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        """`widths` are those of the encoder's states and of its input embeddings."""
        super().__init__()
        self.widths = (*widths, 1)
        inputs = [widths[0] + 1] + [WIDTH] * (LAYERS - 1)
        self.rightward, self.leftward = (
            nn.ModuleList(nn.LSTM(size, WIDTH // 2, batch_first=True) for size in inputs)
            for _ in range(2)
        )
        self.entry = nn.Linear(widths[1] + 1, WIDTH)
        self.start = nn.Parameter(torch.zeros(WIDTH))
        self.saccade = nn.Embedding(2 * REACH + 1, WIDTH)
        self.distance = nn.Embedding(3 * (len(_DISTANCES) + 1), WIDTH)
        for table in (self.saccade, self.distance):
            nn.init.normal_(table.weight, std=0.5)
        self.norm = nn.LayerNorm(WIDTH)
        self.history = nn.ModuleList(nn.LSTM(WIDTH, WIDTH, batch_first=True) for _ in range(LAYERS))
        self.attend = nn.Linear(WIDTH, WIDTH + 1)
        self.key = nn.Linear(WIDTH + 1, _KEY)
        self.word_dropout, self.dropout = nn.Dropout(0.4), nn.Dropout(0.2)
        sizes = [2 * WIDTH + 1, 512, 256, 256, 256]
        self.dense = nn.ModuleList(map(nn.Linear, sizes, sizes[1:]))
        self.out = nn.Linear(sizes[-1], sum(_OUTPUTS))

    def without_dropout(self) -> None:
        """Unlike `eval`, this leaves cuDNN's LSTMs able to pass gradients."""
        self.word_dropout.eval()
        self.dropout.eval()

    def lay_out(self, vectors: Sequence[Tensor]) -> Page:
        sizes = torch.tensor([len(text) for text in vectors], device=self.start.device)
        padded = pad_sequence(list(vectors), batch_first=True).to(self.start)
        states, embeddings, length = padded.split(list(self.widths), dim=-1)

        place = torch.arange(padded.shape[1], device=sizes.device)
        inside = place < sizes[:, None]
        mirror = torch.where(inside, sizes[:, None] - 1 - place, place)[..., None]
        x = torch.cat([self.word_dropout(states), length], dim=-1)
        for layer, (right, left) in enumerate(zip(self.rightward, self.leftward, strict=True)):
            back = left(x.take_along_dim(mirror, dim=1))[0].take_along_dim(mirror, dim=1)
            y = self.dropout(torch.cat([right(x)[0], back], dim=-1))
            x = x + y if layer >= 2 else y
        x = torch.cat([x, length], dim=-1) * inside[..., None]

        embeddings = self.word_dropout(layer_norm(embeddings, embeddings.shape[-1:]))
        entries = self.entry(torch.cat([embeddings, length], dim=-1))
        entries = torch.cat([self.start.expand(len(sizes), 1, -1), entries], dim=1)
        return Page(sizes, pad(x, (0, 0, 2, 1)), entries, self.key(x))

    def follow(self, page: Page, texts: Tensor, paths: Tensor) -> Outlook:
        """Along known `paths` (padded with -1): before each fixation, and after the last."""
        word = pad(paths, (1, 0), value=-1)
        real = pad(paths >= 0, (1, 0), value=True)
        goals = torch.arange(page.keys.shape[1], device=word.device)
        visited = (word[..., None] == goals).cummax(dim=1).values
        previous = pad(word[:, :-1], (1, 0), value=-1)
        trail = Trail(texts[:, None], word, previous, word.cummax(dim=1).values, visited)

        # Scanpaths of similar length go through the LSTMs together, so that little is padding.
        lengths, order = real.sum(dim=1).sort()
        rows = _ROWS_AT_ONCE if word.is_cpu else len(order)
        inputs, parts = self._describe(page, trail)[order], []
        for x, own in zip(inputs.split(rows), lengths.split(rows), strict=True):
            x = x[:, : own[-1]]
            for layer in self.history:
                x = x + self.dropout(layer(x)[0])
            parts.append(pad(x, (0, 0, 0, word.shape[1] - x.shape[1])))
        where = real.nonzero(as_tuple=True)
        return self._look_ahead(page, trail, where, torch.cat(parts)[order.argsort()][where])

    def step(self, page: Page, trail: Trail, state: State) -> tuple[Outlook, State]:
        """One step of each scanpath in `trail`. Without dropout it equals `follow`.

        Nothing here waits for a GPU: there is no mask to count, and no copy from the host.
        """
        x, after = self._describe(page, trail)[:, 0], []
        for layer, before in zip(self.history, state, strict=True):
            hidden, cell = torch.lstm_cell(x, before, *layer.parameters())
            after.append((hidden, cell))
            x = x + hidden
        return self._look_ahead(page, trail, (slice(None), 0), x), after

    def _describe(self, page: Page, trail: Trail) -> Tensor:
        last = page.sizes[trail.text] - 1
        distances = torch.stack(
            [trail.furthest - trail.word, last - trail.word, last - trail.furthest], dim=-1
        )
        bins = torch.bucketize(distances, _edges(distances.device))
        bins += torch.arange(3, device=bins.device) * (len(_DISTANCES) + 1)
        described: Tensor = self.norm(
            page.entries[trail.text, trail.word + 1]
            + self.saccade((trail.word - trail.previous).clamp(-REACH, REACH) + REACH)
            + self.distance(bins).sum(dim=-2)
        )
        return described

    def _look_ahead(self, page: Page, trail: Trail, where: Any, history: Tensor) -> Outlook:
        """`where` indexes the steps of `trail` that are no padding."""
        text, word, furthest = (
            column.expand_as(trail.word)[where][:, None]
            for column in (trail.text, trail.word, trail.furthest)
        )
        around = page.states[text, word + torch.arange(1, 4, device=word.device)]
        weights = (around * self.attend(history)[:, None]).sum(dim=-1).mul(WIDTH**-0.5).softmax(-1)
        x = torch.cat([(weights[..., None] * around).sum(dim=1), history], dim=-1)
        for layer in self.dense:
            x = layer(self.dropout(x)).relu()
        stop, saccades, nearness, again, query, duration = self.out(x).split(_OUTPUTS, dim=-1)

        queries = query.new_zeros(*trail.word.shape, _KEY)
        queries[where] = query
        match = (queries @ page.keys[trail.text[:, 0]].mT)[where] * _KEY**-0.5
        goal = torch.arange(match.shape[1], device=word.device)
        saccade = goal - word
        # Within a shared class, the chance of a jump falls with the square of its length.
        beyond = (saccade.abs().clamp(min=REACH).to(match.dtype) / REACH).log()
        logits = (
            match
            + saccades.gather(1, saccade.clamp(-REACH, REACH) + REACH)
            - 2 * beyond
            + nearness.gather(1, (goal - furthest).clamp(-NEAR, NEAR) + NEAR)
            + again * trail.visited[where]
        ).masked_fill(goal >= page.sizes[text], -torch.inf)
        return Outlook(
            torch.cat([stop.masked_fill(word < 0, -torch.inf), logits], dim=1),
            torch.stack([duration[:, 0] + TYPICAL_LOG_MS, duration[:, 1] - 1], dim=1),
        )


@functools.cache
def _edges(device: torch.device) -> Tensor:
    return torch.tensor(_DISTANCES, device=device)


def padded_paths(paths: Sequence[Sequence[int] | Tensor], device: torch.device) -> Tensor:
    rows = [torch.as_tensor(path, dtype=torch.long) for path in paths]
    return pad_sequence(rows, batch_first=True, padding_value=-1).to(device)


def moves_made(paths: Tensor) -> Tensor:
    """For each row of `follow`'s outlook, the column of the move that the scanpath made."""
    return pad(paths + 1, (0, 1))[pad(paths >= 0, (1, 0), value=True)]
