"""Sample the words that a `FeatureNetwork` fixates, without durations, for a classifier on a CPU.

These are the moves that `sampling` draws with the network's own `step`, in about two thirds of the
time. A step's many small operations cost less in NumPy, and no text is padded to the longest one.
A change to the network's `_decode` has to be made here too, and a test compares the two.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import gelu

from gazelens.scanpaths.feature_network import (
    MAX_FIXATIONS_PER_WORD,
    OUTPUT_SIZES,
    READ_DENSITY,
    REVISIT_OFFSETS,
    FeatureNetwork,
)
from gazelens.scanpaths.network import DISTANCE_EDGES, MARGIN, NO_WORD, EncodedTexts, distance_terms
from gazelens.scanpaths.random_numbers import NoiseKeys, flat_gumbel

Integers = NDArray[np.int64]
Floats = NDArray[np.floating]

# Steps after which the scanpaths that have ended leave the batch.
_STRIDE = 4
# The first column of each of the network's outputs.
_STOP, _SACCADE, _OFFSET, _REVISIT, _QUERY, _DURATION, _N_OUTPUTS = np.cumsum([0, *OUTPUT_SIZES])


class _History(NamedTuple):
    """For each scanpath, as in a `FixationHistory`."""

    word: Integers
    previous: Integers
    furthest: Integers


class _Batch:
    """The scanpaths that are still running, and the layout of a flat array of their moves.

    Each scanpath has a slot for stopping, one for each word of its text, and an unused one. So the
    neighbours of a word never lie among another scanpath's words.
    """

    def __init__(self, encoded: EncodedTexts, rows: Integers, per_text: int) -> None:
        self.text = rows // per_text
        self.n_words = encoded.n_words.numpy()[self.text]
        self.sizes = self.n_words + 2
        self.stops = self.sizes.cumsum() - self.sizes
        self.word = np.arange(self.sizes.sum()) - self.spread(self.stops) + NO_WORD
        self.first_output = self.spread(np.arange(len(rows)) * _N_OUTPUTS)

        # Queries are laid out by text, so that one product matches them with their texts' keys.
        texts, text_index = np.unique(self.text, return_inverse=True)
        width = self.n_words.max()
        self._keys = encoded.keys[:, :, :width].index_select(0, torch.from_numpy(texts))
        self._queries = self._keys.new_zeros(len(texts), per_text, self._keys.shape[1])
        self._query_rows = text_index * per_text + rows % per_text
        self._matches = self.spread(self._query_rows * width) + self.word.clip(0, width - 1)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value for each scanpath to one for each slot."""
        return values.repeat(self.sizes)

    def slot_of(self, word: Integers) -> Integers:
        slots: Integers = self.stops + (word - NO_WORD)
        return slots

    def matches(self, queries: Floats) -> Floats:
        """For each slot, the product of its scanpath's query with its word's key."""
        self._queries.numpy().reshape(-1, queries.shape[1])[self._query_rows] = queries
        products: Floats = torch.bmm(self._queries, self._keys).numpy().take(self._matches)
        return products

    def best_word(self, values: Floats) -> Integers:
        """For each scanpath, the first word with the highest value, or `NO_WORD`. A NaN wins."""
        highest = self.spread(np.maximum.reduceat(values, self.stops))
        best = np.flatnonzero((values == highest) | np.isnan(values))
        word: Integers = self.word[best[best.searchsorted(self.stops)]]
        return word


