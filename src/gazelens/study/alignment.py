"""Find pieces of text that carry no offsets (OCR words, tokens) in the text that they came from."""

import functools
import unicodedata
from collections.abc import Sequence

from rapidfuzz.distance import Indel, Levenshtein

from gazelens.study.words import Span

# A piece of up to this length is aligned even if none of its characters match, as with OCR errors.
_MOST_MISREAD_CHARACTERS = 3


def align_pieces(pieces: Sequence[str], text: str) -> list[Span | None]:
    """Each piece's span in `text`, by the cheapest edit of their characters; None if it has none.

    The pieces come in the text's order. Spaces, case and accents are ignored.

    >>> align_pieces(["un", "believ", "able"], "Unbelievable!")
    [(0, 2), (2, 8), (8, 12)]
    """
    folded = [fold(piece) for piece in pieces]
    piece_of_character = [index for index, piece in enumerate(folded) for _ in piece]
    text_offsets = [
        index for index, character in enumerate(text) for _ in _fold_character(character)
    ]

    spans: list[Span | None] = [None] * len(pieces)
    recognised = [len(piece) <= _MOST_MISREAD_CHARACTERS for piece in folded]
    for edit in Levenshtein.opcodes("".join(folded), fold(text)):
        if edit.tag in ("equal", "replace"):
            source_pieces = piece_of_character[edit.src_start : edit.src_end]
            for piece, offset in zip(
                source_pieces, text_offsets[edit.dest_start : edit.dest_end], strict=True
            ):
                span = spans[piece]
                spans[piece] = (span[0] if span else offset, offset + 1)
                recognised[piece] |= edit.tag == "equal"
    return [
        span if is_recognised else None
        for span, is_recognised in zip(spans, recognised, strict=True)
    ]


def align_words(labels: Sequence[str], text: str, words: Sequence[Span]) -> list[Span | None]:
    """Like `align_pieces`, for labels that are mostly whole words.

    Labels that equal a word anchor the alignment, so that a word which the labels lack cannot
    pull letters from its neighbours. Characters decide only between anchors.
    """
    spans: list[Span | None] = [None] * len(labels)
    folded_words = [fold(text[start:end]) for start, end in words]
    blocks = Indel.opcodes([fold(label) for label in labels], folded_words).as_matching_blocks()
    label = word = 0
    for block in blocks:
        if label < block.a and word < block.b:
            start, end = words[word][0], words[block.b - 1][1]
            between = align_pieces(labels[label : block.a], text[start:end])
            spans[label : block.a] = [
                None if span is None else (span[0] + start, span[1] + start) for span in between
            ]
        label, word = block.a + block.size, block.b + block.size
        spans[block.a : label] = words[block.b : word]
    return spans


def similarity(pieces: Sequence[str], text: str) -> float:
    """From 0 to 1, how nearly the pieces spell the text."""
    return Levenshtein.normalized_similarity(fold("".join(pieces)), fold(text))


def fold(text: str) -> str:
    """Without spaces, case or accents."""
    return "".join(map(_fold_character, text))


@functools.cache
def _fold_character(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character.casefold())
    return "".join(part for part in parts if not _is_ignored(part))


def _is_ignored(character: str) -> bool:
    is_accent = "\u0300" <= character <= "\u036f"
    is_invisible = unicodedata.category(character) == "Cf"
    return character.isspace() or is_accent or is_invisible
