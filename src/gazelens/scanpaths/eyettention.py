"""Eyettention (Deng et al. 2023): from a text and the fixations so far to the next one.

It departs from the paper in three ways. Nothing depends on absolute position: a fixation is
described by the saccade that led to it and by how much is still unread. A move may reach any word:
its score adds to the saccade's class a match with the word itself, and terms for whether that was
read before. And each fixation gets a log-normal duration.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad
from torch.nn.utils.rnn import pad_sequence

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

WIDTH = 128
LAYERS = 8
TYPICAL_LOG_MS = 5.3

_KEY = 32
_ROWS_AT_ONCE = 32
# The last layer's outputs: stopping, saccades, nearness, having been read, the query, duration.
_OUTPUTS = (1, 2 * REACH + 1, 2 * NEAR + 1, 1, _KEY, 2)


class Eyettention(ScanpathNetwork):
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
        self.distance = nn.Embedding(DISTANCE_CLASSES, WIDTH)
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

    def lay_out(self, vectors: Sequence[Tensor]) -> EncodedTexts:
        """In the page's `states`, two rows of zeros lie before the first word, and one after."""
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
        return EncodedTexts(sizes, pad(x, (0, 0, 2, 1)), entries, self.key(x))

    def first_state(self, scanpaths: int) -> State:
        return [(self.start.new_zeros(scanpaths, WIDTH),) * 2] * LAYERS

    def follow(self, page: EncodedTexts, texts: Tensor, paths: Tensor) -> StepPrediction:
        trail, real = known_trail(page, texts, paths)
        word = trail.word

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

    def step(
        self, page: EncodedTexts, trail: FixationHistory, state: State
    ) -> tuple[StepPrediction, State]:
        x = self._describe(page, trail)[:, 0]
        after: State = []
        for layer, before in zip(self.history, state, strict=True):
            hidden, cell = torch.lstm_cell(x, before, *layer.parameters())
            after.append((hidden, cell))
            x = x + hidden
        return self._look_ahead(page, trail, (slice(None), 0), x), after

    def _describe(self, page: EncodedTexts, trail: FixationHistory) -> Tensor:
        bins = distance_classes(page.sizes[trail.text] - 1, trail.word, trail.furthest)
        described: Tensor = self.norm(
            page.entries[trail.text, trail.word + 1]
            + self.saccade(saccade_class(trail.word - trail.previous))
            + self.distance(bins).sum(dim=-2)
        )
        return described

    def _look_ahead(
        self, page: EncodedTexts, trail: FixationHistory, where: Any, history: Tensor
    ) -> StepPrediction:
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

        scores = with_distances(
            matches(page, trail, where, query), word, furthest, saccades, nearness
        )
        return StepPrediction(
            allowed_moves(stop, scores + again * trail.visited[where], word, page.sizes[text]),
            torch.stack([duration[:, 0] + TYPICAL_LOG_MS, duration[:, 1] - 1], dim=1),
        )
