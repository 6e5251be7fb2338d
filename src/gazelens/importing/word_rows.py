"""Tie the rows of a table of words to the words of their texts."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

import polars as pl

from gazelens.formats.recordings.recording import AREA, AREA_LABEL, NUMBER
from gazelens.importing.internal import NAME
from gazelens.study.alignment import align_pieces, align_words
from gazelens.study.boxes import are_letters
from gazelens.study.checks import Tables
from gazelens.study.words import Span, overlapping_words

Labels = dict[int, str]
"""The label of each area, in the text's order."""


def labels_of_trials(tables: Tables) -> dict[str, Labels]:
    """The labels of each trial, from tables of words and from a mouse pointer's samples.

    These may lack a skipped word. Other readers of that stimulus then supply it.
    """
    measures = tables["measures"].select("trial", "label", area=pl.coalesce(AREA, NUMBER))
    if AREA_LABEL in (samples := tables["samples"]).columns:
        label = pl.col(AREA_LABEL).str.strip_chars()
        pointed = samples.select("trial", label=label, area=NUMBER).drop_nulls()
        pointed = pointed.join(measures, on="trial", how="anti")
        measures = pl.concat([measures, pointed.unique(["trial", "area"]).sort("trial", "area")])
    rows = measures.drop_nulls("area").group_by("trial", maintain_order=True)
    labels_of = {
        trial: dict(zip(areas, labels, strict=True))
        for trial, areas, labels in rows.agg("area", pl.col("label").fill_null("")).iter_rows()
    }
    by_stimulus = defaultdict(list)
    for trial, stimulus in tables["trials"].select("trial", pl.coalesce("stimulus", NAME)).rows():
        if trial in labels_of:
            by_stimulus[stimulus].append(trial)
    for trials in by_stimulus.values():
        texts, pooled = pool_labels([labels_of[trial] for trial in trials])
        labels_of |= {trial: pooled[text] for trial, text in zip(trials, texts, strict=True)}
    return labels_of


def pool_labels(readings: Sequence[Labels]) -> tuple[list[int], list[Labels]]:
    """Number the texts of some readings, and give all the labels of each text.

    Two readings are of one text if their labels agree under many numbers, and differ under none.
    """
    texts: list[int] = []
    pools: list[Labels] = []
    having: dict[tuple[int, str], list[int]] = defaultdict(list)
    for labels in readings:
        votes = Counter(itertools.chain.from_iterable(having[pair] for pair in labels.items()))
        fitting = (
            text
            for text, shared in votes.most_common(3)
            if 3 * shared >= min(len(labels), len(pools[text]))
            and shared == len(labels.keys() & pools[text].keys())
        )
        texts.append(text := next(fitting, len(pools)))
        if text == len(pools):
            pools.append({})
        for pair in labels.items() - pools[text].items():
            having[pair].append(text)
        pools[text] |= labels
    return texts, [dict(sorted(pool.items())) for pool in pools]


def has_gaps(labels: Labels) -> bool:
    return max(labels) - min(labels) + 1 > len(labels)


def words_of_areas(labels: Labels, text: str, words: Sequence[Span]) -> dict[int, int]:
    """The word of each area, by the labels.

    An area of several words gets none.
    """
    strings = list(labels.values())
    for first in (1, 0, min(labels)):
        numbers_fit = min(labels) >= first and max(labels) - first < len(words)
        if numbers_fit and all(text[slice(*words[n - first])] == labels[n] for n in labels):
            return {area: area - first for area in labels}
    if are_letters(strings):
        spans = align_pieces(strings, text)
    else:
        spans = align_words(strings, text, words)
    firsts, stops = overlapping_words(words, [span or (0, 0) for span in spans])
    return {
        area: int(first)
        for area, span, first, stop in zip(labels, spans, firsts, stops, strict=True)
        if span and stop == first + 1
    }
