"""Words to what is known to drive reading: length, frequency, punctuation, repeats, neighbours."""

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

IDENTITIES = 4096
"""Words are hashed into this many classes, for a classifier to learn its own preferences."""
_MARKS = {
    "sentence_end": regex.compile(r"\p{Sentence_Terminal}\W*$"),
    "clause_end": regex.compile(r"[,;:，、；：،]\W*$"),
    "capital": regex.compile(r"^\W*\p{Lu}"),
    "digit": regex.compile(r"\d"),
    "bracket": regex.compile(r'[\p{Ps}\p{Pe}\p{Pi}\p{Pf}"](?!\w)|(?<!\w)[\p{Ps}\p{Pi}"]'),
    "hyphen": regex.compile(r"\w-\w"),
}
OWN = ("log_length", "length", "zipf", "unlisted", *_MARKS, "repeats", "stem_repeats")
_OF_NEIGHBOURS = {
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
_BEYOND_THE_TEXT = {"log_length": 1.5, "zipf": 4.6, "sentence_end": 1.0}
_OF_THE_TEXT = 7
FEATURES = len(OWN) + 2 * sum(map(len, _OF_NEIGHBOURS.values())) + _OF_THE_TEXT
_STEM = 5
_LONGEST = 25
_COMMON_ZIPF, _COMMON_SHARE = 3.0, 0.7


class WordFeatures:
    """For each word, its `FEATURES` and then its class among the `IDENTITIES`."""

    def __call__(
        self, texts: Sequence[Words], languages: Sequence[str] | None = None
    ) -> list[Tensor]:
        pairs = zip(texts, languages or [UNKNOWN] * len(texts), strict=True)
        rows = features_of(texts, [list_for(text, language) for text, language in pairs])
        return list(torch.from_numpy(rows).split([len(text) for text in texts]))

    def forget(self) -> None:
        _of_word.cache_clear()
        zipf_frequency.cache_clear()


def list_for(text: Words, language: str) -> str | None:
    """The frequency list for a text. Of an unknown language, English if most words are common."""
    if language != UNKNOWN:
        return frequency_list(language)
    common = sum(zipf_frequency(word, "en") >= _COMMON_ZIPF for word in text)
    return "en" if common >= _COMMON_SHARE * len(text) else None


def features_of(texts: Sequence[Words], lists: Sequence[str | None]) -> NDArray[np.float32]:
    """A row for each word of all the texts, given each text's frequency list."""
    rows, repeats, identities = [], [], []
    for text, frequencies in zip(texts, lists, strict=True):
        forms: Counter[str] = Counter()
        stems: Counter[str] = Counter()
        for word in text:
            values, form, identity = _of_word(word, frequencies)
            rows.append(values)
            repeats.append((forms.get(form, 0), stems.get(form[:_STEM], 0)))
            identities.append(identity)
            forms[form], stems[form[:_STEM]] = repeats[-1][0] + 1, repeats[-1][1] + 1
    own = dict(zip(OWN, np.hstack([rows, np.log1p(repeats)]).T, strict=True))

    sizes = np.array([len(text) for text in texts])
    starts, size = sizes.cumsum() - sizes, sizes.repeat(sizes)
    place = np.arange(len(size)) - starts.repeat(sizes)
    columns = list(own.values())
    for distance, names in _OF_NEIGHBOURS.items():
        for step in (-distance, distance):
            within = (place + step >= 0) & (place + step < size)
            columns += [
                np.where(within, np.roll(own[name], -step), _BEYOND_THE_TEXT.get(name, 0.0))
                for name in names
            ]
    columns += [place / size, np.log1p(place), np.log(size - place), 1 / (1 + place)]
    # Set against its text, a word's length and frequency mean the same in every language.
    for name in ("log_length", "zipf"):
        columns.append(own[name] - (np.add.reduceat(own[name], starts) / sizes).repeat(sizes))
    columns.append(np.repeat([frequencies is None for frequencies in lists], sizes))
    return np.stack([*columns, np.array(identities)], axis=1).astype(np.float32)


@functools.lru_cache(maxsize=200_000)
def _of_word(word: str, frequencies: str | None) -> tuple[tuple[float, ...], str, int]:
    """What follows from a word alone. Without a list, its length stands in for its frequency."""
    length = max(1, sum(map(_width, unicodedata.normalize("NFC", word))))
    zipf = (
        zipf_frequency(word, frequencies) if frequencies else max(2.0, 7.4 - 1.7 * math.log(length))
    )
    marks = (bool(pattern.search(word)) for pattern in _MARKS.values())
    form = plain_form(word)
    values = (math.log(length), min(length, _LONGEST), zipf, zipf == 0, *marks)
    return tuple(map(float, values)), form, zlib.crc32(form.encode(errors="replace")) % IDENTITIES


def _width(character: str) -> int:
    """On the screen, in letters."""
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