class _Decoder:
    """The network's `_decode`. `visited` has a value for each slot, and a `MARGIN` at each end."""

    def __init__(self, network: FeatureNetwork, encoded: EncodedTexts) -> None:
        self._network, self._inputs = network, encoded.fixation_inputs.detach().numpy()
        # These tables have a row for each distance. A negative one counts from the table's end.
        distance = np.r_[: encoded.width + 2, -encoded.width - 1 : 0]
        terms = distance_terms(torch.from_numpy(distance), torch.float64)
        saccade_class, offset_class, self._length_score = (term.numpy() for term in terms)
        self._saccade_column, self._offset_column = _SACCADE + saccade_class, _OFFSET + offset_class
        bins = np.searchsorted(DISTANCE_EDGES, distance)
        distance_blocks = network.distance.weight.detach().split(len(DISTANCE_EDGES) + 1)
        self._embeddings = [
            (network.saccade.weight + network.history.bias).numpy()[saccade_class],
            *(block.numpy()[bins] for block in distance_blocks),
        ]

    def logits(self, batch: _Batch, history: _History, visited: Floats, step: int) -> Floats:
        frontier = batch.best_word((visited[MARGIN:-MARGIN] - READ_DENSITY).cumsum())
        progress = _history_features(batch, history, visited, frontier, step)
        outputs = self._outputs(batch, history, frontier, progress)

        saccade = batch.word - batch.spread(history.word)
        offset = batch.word - batch.spread(frontier)
        logits = batch.matches(outputs[:, _QUERY:_DURATION])
        logits += outputs.take(batch.first_output + self._saccade_column.take(saccade))
        logits += outputs.take(batch.first_output + self._offset_column.take(offset))
        logits += self._length_score.take(saccade)
        for column, shift in enumerate(REVISIT_OFFSETS, start=_REVISIT):
            logits += batch.spread(outputs[:, column]) * visited[shift + MARGIN : shift - MARGIN]
        logits[batch.stops] = outputs[:, _STOP] if step else -np.inf
        logits[batch.slot_of(batch.n_words)] = -np.inf
        return logits

    def _outputs(
        self, batch: _Batch, history: _History, frontier: Integers, progress: Floats
    ) -> Floats:
        network, word, last = self._network, history.word, batch.n_words - 1
        embedded = self._inputs[batch.text, word + 1]
        distances = word - history.previous, frontier - word, last - word, last - frontier
        for table, distance in zip(self._embeddings, distances, strict=True):
            embedded += table.take(distance, axis=0)
        features = torch.from_numpy(progress.astype(embedded.dtype))
        hidden = gelu(torch.from_numpy(embedded).addmm_(features, network.history.weight.T))
        outputs: Floats = network.out(hidden.add_(gelu(network.dense(hidden)))).numpy()
        return outputs


def _history_features(
    batch: _Batch, history: _History, visited: Floats, frontier: Integers, n_fixations: int
) -> Floats:
    word, _, furthest = history
    n_visited = np.add.reduceat(visited[MARGIN:], batch.stops)
    features = [
        4 * n_visited / batch.n_words,
        4 * (n_visited + 1) / (furthest + 2),
        3 * np.log(np.minimum((n_fixations + 2) / (n_visited + 2), MAX_FIXATIONS_PER_WORD)),
        *np.log1p([batch.n_words, np.maximum(word - frontier, 0), furthest - frontier]),
        *visited.take(np.add.outer([-1, 1, 2], batch.slot_of(word) + MARGIN)),
    ]
    by_scanpath: Floats = np.array(features).T - 1
    return by_scanpath


@torch.inference_mode()
def sample_moves(network: FeatureNetwork, encoded: EncodedTexts, noise_keys: NoiseKeys) -> Integers:
    """(scanpath, fixation), padded with `NO_WORD`: equally many for each text, one for each key."""
    decoder, per_text = _Decoder(network, encoded), len(noise_keys) // len(encoded.n_words)
    limits = network.max_fixations(encoded.n_words).numpy()
    paths = np.full((len(noise_keys), limits.max() + _STRIDE), NO_WORD)
    rows, steps = np.arange(len(noise_keys)), np.arange(_STRIDE)
    history = _History(*np.full((3, len(rows)), NO_WORD))
    batch, margin = _Batch(encoded, rows, per_text), np.zeros(MARGIN)
    visited = np.zeros(len(batch.word) + 2 * MARGIN)
    while True:
        noise = flat_gumbel(noise_keys[rows], steps, batch.sizes, batch.word - NO_WORD)
        goes_on = np.ones(len(rows), dtype=bool)
        for step, step_noise in zip(steps.tolist(), noise, strict=True):
            word = batch.best_word(decoder.logits(batch, history, visited, step) + step_noise)
            goes_on &= (word != NO_WORD) & (step < limits[batch.text])
            paths[rows, step] = np.where(goes_on, word, NO_WORD)
            visited[batch.slot_of(word) + MARGIN] = goes_on
            history = _History(word, history.word, np.maximum(history.furthest, word))
        if not goes_on.any():
            return paths[:, : (paths != NO_WORD).sum(axis=1).max()]
        steps += _STRIDE
        if not goes_on.all():
            kept_slots = visited[MARGIN:-MARGIN][batch.spread(goes_on)]
            visited = np.concatenate([margin, kept_slots, margin])
            rows, history = rows[goes_on], _History(*(column[goes_on] for column in history))
            batch = _Batch(encoded, rows, per_text)
