"""Tie the rows of a table of words to the words of their texts."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from gazelens.study.alignment import align_pieces, align_words
from gazelens.study.boxes import are_letters
from gazelens.study.checks import Tables
from gazelens.study.words import Span, covered

Labels = dict[int, str]
"""The label of each area, in the text's order."""


def labels_of_trials(tables: Tables) -> dict[str, Labels]:
    """Some tables have no row for a skipped word. Other readers of that stimulus then supply it."""
    measures = tables["measures"]
    if "area" not in measures.columns:
        return {}
    rows = measures.drop_nulls("area").group_by("trial", maintain_order=True)
    found = {
        trial: dict(zip(areas, labels, strict=True))
        for trial, areas, labels in rows.agg("area", pl.col("label").fill_null("")).iter_rows()
    }
    by_stimulus = defaultdict(list)
    for trial, stimulus in tables["trials"]["trial", "stimulus"].iter_rows():
        if trial in found:
            by_stimulus[stimulus].append(trial)
    for trials in by_stimulus.values():
        pairs = sorted({pair for trial in trials for pair in found[trial].items()})
        if len(whole := dict(pairs)) == len(pairs):
            found |= dict.fromkeys(trials, whole)
    return found


def has_gaps(labels: Labels) -> bool:
    return max(labels) - min(labels) + 1 > len(labels)


def words_of_areas(labels: Labels, text: str, words: Sequence[Span]) -> dict[int, int]:
    """By their labels or, without any, by their numbers. An area of several words gets none."""
    strings = list(labels.values())
    if not any(strings):
        return (
            {area: area - 1 for area in labels}
            if min(labels) >= 1 and max(labels) <= len(words)
            else {}
        )
    if all(
        0 < area <= len(words) and label == text[slice(*words[area - 1])]
        for area, label in labels.items()
    ):
        return {area: area - 1 for area in labels}
    spans = (
        align_pieces(strings, text) if are_letters(strings) else align_words(strings, text, words)
    )
    ranges = zip(*covered(words, [span or (0, 0) for span in spans]), strict=True)
    return {
        area: int(first)
        for area, span, (first, stop) in zip(labels, spans, ranges, strict=True)
        if span and stop == first + 1
    }


def marked_spans(marked: Sequence[int], words: Sequence[Span]) -> list[dict[str, int]]:
    """Runs of these words, as spans of characters."""
    spans: list[dict[str, int]] = []
    for word in sorted(set(marked)):
        if word - 1 in marked:
            spans[-1]["end"] = words[word][1]
        else:
            spans.append({"start": words[word][0], "end": words[word][1]})
    return spans
