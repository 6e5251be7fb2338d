"""Words as character spans, and how tokens and other spans map onto them."""

from collections.abc import Sequence

import numpy as np
import regex
from icu4py.breakers import WordBreaker
from numpy.typing import NDArray

Span = tuple[int, int]
Words = tuple[str, ...]
Spans = Sequence[Span] | NDArray[np.int64]

_CHUNK = regex.compile(r"[^\s\u200b]+")
_VISIBLE = regex.compile(r"[^\p{Cf}\p{Cc}]")
_LETTER = regex.compile(r"[\p{L}\p{N}]")
_OPENING = regex.compile(r"[\p{Ps}\p{Pi}]+", regex.REVERSE)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_SPECIAL = regex.compile(rf"{_UNSPACED.pattern}|\p{{Cf}}|[^\P{{Cc}}\s]")


def split_words(text: str) -> list[Span]:
    """Split at spaces, and by ICU's dictionaries in scripts that have none.

    Punctuation stays with its word, as it does on the page.

    >>> split_words("Ice, then rain.")
    [(0, 4), (5, 9), (10, 15)]
    """
    if not _SPECIAL.search(text):
        return [chunk.span() for chunk in _CHUNK.finditer(text)]
    words: list[Span] = []
    for chunk in _CHUNK.finditer(text):
        if _UNSPACED.search(chunk[0]):
            cuts = [chunk.start() + cut for cut in _word_starts(chunk[0])]
            words += zip([chunk.start(), *cuts[1:]], [*cuts[1:], chunk.end()], strict=True)
        elif _VISIBLE.search(chunk[0]):
            words.append(chunk.span())
    return words


def _word_starts(chunk: str) -> list[int]:
    """An opening bracket or quote belongs to the word after it."""
    starts = []
    offset = 0
    # ICU's own offsets count UTF-16 units, so the segments' lengths are added up here.
    for segment in WordBreaker(chunk, "und"):
        if _LETTER.search(segment):
            opening = _OPENING.match(chunk, 0, offset)
            starts.append(opening.start() if opening else offset)
        offset += len(segment)
    return starts


def is_unspaced(text: str) -> bool:
    """Whether it has a script that puts no spaces between words."""
    return bool(_UNSPACED.search(text))


def as_array(spans: Spans) -> NDArray[np.int64]:
    return np.asarray(spans, dtype=np.int64).reshape(-1, 2)


def overlapping_words(words: Spans, spans: Spans) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each span, the range of words that it overlaps: the first, and one past the last."""
    words, spans = as_array(words), as_array(spans)
    first = np.searchsorted(words[:, 1], spans[:, 0], side="right")
    return first, np.maximum(first, np.searchsorted(words[:, 0], spans[:, 1], side="left"))


def word_of_tokens(words: Spans, tokens: Spans) -> NDArray[np.intp]:
    """The first word that each token touches or, if it touches none, the word after it."""
    return np.minimum(overlapping_words(words, tokens)[0], len(words) - 1)


def token_words(words: Spans, tokens: Spans) -> NDArray[np.bool_]:
    """A (token, word) mask of the words that each token touches or, if none, the word after it."""
    stop = overlapping_words(words, tokens)[1][:, None]
    first = word_of_tokens(words, tokens)[:, None]
    word = np.arange(len(words))
    return np.asarray((word == first) | ((word > first) & (word < stop)))


def max_pool_to_words(
    words: Spans, spans: Spans, scores: NDArray[np.floating]
) -> NDArray[np.float64]:
    """Give each word the highest score among the spans on it, or NaN if there is none.

    A span that holds no character of a word, such as a tokenizer's lone word-start marker,
    belongs to the word that follows it.
    """
    span, word = _pairs(words, spans)
    # What follows the last word belongs to none.
    is_inside = as_array(spans)[span, 0] < as_array(words)[-1, 1]
    span, word = span[is_inside], word[is_inside]
    pooled = np.full(len(words), np.nan)
    np.fmax.at(pooled, word, np.asarray(scores)[span])
    return pooled


def sum_pool_to_words(
    words: Spans, tokens: Spans, scores: NDArray[np.float64], untouched: float = np.nan
) -> NDArray[np.float64]:
    """The sum over each word's tokens, which run along the last axis of `scores`.

    A token that touches several words is shared among them.
    """
    token, word = _pairs(words, tokens)
    pooled = np.zeros((len(words), *scores.shape[:-1]))
    np.add.at(pooled, word, np.moveaxis(scores[..., token] / np.bincount(token)[token], -1, 0))
    is_touched = np.bincount(word, minlength=len(words)) > 0
    return np.where(is_touched, np.moveaxis(pooled, 0, -1), untouched)


def _pairs(words: Spans, spans: Spans) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each pair of a span and a word that it touches or, if it touches none, the word after it."""
    first, stop = word_of_tokens(words, spans), overlapping_words(words, spans)[1]
    sizes = np.maximum(stop - first, 1)
    place_in_span = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.repeat(np.arange(len(sizes)), sizes), np.repeat(first, sizes) + place_in_span


def locate_answer(text: str, answer: str, hint: int | None = None) -> Span | None:
    """Find an answer in its text: nearest to `hint`, or else its first match as whole words."""
    answer = answer.strip()
    if not answer:
        return None
    if hint is not None:
        starts = [text.rfind(answer, 0, hint + len(answer)), text.find(answer, hint)]
        if starts := [start for start in starts if start >= 0]:
            nearest = min(starts, key=lambda start: abs(start - hint))
            return nearest, nearest + len(answer)
    pattern = r"\s+".join(map(regex.escape, answer.split()))  # A space may be a no-break one.
    if not _UNSPACED.search(text):
        pattern = rf"(?<!\w){pattern}(?!\w)"
    match = regex.search(pattern, text) or regex.search(pattern, text, regex.IGNORECASE)
    return (match.start(), match.end()) if match else None
