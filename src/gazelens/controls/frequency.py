"""Word frequencies from `wordfreq`."""

import functools
import gzip
import math

import msgspec
import regex

from gazelens.study.languages import language_code

# Languages that share a list with another.
_LISTED_AS = {"no": "nb", "nn": "nb", "bs": "sh", "hr": "sh", "sr": "sh", "tl": "fil", "cmn": "zh"}
# wordfreq splits these with optional packages, of up to 100 MB. Its own lists do that here.
_NEED_SEGMENTING = {"zh", "ja", "ko"}
_LETTERS = regex.compile(r"[\p{L}\p{N}\p{M}]+")
_LONGEST_ENTRY = 12
_LOG10_BILLION = 9


@functools.cache
def frequency_list(language: str) -> str | None:
    """The code of `wordfreq`'s list for a language, or None if it has none."""
    import wordfreq

    code = language_code(language)
    available = wordfreq.available_languages()
    if code not in available:
        code = _LISTED_AS.get(code, code)
    return code if code in available else None


@functools.lru_cache(maxsize=100_000)
def zipf_frequency(word: str, language: str) -> float:
    """The logarithm of a word's count in a billion, and 0 if it is unknown."""
    import wordfreq
    from langcodes import Language
    from wordfreq.preprocess import preprocess_text

    if language == "sh":
        latin = preprocess_text(word, Language.get("sr"))
        return wordfreq.zipf_frequency(latin, language)
    if language not in _NEED_SEGMENTING:
        return wordfreq.zipf_frequency(word, language)
    normalised = preprocess_text(word, Language.get(language))
    if language == "zh":
        normalised = normalised.translate(_to_simplified_chinese())
    frequencies = wordfreq.get_frequency_dict(language)
    shares = [
        share
        for run in _LETTERS.findall(normalised)
        for share in _part_frequencies(run, frequencies)
    ]
    if not shares or not all(shares):
        return 0.0
    # As in wordfreq, a word of several parts is a little rarer than its rarest.
    return math.log10(1 / sum(1 / share for share in shares)) + _LOG10_BILLION


def _part_frequencies(word: str, frequencies: dict[str, float]) -> list[float]:
    """The frequencies of the longest listed parts, from the left. Korean's are morphemes."""
    shares = []
    while word:
        sizes = range(min(len(word), _LONGEST_ENTRY), 1, -1)
        size = next((size for size in sizes if word[:size] in frequencies), 1)
        shares.append(frequencies.get(word[:size], 0.0))
        word = word[size:]
    return shares


@functools.cache
def _to_simplified_chinese() -> dict[int, str]:
    """The Chinese list is in simplified characters. `wordfreq.chinese` would import jieba."""
    from wordfreq.util import data_path

    with gzip.open(data_path("_chinese_mapping.msgpack.gz")) as file:
        return msgspec.msgpack.decode(file.read(), type=dict[int, str])
