"""A rationale, from the words that somebody marked."""

from collections.abc import Collection, Sequence

from gazelens.study.words import Span


def marked_spans(marked: Collection[int], words: Sequence[Span]) -> list[dict[str, int]]:
    """Runs of these words, as spans of characters."""
    spans: list[dict[str, int]] = []
    for word in sorted(set(marked)):
        if word - 1 in marked:
            spans[-1]["end"] = words[word][1]
        else:
            spans.append({"start": words[word][0], "end": words[word][1]})
    return spans
