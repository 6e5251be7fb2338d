"""Tie boxes to the words of a text by their labels, which may be misread or hold several words."""

import math
from typing import NamedTuple

import regex

from gazelens.study.alignment import align_pieces, align_words
from gazelens.study.words import Span, overlapping_words, split_words

MOST_LONG_LABELS = 0.05
"""Areas are single letters if fewer than this share of their labels are longer."""
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")


class WordBox(NamedTuple):
    label: str
    x: float
    y: float
    width: float
    height: float
    word: int | None = None
    area: int | None = None
    """Its id among a tracker's interest areas."""


def place_boxes(boxes: list[WordBox], text: str, words: list[Span] | None = None) -> list[WordBox]:
    """Give each box its word. The boxes come in the text's order.

    The boxes of a word's parts share the word. A box with several words is cut between them, in
    proportion to their characters. A box that matches nothing keeps no word.
    """
    labels = [box.label for box in boxes]
    words = words or split_words(text)
    spans = align_pieces(labels, text) if are_letters(labels) else align_words(labels, text, words)
    ranges = zip(*overlapping_words(words, [span or (0, 0) for span in spans]), strict=True)
    placed = []
    for box, span, (first, stop) in zip(boxes, spans, ranges, strict=True):
        if span is None or first == stop:
            placed.append(box)
        elif stop == first + 1:
            placed.append(box._replace(word=int(first)))
        else:
            placed += _split_box(box, span, range(first, stop), text, words)
    return placed


def _split_box(
    box: WordBox, span: Span, indices: range, text: str, words: list[Span]
) -> list[WordBox]:
    """Cut a box that shows `span` of the text into one box for each word in `indices`."""
    start, end = span
    shares = [(words[word][0] - start) / (end - start) for word in indices[1:]]
    if _RIGHT_TO_LEFT.search(box.label):
        shares = [1 - share for share in shares]
        indices = indices[::-1]
    # Cut on half pixels: fixations lie on whole ones, and none may fall between two parts.
    cuts = [math.floor(box.x + share * box.width) + 0.5 for share in shares]
    edges = sorted([box.x, *cuts, box.x + box.width])
    return [
        box._replace(label=text[slice(*words[word])], x=left, width=right - left, word=word)
        for word, left, right in zip(indices, edges, edges[1:], strict=False)
    ]


def are_letters(labels: list[str]) -> bool:
    """Whether there is a box for each character: fewer than one label in 20 is longer."""
    longer_labels = sum(len(label) > 1 for label in labels)
    return len(labels) > 3 and longer_labels / len(labels) < MOST_LONG_LABELS


def in_reading_order(boxes: list[WordBox]) -> list[WordBox]:
    """Line by line, from left to right."""
    lines: list[list[WordBox]] = []
    for box in sorted(boxes, key=lambda box: box.y):
        if lines and box.y - lines[-1][0].y < min(box.height, lines[-1][0].height) / 2:
            lines[-1].append(box)
        else:
            lines.append([box])
    return [box for line in lines for box in sorted(line, key=lambda box: box.x)]
