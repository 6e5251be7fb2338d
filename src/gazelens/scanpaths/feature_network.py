"""A generator without an encoder: it predicts each word's reading times, and moves to fit them.

Its saccades see the predicted times and not the features behind them, so what a table of words
teaches about times also shows in the scanpaths. Nothing is recurrent: a move depends on the saccade
before it, on the words around, and on which words have been read.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad
from torch.nn.utils.rnn import pad_sequence

from gazelens.scanpaths.features import HASH_BUCKETS, N_FEATURES, WORD_FEATURES
from gazelens.scanpaths.network import (
    DISTANCE_CLASSES,
    MARGIN,
    MAX_SACCADE,
    OFFSET_CLASSES,
    SACCADE_CLASSES,
    EncodedTexts,
    FixationHistory,
    ScanpathNetwork,
    State,
    StepPrediction,
    at_fixation,
    embed_distances,
    history_along,
    move_logits,
    saccade_class,
    step_mask,
)
from gazelens.scanpaths.times import TARGETS, TimesNetwork, as_targets, log_times

HIDDEN_SIZE = 64
_KEY_SIZE = 16
# The only features that saccades see directly, beside the predicted times.
_VISIBLE_FEATURES = [
    WORD_FEATURES.index(name) for name in ("log_length", "sentence_end", "clause_end")
]
_WORDS_BEFORE, _WORDS_AFTER = 1, 2
_WINDOW = _WORDS_BEFORE + 1 + _WORDS_AFTER
_N_HISTORY_FEATURES = 9
# A stretch of text counts as read if more than this share of its words were fixated.
READ_DENSITY = 0.25
# A reader who has reread a lot tends to keep rereading. Without a cap, a scanpath might never end.
MAX_FIXATIONS_PER_WORD = 2.0
# Added to its output, so that an untrained network starts near the human value.
_TYPICAL_LOG_STD = -1
# Whether it was fixated before counts for the word before a target, the target, and the word after.
REVISIT_OFFSETS = (-1, 0, 1)
# The last layer's outputs: stop, saccade, offset and revisit logits, the query, and the duration.
OUTPUT_SIZES = (1, SACCADE_CLASSES, OFFSET_CLASSES, len(REVISIT_OFFSETS), _KEY_SIZE, 2)


class FeatureNetwork(ScanpathNetwork):
    def __init__(self) -> None:
        super().__init__()
        self.times = TimesNetwork()
        # One more input marks a word, as against the padding beyond its text.
        inputs_per_word = len(TARGETS) + len(_VISIBLE_FEATURES) + 1
        self.around = nn.Linear(inputs_per_word * _WINDOW, HIDDEN_SIZE)
        self.entry = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE)
        self.key = nn.Linear(HIDDEN_SIZE, _KEY_SIZE)
        self.identity = nn.Embedding(HASH_BUCKETS, _KEY_SIZE)
        self.start = nn.Parameter(torch.zeros(HIDDEN_SIZE))
        self.saccade = nn.Embedding(SACCADE_CLASSES, HIDDEN_SIZE)
        self.distance = nn.Embedding(DISTANCE_CLASSES, HIDDEN_SIZE)
        for embedding, std in ((self.identity, 0.0), (self.saccade, 0.2), (self.distance, 0.2)):
            nn.init.normal_(embedding.weight, std=std)
        self.history = nn.Linear(_N_HISTORY_FEATURES, HIDDEN_SIZE)
        self.dense = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE)
        self.out = nn.Linear(HIDDEN_SIZE, sum(OUTPUT_SIZES))

    def encode(self, vectors: Sequence[Tensor]) -> EncodedTexts:
        """The result's `states` are (text, word + 1, 2): what is added to the duration's outputs.

        To the mean, that is the log of the word's first-fixation duration.
        """
        lengths = [len(text) for text in vectors]
        joined = torch.cat(list(vectors)).to(self.start.device)
        # Half precision would round a word's hash bucket to another.
        features, buckets = joined.to(self.start), joined[:, -1].long()
        time_outputs = self.times(features[:, :N_FEATURES])
        n_words = torch.tensor(lengths, device=features.device)
        is_word = torch.arange(max(lengths), device=features.device) < n_words[:, None]

        columns = [
            time_outputs - self.times.level,
            features[:, _VISIBLE_FEATURES],
            torch.ones_like(features[:, :1]),
        ]
        padded = _by_text(torch.cat(columns, dim=1), is_word)
        windows = pad(padded, (0, 0, _WORDS_BEFORE, _WORDS_AFTER)).unfold(1, _WINDOW, 1)
        word_states = gelu(self.around(windows[is_word].flatten(1)))
        keys = self.key(word_states) + self.identity(buckets)
        entries = _by_text(self.entry(word_states), is_word)
        log_means = pad(_by_text(log_times(time_outputs)[:, 2:], is_word), (0, 0, 1, 0))
        return EncodedTexts(
            n_words=n_words,
            fixation_inputs=torch.cat([self.start.expand(len(lengths), 1, -1), entries], dim=1),
            keys=_by_text(keys, is_word),
            states=pad(log_means, (0, 1), value=_TYPICAL_LOG_STD),
        )

    def total_times(self, vectors: Sequence[Tensor]) -> Tensor:
        """(text, word): the predicted time in ms, with a skip as 0, and 0 beyond a text's end."""
        features = torch.cat(list(vectors)).to(self.start)[:, :N_FEATURES]
        skip_probability, time_if_fixated, *_ = as_targets(self.times(features)).unbind(dim=1)
        times = ((1 - skip_probability) * time_if_fixated).split([len(text) for text in vectors])
        return pad_sequence(list(times), batch_first=True)

    def shift_logits(
        self, *, stopping: float, regressions: float, long_saccades: float, rereading: float
    ) -> None:
        """Add to the logits of these moves. A long saccade skips two words or more."""
        stop_bias, saccade_bias, _, revisit_bias, *_ = self.out.bias.data.split(OUTPUT_SIZES)
        refixation = MAX_SACCADE  # The class of a saccade of length 0.
        stop_bias += stopping
        saccade_bias[:refixation] += regressions
        saccade_bias[refixation + 3 :] += long_saccades
        revisit_bias[REVISIT_OFFSETS.index(0)] += rereading
        # A refixation revisits its word too, but is not rereading.
        saccade_bias[refixation] -= rereading

    def scale_durations(self, factor: float) -> None:
        """Multiply the duration of every fixation by `factor`."""
        *_, duration_bias = self.out.bias.data.split(OUTPUT_SIZES)
        duration_bias[0] += math.log(factor)

    def initial_state(self, n_scanpaths: int) -> State:
        """The number of fixations so far."""
        return [(self.start.new_zeros(n_scanpaths, 1),)]

    def teacher_force(
        self, encoded: EncodedTexts, text_index: Tensor, paths: Tensor
    ) -> StepPrediction:
        history = history_along(encoded, text_index, paths)
        n_fixations = step_mask(paths).nonzero()[:, 1:]
        return self._decode(encoded, history, n_fixations.to(self.start))

    def step(
        self, encoded: EncodedTexts, history: FixationHistory, state: State
    ) -> tuple[StepPrediction, State]:
        ((n_fixations,),) = state
        return self._decode(encoded, history, n_fixations), [(n_fixations + 1,)]

    def _decode(
        self, encoded: EncodedTexts, history: FixationHistory, n_fixations: Tensor
    ) -> StepPrediction:
        """`cpu_sampling` repeats this in NumPy."""
        text, word, previous, furthest, visited = history
        n_words = encoded.n_words.take(text)
        frontier = _reading_frontier(visited)
        progress = _history_features(visited, word, frontier, furthest, n_words, n_fixations)
        hidden = gelu(
            at_fixation(encoded.fixation_inputs, history)
            + self.saccade.weight.index_select(0, saccade_class(word - previous).view(-1))
            + embed_distances(self.distance, n_words - 1, word, frontier)
            + self.history(progress)
        )
        hidden = hidden + gelu(self.dense(hidden))
        outputs = self.out(hidden).split(OUTPUT_SIZES, dim=-1)
        stop_logit, saccade_logits, offset_logits, revisit_logits, query, duration = outputs

        scores = encoded.word_scores(history, frontier, query, saccade_logits, offset_logits)
        for offset, logit in zip(REVISIT_OFFSETS, revisit_logits.split(1, dim=1), strict=True):
            scores.addcmul_(logit, visited[:, offset + MARGIN : offset - MARGIN])
        duration = duration + at_fixation(encoded.states, history)
        return StepPrediction(move_logits(stop_logit, scores, word), duration)


