"""Word features that affect reading: length, frequency, punctuation, repeats and neighbours."""

import functools
import math
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex
import torch
from numpy.typing import NDArray
from torch import Tensor

from gazelens.controls.frequency import frequency_list, zipf_frequency
from gazelens.controls.text import plain_form
from gazelens.study.languages import UNKNOWN
from gazelens.study.words import Words

HASH_BUCKETS = 4096
"""Words are hashed into this many classes, so that a classifier can learn which ones to fixate."""
_PATTERNS = {
    "sentence_end": regex.compile(r"\p{Sentence_Terminal}\W*$"),
    "clause_end": regex.compile(r"[,;:，、；：،]\W*$"),
    "capital": regex.compile(r"^\W*\p{Lu}"),
    "digit": regex.compile(r"\d"),
    "bracket": regex.compile(r'[\p{Ps}\p{Pe}\p{Pi}\p{Pf}"](?!\w)|(?<!\w)[\p{Ps}\p{Pi}"]'),
    "hyphen": regex.compile(r"\w-\w"),
}
WORD_FEATURES = ("log_length", "length", "zipf", "unlisted", *_PATTERNS, "repeats", "stem_repeats")
"""The first features, which describe the word itself."""
# By their distance, on both sides.
_NEIGHBOUR_FEATURES = {
    1: (
        "log_length",
        "zipf",
        "sentence_end",
        "clause_end",
        "capital",
        "digit",
        "bracket",
        "stem_repeats",
    ),
    2: ("log_length", "zipf", "sentence_end"),
}
# What a neighbour beyond the text's ends counts as. Its other features are 0.
_MISSING_NEIGHBOUR = {"log_length": 1.5, "zipf": 4.6, "sentence_end": 1.0}
# Four of the word's position, two against the text's means, and whether frequencies are missing.
_N_TEXT_FEATURES = 7
N_FEATURES = len(WORD_FEATURES) + 2 * sum(map(len, _NEIGHBOUR_FEATURES.values())) + _N_TEXT_FEATURES

_STEM_LENGTH = 5
_MAX_LENGTH = 25
# A text of unknown language is English if this share of its words are this frequent in English.
_COMMON_SHARE, _COMMON_ZIPF = 0.7, 3.0


class WordFeatures:
    """For each text, (word, `N_FEATURES` + 1): the features, and then the word's hash bucket."""

    def __call__(
        self, texts: Sequence[Words], languages: Sequence[str] | None = None
    ) -> list[Tensor]:
        pairs = zip(texts, languages or [UNKNOWN] * len(texts), strict=True)
        rows = features_of(texts, [choose_frequency_list(*pair) for pair in pairs])
        return list(torch.from_numpy(rows).split([len(text) for text in texts]))

    def clear_cache(self) -> None:
        _describe_word.cache_clear()
        zipf_frequency.cache_clear()


def choose_frequency_list(text: Words, language: str) -> str | None:
    """A text's frequency list. If its language is unknown, English if most words are English."""
    if language != UNKNOWN:
        return frequency_list(language)
    n_common = sum(zipf_frequency(word, "en") >= _COMMON_ZIPF for word in text)
    return "en" if n_common >= _COMMON_SHARE * len(text) else None


def features_of(
    texts: Sequence[Words], frequency_lists: Sequence[str | None]
) -> NDArray[np.float32]:
    """A row for each word of all the texts, given each text's frequency list."""
    word_features, hash_buckets = _word_features(texts, frequency_lists)
    n_words = np.array([len(text) for text in texts])
    text_starts = n_words.cumsum() - n_words
    text_length = n_words.repeat(n_words)
    position = np.arange(len(text_length)) - text_starts.repeat(n_words)

    columns = list(word_features.values())
    for distance, names in _NEIGHBOUR_FEATURES.items():
        for offset in (-distance, distance):
            in_text = (position + offset >= 0) & (position + offset < text_length)
            for name in names:
                of_neighbour = np.roll(word_features[name], -offset)
                columns.append(np.where(in_text, of_neighbour, _MISSING_NEIGHBOUR.get(name, 0.0)))
    columns += [
        position / text_length,
        np.log1p(position),
        np.log(text_length - position),
        1 / (1 + position),
    ]
    # Set against its text, a word's length and frequency mean the same in every language.
    for name in ("log_length", "zipf"):
        text_means = np.add.reduceat(word_features[name], text_starts) / n_words
        columns.append(word_features[name] - text_means.repeat(n_words))
    columns.append(np.repeat([frequencies is None for frequencies in frequency_lists], n_words))
    return np.stack([*columns, np.array(hash_buckets)], axis=1).astype(np.float32)


def _word_features(
    texts: Sequence[Words], frequency_lists: Sequence[str | None]
) -> tuple[dict[str, np.ndarray], list[int]]:
    """For all words: each feature of the word itself, by name, and the hash buckets."""
    rows, repeats, hash_buckets = [], [], []
    for text, frequencies in zip(texts, frequency_lists, strict=True):
        form_counts: Counter[str] = Counter()
        stem_counts: Counter[str] = Counter()
        for word in text:
            values, form, bucket = _describe_word(word, frequencies)
            stem = form[:_STEM_LENGTH]
            form_repeats, stem_repeats = form_counts.get(form, 0), stem_counts.get(stem, 0)
            rows.append(values)
            repeats.append((form_repeats, stem_repeats))
            hash_buckets.append(bucket)
            form_counts[form] = form_repeats + 1
            stem_counts[stem] = stem_repeats + 1
    columns = np.hstack([rows, np.log1p(repeats)]).T
    return dict(zip(WORD_FEATURES, columns, strict=True)), hash_buckets


@functools.lru_cache(maxsize=200_000)
def _describe_word(word: str, frequencies: str | None) -> tuple[tuple[float, ...], str, int]:
    """What follows from a word alone: its features, its plain form and its hash bucket."""
    letters = unicodedata.normalize("NFC", word)
    length = max(1, len(letters) if letters.isascii() else sum(map(_display_width, letters)))
    zipf = zipf_frequency(word, frequencies) if frequencies else _zipf_from_length(length)
    matches = (bool(pattern.search(word)) for pattern in _PATTERNS.values())
    values = (math.log(length), min(length, _MAX_LENGTH), zipf, zipf == 0, *matches)
    form = plain_form(word)
    bucket = zlib.crc32(form.encode(errors="replace")) % HASH_BUCKETS
    return tuple(map(float, values)), form, bucket


def _zipf_from_length(length: int) -> float:
    """A stand-in for a word's frequency, where its language has no list."""
    return max(2.0, 7.4 - 1.7 * math.log(length))


def _display_width(character: str) -> int:
    """A character's width on the screen, where an ordinary letter is 1."""
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
