"""Find a tokenizer's tokens in their text when the offsets were not kept."""

from collections.abc import Sequence

from gazelens.study.alignment import align_pieces, similarity
from gazelens.study.words import Span

_UNKNOWN = {"[UNK]", "<unk>"}
_SPECIAL = {"[CLS]", "[SEP]", "[PAD]", "<s>", "</s>", "<pad>"}
# A piece that matches no character, and so takes the place of whatever its neighbours leave.
_ANYTHING = "\ufffd"
_QUESTION_MARK = ord("?")
LEAST_SIMILARITY = 0.7

# Byte-level tokenizers write each byte as a visible character: as itself, or else from U+0100 on.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {chr(byte): byte for byte in _VISIBLE} | {
    chr(0x100 + n): byte for n, byte in enumerate(b for b in range(256) if b not in _VISIBLE)
}


def token_spans(tokens: Sequence[str], text: str) -> list[Span | None] | None:
    """Each token's span, or None for all if the tokens do not spell the text.

    WordPiece, SentencePiece and byte-level markers are understood. A lone word-start marker gets
    an empty span before its word. Special tokens get None.
    """
    pieces = _pieces(tokens)
    if similarity(pieces, text) < LEAST_SIMILARITY:
        return None
    spans = align_pieces(pieces, text)
    following = len(text)
    for index in reversed(range(len(tokens))):
        if span := spans[index]:
            following = span[0]
        elif tokens[index] not in _SPECIAL and not pieces[index].strip():
            spans[index] = (following, following)
    return spans


def _bytes_of(token: str) -> bytes:
    return bytes(_BYTE_OF.get(character, _QUESTION_MARK) for character in token)


def _pieces(tokens: Sequence[str]) -> list[str]:
    """The text that each token stands for, without the tokenizer's markers."""
    byte_level = any(token.startswith("Ġ") for token in tokens)
    pieces = []
    for token in tokens:
        if token in _SPECIAL:
            pieces.append("")
        elif token in _UNKNOWN:
            pieces.append(_ANYTHING)
        elif byte_level:
            pieces.append(_bytes_of(token).decode(errors="replace"))
        else:
            pieces.append(token.removeprefix("##").replace("▁", " "))
    return pieces
