"""F1 and exact match for extractive question answering."""

from collections import Counter

import regex

from gazelens.study.languages import language_code

_PUNCTUATION = regex.compile(r"[\p{P}$+<=>^`|~]")
_TOKEN = regex.compile(r"[\p{Han}\p{Thai}]|[^\s\p{Han}\p{Thai}]+")
_ARTICLES = {
    language: regex.compile(rf"\b({words.replace(' ', '|')})\b")
    for language, words in {
        "en": "a an the",
        "es": "un una unos unas el la los las",
        "de": "ein eine einen einem eines einer der die das den dem des",
        "vi": "của là cái chiếc những",
    }.items()
} | {"ar": regex.compile("ال")}


def answer_f1(prediction: str, answer: str, language: str) -> float:
    """F1 over words as MLQA scores it: without case, punctuation and the language's articles.

    Chinese and Thai are compared character by character.

    >>> answer_f1("the Dead Sea.", "Dead Sea scrolls", "en")
    0.8
    """
    predicted, expected = (Counter(_tokens(text, language)) for text in (prediction, answer))
    total = predicted.total() + expected.total()
    return 2 * (predicted & expected).total() / total if total else 1.0


def exact_match(prediction: str, answer: str, language: str) -> float:
    return float(_tokens(prediction, language) == _tokens(answer, language))


def _tokens(text: str, language: str) -> list[str]:
    text = _PUNCTUATION.sub("", text.lower())
    if articles := _ARTICLES.get(language_code(language)):
        text = articles.sub(" ", text)
    return list(_TOKEN.findall(text))
