"""Each annotator's marks, and what the annotators of an item agree on."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from gazelens.study.schema import SPANS, conform
from gazelens.study.words import Span, Spans, overlapping_words

Rationale = list[dict[str, int]]
"""Spans of characters, each with its `start` and `end`."""


def marked_spans(marked: Collection[int], words: Sequence[Span]) -> Rationale:
    """Runs of these words, as spans of characters."""
    spans: Rationale = []
    for word in sorted(set(marked)):
        if word - 1 in marked:
            spans[-1]["end"] = words[word][1]
        else:
            spans.append({"start": words[word][0], "end": words[word][1]})
    return spans


def marked_words(rationale: Rationale | None, words: Spans) -> list[int]:
    """The words that a rationale touches."""
    ranges = overlapping_words(words, [(span["start"], span["end"]) for span in rationale or []])
    return sorted(
        {word for first, stop in zip(*ranges, strict=True) for word in range(first, stop)}
    )


def marked_by_half(markings: Sequence[Collection[int]], *, or_most: bool) -> set[int]:
    """The words that at least half of the annotators marked.

    If there are none and `or_most` is set, the words that the most annotators marked.
    """
    votes = Counter(word for marked in markings for word in marked)
    needed = len(markings) / 2
    if or_most:
        needed = min(needed, max(votes.values(), default=0))
    return {word for word in votes if votes[word] >= needed}


def agreed_cells(
    items: pl.DataFrame, words: pl.DataFrame, marks: pl.DataFrame
) -> dict[str, dict[str, Any]]:
    """For each item that has marks, the `rationale` and the `label` that its annotators agree on.

    The label is the most frequent one, or None if two labels tie.
    """
    by_item = (
        marks.group_by("item").agg("rationale", "label").join(items["item", "text"], on="item")
    )
    spans = words.join(by_item, on="text", how="semi", maintain_order="left")
    words_of = spans["text", "start", "end"].rows_by_key("text")
    cells = {}
    for item, rationales, labels, text in by_item.iter_rows():
        markings = [
            marked_words(rationale, words_of[text]) for rationale in rationales if rationale
        ]
        agreed = marked_spans(marked_by_half(markings, or_most=True), words_of[text])
        ranked = Counter(filter(None, labels)).most_common(2)
        is_clear = len(ranked) == 1 or (len(ranked) == 2 and ranked[0][1] > ranked[1][1])
        cells[item] = {"rationale": agreed or None, "label": ranked[0][0] if is_clear else None}
    return cells


def marks_of_readers(trials: pl.DataFrame, readers: pl.DataFrame) -> pl.DataFrame:
    """What readers marked after reading, which collected trials store as their `rationale`."""
    if trials.schema.get("rationale") != SPANS:
        return conform("marks", None)
    people = readers.select("reader", annotator=pl.coalesce("person", "reader"))
    marked = trials.drop_nulls(["item", "rationale"]).join(
        people, on="reader", maintain_order="left"
    )
    first = marked.unique(["item", "annotator"], keep="first", maintain_order=True)
    return conform("marks", first["item", "annotator", "rationale"])


def numbered_annotators(ids: pl.Series) -> pl.Series:
    """Pseudonyms such as `a001`, in the order in which the ids first appear."""
    distinct = ids.unique(maintain_order=True)
    return ids.replace(distinct, [f"a{number:03}" for number in range(1, len(distinct) + 1)])