def _by_text(rows: Tensor, is_word: Tensor) -> Tensor:
    """(word, feature) to (text, word, feature), padded with 0."""
    return rows.new_zeros(*is_word.shape, rows.shape[1]).index_put_((is_word,), rows)


def _reading_frontier(visited: Tensor) -> Tensor:
    """The last word of the densely read start of the text. A stray look ahead does not move it."""
    # The sum starts one column before the text, so that the frontier can be `NO_WORD`.
    surplus = (visited[:, MARGIN - 1 : -MARGIN] - READ_DENSITY).cumsum(dim=1)
    return surplus.max(dim=1, keepdim=True).indices - 1


def _history_features(
    visited: Tensor,
    word: Tensor,
    frontier: Tensor,
    furthest: Tensor,
    n_words: Tensor,
    n_fixations: Tensor,
) -> Tensor:
    """How thorough the reading has been, how far it strays, and which near words it has seen.

    The constants keep the ratios finite at the start, and bring all to a similar range.
    """
    n_visited = visited.sum(dim=1, keepdim=True)
    share_of_text = 4 * n_visited / n_words
    share_up_to_furthest = 4 * (n_visited + 1) / (furthest + 2)
    fixations_per_word = (n_fixations + 2) / (n_visited + 2)
    rereading = 3 * fixations_per_word.clamp(max=MAX_FIXATIONS_PER_WORD).log()

    past_frontier = (word - frontier).clamp(min=0)
    distances = torch.cat([n_words, past_frontier, furthest - frontier], dim=1).to(n_fixations)
    neighbours = torch.cat([word + (MARGIN + offset) for offset in (-1, 1, 2)], dim=1)
    neighbours_visited = visited.gather(1, neighbours)
    features = [share_of_text, share_up_to_furthest, rereading, distances.log1p()]
    return torch.cat([*features, neighbours_visited], dim=1) - 1
