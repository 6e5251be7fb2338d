"""What a cell of rationales means: quotations, spans of characters, or a 0 or 1 for each word."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import regex

from gazelens.errors import count
from gazelens.formats.values import parse_bool, shortened
from gazelens.study.alignment import align_pieces
from gazelens.study.marks import Rationale, marked_spans
from gazelens.study.words import Span, is_unspaced, locate_answer, split_words

_BIT = r"(?:[01](?:\.0*)?|true|false)"
_BITS = re.compile(rf"[\[(]?\s*{_BIT}(?:[\s,;|]+{_BIT})*\s*[\])]?", re.IGNORECASE)
_MALFORMED = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_TWO_LETTERS = regex.compile(r"[\p{L}\p{M}\p{N}]{2}")
_REPEATED = (
    "A quotation marks only its first occurrence. To mark another one, quote more words or write "
    "character spans."
)
_COUNTS_CHARACTERS = "Spans count characters from 0, not words"
_CUT = (
    f"{_COUNTS_CHARACTERS}, and every word that a span touches is marked. To mark words by their "
    "position, write a 0 or 1 for each word."
)

Doubts = dict[str, str]
"""What may not be what a cell's author meant: for each piece of advice, the cell's first case."""


class CellError(ValueError):
    """Why a cell is not a valid rationale. The caller adds the file and the line."""


def as_list(cell: Any) -> list[Any] | None:
    """A list, or one that was written out as JSON or Python does. None for any other cell."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "(")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(*_MALFORMED):
                cell = parse(cell.strip())
                break
    return list(cell) if isinstance(cell, list | tuple) else None


def holds_bits(cell: Any) -> bool:
    """Whether it is a list of 0 and 1, or several such lists."""
    values = as_list(cell) or []
    return _bits(cell) is not None or (bool(values) and all(map(_bits, values)))


def rationales_in(
    cell: Any, text: str, tokens: Sequence[str] | None, doubts: Doubts
) -> list[Rationale]:
    """A cell's rationale, or each of them if it has several annotators' lists of 0 and 1.

    Ambiguous quotations and spans that cut a word are accepted, and are added to `doubts`.

    >>> rationales_in("[0, 1, 1]", "A dull plot", None, {})
    [[{'start': 2, 'end': 11}]]

    Raises:
        CellError: If the cell has none of these forms, or does not fit the text.
    """
    is_text = isinstance(cell, str | int | float)
    is_quoted = is_text and all(locate_answer(text, part) for part in str(cell).split("|"))
    if (bits := _bits(cell)) and (_units(text, tokens, len(bits)) or not is_quoted):
        return [_from_bits(bits, text, tokens)]
    values = as_list(cell)
    if values is None or is_quoted:
        return [_from_quotes(str("" if cell is None else cell).split("|"), text, doubts)]
    if all(isinstance(value, str) for value in values):
        return [_from_quotes(values, text, doubts)]
    lists = [_bits(value) or [] for value in values]
    # A pair such as [0, 1] is the first character, unless the text has just two words.
    if all(lists) and (max(map(len, lists)) != 2 or _units(text, tokens, 2)):
        return [_from_bits(bits, text, tokens) for bits in lists]
    return [[_span(value, text, doubts) for value in values]]


def _bits(cell: Any) -> list[bool] | None:
    if isinstance(cell, list | tuple):
        parts = list(cell)
    elif isinstance(cell, str) and _BITS.fullmatch(cell.strip()):
        parts = re.findall(_BIT, cell, re.IGNORECASE)
    elif (values := as_list(cell)) is not None:
        parts = values
    else:
        return None
    bits = [parse_bool(str(part).removesuffix(".")) for part in parts]
    are_words = any(isinstance(part, str) and part.lower() in ("yes", "no") for part in parts)
    return None if None in bits or are_words or not bits else [bool(bit) for bit in bits]


def _units(text: str, tokens: Sequence[str] | None, size: int) -> list[Span | None] | None:
    """The spans of the tokens, words or space-separated pieces, whichever number `size`."""
    if tokens and len(tokens) == size:
        return align_pieces(tokens, text)
    for spans in (split_words(text), [match.span() for match in re.finditer(r"\S+", text)]):
        if len(spans) == size:
            return list(spans)
    return None


def _from_bits(bits: list[bool], text: str, tokens: Sequence[str] | None) -> Rationale:
    if not (units := _units(text, tokens, len(bits))):
        size = count(len(tokens), "token") if tokens else count(len(split_words(text)), "word")
        advice = "" if tokens else ". If the marks refer to tokens, list those in a column 'tokens'"
        raise CellError(
            f"the rationale has {count(len(bits), 'mark')}, but the text has {size}{advice}"
        )
    if any(bit and not span for bit, span in zip(bits, units, strict=True)):
        raise CellError("a marked token is not in the text")
    found = [(span, bit) for span, bit in zip(units, bits, strict=True) if span]
    marked = {place for place, (_, bit) in enumerate(found) if bit}
    return marked_spans(marked, [span for span, _ in found])


def _from_quotes(quotes: Sequence[str], text: str, doubts: Doubts) -> Rationale:
    spans = []
    for quote in filter(None, map(str.strip, quotes)):
        if not (span := locate_answer(text, quote)):
            raise CellError(
                f"the rationale '{quote}' is not in the text. If it is several quotations, "
                "separate them with |"
            )
        if occurs_again(text, span):
            doubts.setdefault(_REPEATED, f"'{shortened(quote)}' occurs more than once in the text")
        spans.append({"start": span[0], "end": span[1]})
    return spans


def occurs_again(text: str, span: Span) -> bool:
    """Whether the words of a span occur a second time, later in the text."""
    quote, rest = text[span[0] : span[1]], text[span[1] :]
    again = locate_answer(rest, quote)
    return again is not None and rest[again[0] : again[1]].split() == quote.split()


def _is_within_a_word(text: str, place: int) -> bool:
    around = text[max(place - 1, 0) : place + 1]
    return bool(_TWO_LETTERS.fullmatch(around)) and not is_unspaced(around)


def _span(value: Any, text: str, doubts: Doubts) -> dict[str, int]:
    """From `[start, end]`, which a label may follow, or from an object with those keys."""
    ends: Any = [value.get("start"), value.get("end")] if isinstance(value, dict) else value
    try:
        start, end = (int(number) for number in ends[:2])
    except (TypeError, ValueError, OverflowError) as error:
        raise CellError(
            f"the rationale contains {value!r}, which is not a span. Write a rationale as a 0 or 1 "
            "for each word, as spans of characters such as [[2, 6]], or as quotations separated by "
            "|"
        ) from error
    if not 0 <= start < end <= len(text):
        raise CellError(
            f"the span from {start} to {end} is not within the text, which has "
            f"{count(len(text), 'character')}"
        )
    piece = text[start:end]
    if piece.isspace():
        raise CellError(
            f"the span from {start} to {end} contains only spaces. {_COUNTS_CHARACTERS}"
        )
    if _is_within_a_word(text, start) or _is_within_a_word(text, end):
        case = f"the span from {start} to {end} is '{shortened(piece)}', which cuts a word"
        doubts.setdefault(_CUT, case)
    return {"start": end - len(piece.lstrip()), "end": start + len(piece.rstrip())}
